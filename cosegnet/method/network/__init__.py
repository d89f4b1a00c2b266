"""The shared trunk with its colour and thermal heads."""

import sys

# timm imports W&B, where it is installed, for a training script of its own. That takes a second.
if "wandb" not in sys.modules:
    sys.modules["wandb"] = None  # type: ignore[assignment]
    try:
        import timm  # noqa: F401
    finally:
        del sys.modules["wandb"]
