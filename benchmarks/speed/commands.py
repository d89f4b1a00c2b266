"""Whole commands, each in a process of its own: time from start to exit, and peak memory."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from benchmarks.speed.footage import repeated
from benchmarks.speed.timing import Row, Spread, in_turn, milliseconds
from cosegnet import CoSegmenter
from cosegnet.core.views import VIEWS, Views, each_view
from cosegnet.data.pairs import Pair

# A child's peak memory starts from its parent's, so a small go-between starts the command.
_GO_BETWEEN = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


def run_python(*arguments: str) -> tuple[Spread, Spread]:
    """Seconds and megabytes."""
    command = [sys.executable, "-c", _GO_BETWEEN, sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    seconds, peak = map(float, done.stdout.split())
    return Spread.of([seconds]), Spread.of([peak / _MEGABYTE])


def predict(checkpoint: Path, inputs: Views[Path], out: Path, *more: str) -> tuple[Spread, Spread]:
    paths = {"color": inputs.color, "thermal": inputs.thermal, "out": out, "checkpoint": checkpoint}
    flags = [f"--{name}={path}" for name, path in paths.items()]
    on_the_cpu = ["device=cpu"] if torch.cuda.is_available() else []
    return run_python("-m", "cosegnet", "predict", *flags, *on_the_cpu, *more)


def stream_rows(
    checkpoint: Path, videos: Sequence[Views[Path]], scratch: Path, peers: dict[str, Spread]
) -> Iterator[Row]:
    for paths in videos:
        flags = [f"--{view}={paths[view]}" for view in VIEWS]
        command = [sys.executable, "-m", "cosegnet", "stream", f"--checkpoint={checkpoint}", *flags]
        start = time.perf_counter()
        with subprocess.Popen(
            [*command, "device=cpu", f"cache_dir={scratch / 'cache'}"], stdout=subprocess.PIPE
        ) as process:
            first, *_, last = arrivals = [time.perf_counter() - start for _ in process.stdout]
        mean = Spread.of([1000 * (last - first) / (len(arrivals) - 1)])
        name = f"`cosegnet stream`, a pair of {paths.color.stem}"
        note = f"mean of {len(arrivals)}; first line after {first:.1f} s"
        yield from (Row(name, "ms", mean, *peer, note) for peer in peers.items())


def train(root: Path, run_dir: Path, *overrides: str) -> tuple[Spread, Spread]:
    places = f"data.root={root}", f"run_dir={run_dir}", f"cache_dir={run_dir}-cache"
    return run_python("-m", "cosegnet", "train", *places, "rounds=1", *overrides)


def quick_model(root: Path, run_dir: Path, seed: str) -> Path:
    print("Training a model to time; this takes a few minutes.", flush=True)
    train(root, run_dir, f"seed={seed}", "data.max_pairs=40", "train.steps=400")
    return run_dir / "model.ckpt"


def start_rows(checkpoint: Path, pair: Pair, large: Pair, scratch: Path) -> list[Row]:
    calls = [
        lambda _: predict(checkpoint, pair.paths, scratch / "one"),
        lambda _: run_python("-c", "import torch, timm"),
        lambda _: run_python("-m", "cosegnet", "--help"),
    ]
    one_pair, imports, help_text = in_turn(calls, range(3))
    return [
        Row("`cosegnet predict`, one pair", "ms", one_pair, "`import torch, timm`", imports),
        Row("`cosegnet --help`", "ms", help_text),
        Row("peak memory, 4K colour", "MB", predict(checkpoint, large.paths, scratch / "one")[1]),
    ]


def folder_rows(
    segmenter: CoSegmenter, checkpoint: Path, pairs: Sequence[Pair], count: int, scratch: Path
) -> list[Row]:
    def cost(number: int) -> tuple[Spread, Spread]:
        root = repeated(pairs, number, scratch / f"predict{number}")
        return predict(checkpoint, each_view(lambda view: root / view), root / "out")

    few, many = cost(count // 10), cost(count)
    times = [milliseconds(segmenter.predict, *pair.paths) for pair in pairs[:count]]
    library = Spread.of([count * sum(times) / len(times) / 1000])
    name = f"`cosegnet predict`, {count} pairs"
    return [
        Row(name, "s", many[0], f"{count} mean library calls", library),
        *_scaling(name, count, few, many),
    ]


def training_rows(pairs: Sequence[Pair], count: int, scratch: Path) -> list[Row]:
    sizes = count // 10, count
    roots = {number: repeated(pairs, number, scratch / f"train{number}") for number in sizes}

    def cost(number: int) -> tuple[Spread, Spread]:
        return train(roots[number], scratch / f"run{number}", "seed=background", "train.steps=300")

    few, many, few_again, many_again = map(cost, 2 * sizes)
    wait = json.loads((scratch / f"run{count}/metrics.json").read_text())["rounds"][1]["data_wait"]
    return [
        *_scaling(f"`cosegnet train`, {count} pairs, one short round", count, few, many),
        Row("...share of training spent waiting for data", "%", Spread.of([wait])),
        Row("...the same again, finished", "s", many_again[0], f"{sizes[0]} pairs", few_again[0]),
    ]


def _scaling(name: str, count: int, few: Sequence[Spread], many: Sequence[Spread]) -> list[Row]:
    return [
        Row(name, "s", many[0], f"{count // 10} pairs", few[0]),
        Row("...its peak memory", "MB", many[1], f"{count // 10} pairs", few[1]),
    ]
