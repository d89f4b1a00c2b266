"""The command line. Each command imports its own heavy packages, so that help is instant."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence

from cosegnet.cli.arguments import EXTRAS, build_parser
from cosegnet.cli.imports import import_network_without_compiler, importing
from cosegnet.core.addresses import without_passwords
from cosegnet.core.errors import InputError
from cosegnet.core.installation import require_onnx, require_opencv
from cosegnet.data.streams.sources import VideoSource, refuse_live

EXIT_BAD_INPUT = 2
EXIT_SKIPPED_FILES = 3
EXIT_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit code."""
    # W&B reads this on import, and timm imports it too.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    logging.basicConfig(format="%(message)s")
    logging.raiseExceptions = False  # on a full disk, W&B's own log would bury our message
    logging.getLogger("cosegnet").setLevel(logging.INFO)
    try:
        skipped = _run(sys.argv[1:] if arguments is None else arguments)
    except (InputError, OSError) as error:
        code, lines = EXIT_BAD_INPUT, [f"error: {without_passwords(str(error))}"]
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    else:
        if not skipped:
            return 0
        heading = f"finished, but skipped {len(skipped)} unreadable file(s):"
        code, lines = EXIT_SKIPPED_FILES, [heading, *skipped]
    finally:
        gc.unfreeze()  # at exit, Triton would report frozen objects as leaks
    # Only now has the error let go of any progress bar that it cut short.
    print("\n  ".join(lines), file=sys.stderr)
    return code


def _run(arguments: Sequence[str]) -> list[str]:
    parser = build_parser()
    options, overrides = parser.parse_known_args(arguments)
    if unknown := [word for word in overrides if word.startswith("-")]:
        parser.error(f"unknown option {unknown[0]}")
    if options.command in ("inspect", "predict", "calibrate"):
        for path in filter(None, (options.color, options.thermal)):
            refuse_live(path)
    require_opencv()
    from cosegnet.cli.process import tune_process

    tune_process()
    jobs = {"inspect": _inspect, "predict": _predict, "export": _export, "calibrate": _calibrate}
    jobs |= {"stream": _stream, "review": _review}
    return jobs.get(options.command, _experiment)(options, overrides)


def _experiment(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    from cosegnet.core.config import run_settings

    settings = run_settings(overrides)
    if settings.method != "neural":
        require_opencv(hog_for="the baseline")
    if settings.method == "baseline":
        from cosegnet.baseline.run import run_baseline

        return run_baseline(settings)
    if settings.method == "compare":
        from cosegnet.baseline.comparison.run import compare

        return compare(settings, overrides)
    with importing():
        from cosegnet.training.distributed import joined_world

    with joined_world(settings.device) as world:
        if options.command == "train":
            with importing():
                from cosegnet.training.run import train

            return train(settings, overrides, world)
        with importing():
            from cosegnet.cli.evaluate import evaluate

        return evaluate(settings, overrides, world)


def _inspect(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    with importing():
        from cosegnet.cli.inspection import inspect

    paths = {"data.color": options.color, "data.thermal": options.thermal}
    overrides += [f"{key}={path}" for key, path in paths.items() if path]
    return inspect(overrides, options.out, options.overwrite)


def _predict(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    with importing():
        from cosegnet.core.views import Views
        from cosegnet.results.export.outputs import Destination

    extras = frozenset(name for name in EXTRAS if getattr(options, f"save_{name}"))
    inputs = Views(options.color, options.thermal)
    if options.pairs and any(inputs):
        raise InputError("give either --pairs, or --color and --thermal")
    to = Destination(options.out, extras, options.overwrite)
    if options.checkpoint and options.checkpoint.suffix == ".npz":
        if "mot" in extras:
            raise InputError("the baseline makes no tracks; leave out --save-mot")
        require_opencv(hog_for="the baseline")
        from cosegnet.baseline.predict import predict_baseline

        return predict_baseline(inputs, options.depth, to, options.checkpoint, overrides)
    if options.depth:
        raise InputError("--depth is only for the baseline: --checkpoint RUN/baseline.npz")
    with importing():
        if options.checkpoint:  # the teachers need the compiler's modules
            import_network_without_compiler()
        from cosegnet.cli.predict import predict

    return predict(inputs, options.pairs, to, options.checkpoint, overrides)


def _stream(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    from cosegnet.core.views import VIEWS

    sources = {view: VideoSource.named(name) for view in VIEWS if (name := getattr(options, view))}
    if not sources:
        raise InputError("give --color, --thermal or both")
    with importing():
        import_network_without_compiler()
        from cosegnet.cli.stream import stream

    return stream(sources, options.checkpoint, options.save_video, overrides)


def _review(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    from cosegnet.cli.review import export_corrected, serve

    if not options.export:
        serve(options.folder, options.port, overrides)
        return []
    if overrides:
        raise InputError(f"--export takes no settings, such as {overrides[0]}")
    return export_corrected(options.folder, options.export, options.overwrite)


def _export(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    require_onnx("export")
    from cosegnet.results.export.onnx_export import export

    export(
        options.checkpoint, options.out, options.view, options.size, options.overwrite, overrides
    )
    return []


def _calibrate(options: argparse.Namespace, overrides: list[str]) -> list[str]:
    from cosegnet.cli.calibrate import calibrate
    from cosegnet.core.views import Views

    inputs, board = Views(options.color, options.thermal), (options.board, options.square)
    return calibrate(inputs, options.depth, *board, options.out, options.overwrite, overrides)
