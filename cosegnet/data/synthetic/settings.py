"""What can be chosen about the synthetic recordings."""

from dataclasses import dataclass


@dataclass
class SyntheticSettings:
    """Length and size of each scene. `frames` sets how finely one fixed story is sampled."""

    frames: int = 40
    width: int = 320
    height: int = 240
    seed: int = 0
