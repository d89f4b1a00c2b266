"""A synthetic colour, thermal and depth rig with true masks and true flow."""

from cosegnet.data.synthetic.recordings import write_recordings
from cosegnet.data.synthetic.scene import SCENE_NUMBERS, SyntheticFrame, SyntheticScene
from cosegnet.settings import SyntheticSettings

__all__ = [
    "SCENE_NUMBERS",
    "SyntheticFrame",
    "SyntheticScene",
    "SyntheticSettings",
    "write_recordings",
]
