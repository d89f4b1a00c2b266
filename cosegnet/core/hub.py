"""Pretrained weights, from a local folder or the Hugging Face hub."""

from contextlib import suppress
from pathlib import Path

from cosegnet.core.errors import InputError, first_line


def model_folder(name: str) -> Path:
    """The folder that holds a model. A model that is already cached causes no request."""
    local = Path(name).expanduser()
    if local.is_dir():
        return local

    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.safetensors"]
    with suppress(OSError, ValueError):
        cached = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        # An interrupted download leaves a folder with the small files only.
        if (cached / "config.json").exists() and any(cached.glob("*.safetensors")):
            return cached
    try:
        folder = Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # the hub client raises its HTTP library's errors too
        reason = first_line(error)[:120]
    else:
        if any(folder.glob("*.safetensors")):
            return folder
        reason = "no safetensors weights arrived"
    raise InputError(
        f"cannot download the weights {name} ({reason}); check the name and the network, or "
        "give a local folder in its place"
    )
