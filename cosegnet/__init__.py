"""Person masks for an unregistered colour and thermal camera pair, without labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cosegnet.core.errors import InputError
from cosegnet.core.installation import require_opencv

if TYPE_CHECKING:
    from cosegnet.inference.segmentation import Result
    from cosegnet.inference.segmenter import CoSegmenter

__all__ = ["CoSegmenter", "InputError", "Result"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `cosegnet --help` does not wait for torch.
    if name in __all__:
        require_opencv()
        return getattr(import_module("cosegnet.inference.segmenter"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
