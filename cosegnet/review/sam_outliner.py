"""Outlines from SAM."""

from cosegnet.core.settings import RunSettings
from cosegnet.review.footage import Footage
from cosegnet.review.outliner import Outliner


class SamOutliner:
    @classmethod
    def start(cls, settings: RunSettings, footage: Footage) -> Outliner:
        raise NotImplementedError
