"""Choosing where the networks run."""

import torch

from cosegnet.core.errors import InputError


def pick_device(name: str) -> torch.device:
    """`auto` is the first CUDA device if there is one, and else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device(name)
    available = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    name = "cuda:0" if name == "cuda" else name
    if name not in available:
        raise InputError(f"device {name} is not here; choose {', '.join(['cpu', *available])}")
    return torch.device(name)
