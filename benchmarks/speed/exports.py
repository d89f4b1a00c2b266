"""`inspect`, `export`, and `predict` on video and with every output, as whole commands."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.speed.commands import predict, run_python
from benchmarks.speed.footage import repeated, walking_videos
from benchmarks.speed.timing import Row, Spread, in_turn
from cosegnet.core.errors import InputError
from cosegnet.core.installation import require_onnx
from cosegnet.core.views import each_view
from cosegnet.data.io.decoding import read_pixels
from cosegnet.data.pairs import Pair
from cosegnet.inference.teachers.user.formats import read_labels
from cosegnet.method.ops.imaging import as_grey, resize

EVERYTHING = [f"--save-{name}" for name in ("overlays", "video", "coco", "yolo", "cvat")]


def output_rows(
    checkpoint: Path, small: Sequence[Pair], large: Sequence[Pair], scratch: Path
) -> Iterator[Row]:
    for name, pairs, count in (("50 pairs", small, 50), ("10 pairs with 4K colour", large, 10)):
        root = repeated(pairs, count, scratch / f"outputs{count}")
        inputs = each_view(lambda view, root=root: root / view)
        plain, _ = predict(checkpoint, inputs, root / "plain")
        full, _ = predict(checkpoint, inputs, root / "full", *EVERYTHING)
        yield Row(f"`cosegnet predict` with every export, {name}", "s", full, "masks only", plain)
        shape = read_pixels(pairs[0].paths.color).shape[:2]

        def read_back(file: str, root: Path = root, shape: tuple[int, ...] = shape) -> None:
            for label in read_labels(root / "full/annotations/color" / file).values():
                label.mask(shape)

        calls = [
            lambda _, file=file, read=read_back: read(file) for file in ("annotations", "cvat.zip")
        ]
        coco, cvat = in_turn(calls, range(1))
        yield Row("...reading them back as labels, COCO", "ms", coco, "CVAT", cvat)


def video_rows(checkpoint: Path, count: int, scratch: Path) -> Iterator[Row]:
    few, many = (
        predict(
            checkpoint,
            walking_videos(scratch / f"video{frames}", frames, (480, 640)),
            scratch / f"video_masks{frames}",
            f"cache_dir={scratch / 'cache'}",
        )
        for frames in (count // 10, count)
    )
    yield Row(
        f"`cosegnet predict`, videos of {count} frames", "s", many[0], f"{count // 10}", few[0]
    )
    yield Row("...its peak memory", "MB", many[1], f"{count // 10}", few[1])


def inspect_rows(pairs: Sequence[Pair], count: int, scratch: Path) -> Iterator[Row]:
    def seconds(number: int) -> Spread:
        root = repeated(pairs, number, scratch / f"inspect{number}")
        return run_python("-m", "cosegnet", "inspect", f"data.root={root}", f"run_dir={root}")[0]

    few, many = seconds(count // 10), seconds(10 * count)
    yield Row(f"`cosegnet inspect`, {10 * count} pairs", "s", many, f"{count // 10} pairs", few)


def onnx_rows(checkpoint: Path, pairs: Sequence[Pair], scratch: Path) -> Iterator[Row]:
    try:
        require_onnx("timing the export")
    except InputError as error:
        print(error, flush=True)
        return
    import onnxruntime

    one_core = onnxruntime.SessionOptions()
    one_core.intra_op_num_threads = 1
    # The scales are those that training gives sensors of these sizes.
    for (height, width), scale in (((120, 160), 0.5), ((480, 640), 1)):
        size, path = f"{width}x{height}", scratch / f"{width}.onnx"
        flags = f"--checkpoint={checkpoint}", f"--out={path}", "--view=thermal", f"--size={size}"
        seconds, _ = run_python("-m", "cosegnet", "export", *flags, f"thermal.scale={scale}")
        session = onnxruntime.InferenceSession(path, one_core)
        greys = (as_grey(read_pixels(pair.paths.thermal)).astype(np.float32) for pair in pairs)
        inputs = [{"thermal": resize(grey, (height, width))} for grey in greys]
        (run,) = in_turn([lambda frame, session=session: session.run(None, frame)], inputs)
        yield Row(f"`cosegnet export`, {size} thermal", "s", seconds)
        yield Row("...a frame under onnxruntime, with its people, one core", "ms", run)
