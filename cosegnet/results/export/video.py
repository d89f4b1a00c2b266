"""Writing pictures as an H.264 video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np

from cosegnet.core.arrays import Shape
from cosegnet.core.files import replacing
from cosegnet.method.ops.imaging import resize


@contextmanager
def video_writer(path: Path, rate: float, shape: Shape) -> Iterator[Callable[[np.ndarray], None]]:
    """Takes RGB pictures, and resizes each to `shape`."""
    import av

    height, width = (side + side % 2 for side in shape[:2])  # players need even sides
    with replacing(path) as unfinished, av.open(str(unfinished.absolute()), "w") as container:
        frames_a_second = Fraction(rate).limit_denominator(1001)
        stream = container.add_stream("libx264", frames_a_second, {"preset": "veryfast"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"

        def add(picture: np.ndarray) -> None:
            frame = av.VideoFrame.from_ndarray(resize(picture, (height, width)), format="rgb24")
            container.mux(stream.encode(frame))

        yield add
        container.mux(stream.encode())
