"""A synthetic colour, thermal and depth rig with true masks and true flow."""

from cosegnet.core.settings import SyntheticSettings
from cosegnet.data.synthetic.recordings import write_recordings
from cosegnet.data.synthetic.scene import SCENE_NUMBERS, SyntheticFrame, SyntheticScene

__all__ = [
    "SCENE_NUMBERS",
    "SyntheticFrame",
    "SyntheticScene",
    "SyntheticSettings",
    "write_recordings",
]
