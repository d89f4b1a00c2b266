"""A few pictures of the teacher's work, before it has studied the footage."""

import logging
from pathlib import Path

from cosegnet.data.pairs import spread
from cosegnet.inference.recordings import segment_pairs
from cosegnet.results.gallery import Gallery
from cosegnet.training.loop import OuterLoop

logger = logging.getLogger(__name__)

_PICTURES = 4


def write_preview(loop: OuterLoop, folder: Path) -> None:
    """The detector's answers are cached, so round 0 gets most of this time back."""
    inputs, train = loop.inputs, loop.inputs.dataset.train
    # A recording often begins and ends with nobody in view.
    pairs = spread(train, _PICTURES + 2)[1:-1] or train
    gallery = Gallery(pairs, folder, _PICTURES)
    found = segment_pairs(loop.segmenter, loop.reader, pairs, None, inputs.quick_teacher)
    for index, (pair, segmentation) in enumerate(found):
        gallery.add(pair, inputs.user_labels.imposed(pair, segmentation), None)
        if not index:
            logger.info("the teacher's first pictures: %s", folder)
