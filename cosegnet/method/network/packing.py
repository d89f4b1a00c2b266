"""Turning a torch function into the steps that `run_steps` takes, by watching it run once."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from cosegnet.method.network.convolution import FILTER, HARDSWISH, LINEAR, RELU, WIDTH
from cosegnet.method.network.program import STEP, run_steps

type Maps = Callable[[Tensor], Sequence[Tensor]]

ACTIVATIONS: dict[Any, int] = {functional.relu: RELU, functional.hardswish: HARDSWISH}
_MOST_WEIGHTS = 160_000  # beyond this they leave the cache, and torch's own kernels do as well
_MOST_JOINED = 20_000  # weights of a 1x1 filter that is read again for each row
_POINTWISE = 1, 1, 0, 1


class _UnpackableError(Exception):
    pass


@dataclass(frozen=True)
class _Filter:
    weights: Tensor  # (outputs, inputs, size, size); a depthwise one has one input
    bias: Tensor
    is_depthwise: bool = False
    activation: int = LINEAR


@dataclass(eq=False)
class _Step:
    """As in `STEP`. One without a source is the image."""

    source: _Step | None = None
    before: _Filter | None = None
    main: _Filter | None = None
    after: _Filter | None = None
    geometry: tuple[int, ...] = _POINTWISE
    addend: _Step | None = None
    activation: int = LINEAR

    @property
    def is_small_pointwise(self) -> bool:
        is_plain = self.geometry == _POINTWISE and not self.addend
        return bool(is_plain and self.main and self.main.weights.numel() <= _MOST_JOINED)


@dataclass(frozen=True)
class Program:
    """Stands for a function from one (H, W, 3) float32 image to (C, h, w) maps."""

    steps: np.ndarray
    filters: np.ndarray
    weights: np.ndarray
    outputs: list[tuple[int, int]]  # each one's place among the maps that are left, and channels

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        maps = run_steps(self.steps, self.filters, self.weights, np.ascontiguousarray(image))
        return [maps[place][..., :count].transpose(2, 0, 1) for place, count in self.outputs]


def packed(function: Maps, trial: Tensor) -> Program | None:
    """None unless it is all convolutions, sums and enlargements, and the `trial` bears that out."""
    try:
        with _Recorder(trial) as recorder:
            expected = function(trial)
        results = [recorder.step_of(one) for one in expected]
    except _UnpackableError:
        return None
    steps = _joined(recorder.steps, results)
    kept = [step for step in steps if step in results]
    outputs = [(kept.index(s), one.shape[1]) for s, one in zip(results, expected, strict=True)]
    program = Program(*_tables(steps, results), outputs)
    found = (torch.from_numpy(one[None]) for one in program(trial[0].movedim(0, 2).numpy()))
    return program if all(map(agree, found, expected, strict=True)) else None


def agree(found: Tensor, wanted: Tensor) -> bool:
    return found.shape == wanted.shape and bool(
        (found - wanted).abs().max() <= 0.01 * (1 + wanted.abs().max())
    )


class _Recorder(TorchFunctionMode):
    """Unlike torch's tracers, it is seen only by its own thread."""

    def __init__(self, image: Tensor) -> None:
        self.steps = [_Step()]
        self._makers = {image: self.steps[0]}
        self._enlarged: dict[Tensor, _Step] = {}

    def step_of(self, tensor: Tensor) -> _Step:
        if tensor not in self._makers:
            raise _UnpackableError
        return self._makers[tensor]

    def __torch_function__(
        self, function: Any, types: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        result = function(*arguments, **options or {})
        if function is functional.interpolate:
            self._enlarged[result] = self.step_of(arguments[0])
        elif function is torch.conv2d:
            self._add(result, _convolution(self.step_of(arguments[0]), *arguments[1:]))
        elif function is Tensor.add:
            first, second = sorted(arguments, key=self._enlarged.__contains__)
            addend = self._enlarged.get(second) or self.step_of(second)
            self._add(result, _Step(self.step_of(first), addend=addend))
        elif function in ACTIVATIONS:
            self._activate(self.step_of(arguments[0]), ACTIVATIONS[function])
            self._makers[result] = self._makers.pop(arguments[0])
        return result

    def _add(self, result: Tensor, step: _Step) -> None:
        self.steps.append(step)
        self._makers[result] = step

    def _activate(self, step: _Step, activation: int) -> None:
        if step.main:
            step.main = replace(step.main, activation=activation)
        else:
            step.activation = activation


def _convolution(source: _Step, weights: Tensor, bias: Tensor | None, *options: Any) -> _Step:
    *sides, groups = weights.shape[2:], *options
    is_square = all(not isinstance(pair, str) and pair[0] == pair[1] for pair in sides)
    is_depthwise = groups > 1 and weights.shape[:2] == (groups, 1)
    if not is_square or (groups > 1 and not is_depthwise) or weights.numel() > _MOST_WEIGHTS:
        raise _UnpackableError
    geometry = tuple(down for down, _ in sides)
    bias = weights.new_zeros(len(weights)) if bias is None else bias
    return _Step(source, main=_Filter(weights, bias, is_depthwise), geometry=geometry)


def _joined(steps: list[_Step], results: list[_Step]) -> list[_Step]:
    """Each step takes in the one before it, where it can and nothing else reads that one."""
    readers = Counter([*results, *(one for step in steps for one in (step.source, step.addend))])
    for step in steps:
        if not (first := step.source) or readers[first] > 1 or not first.main or first.addend:
            continue
        if step.main and step.main.is_depthwise and first.is_small_pointwise:
            step.before = first.main
        elif step.is_small_pointwise and first.main.is_depthwise and not first.after:
            step.before, step.main, step.after = first.before, first.main, step.main
            step.geometry = first.geometry
        elif not step.main and (first.geometry != _POINTWISE or first.is_small_pointwise):
            step.before, step.main, step.after = first.before, first.main, first.after
            step.geometry = first.geometry
        else:
            continue
        step.source, readers[first] = first.source, 0
    for step in steps:
        if (
            (main := step.main)
            and len(main.weights) == 1
            and not step.after
            and step.geometry[0] > 1
        ):
            # One output would leave all other lanes idle, so the inputs are summed last.
            ones = main.weights.new_ones(1, main.weights.shape[1], 1, 1)
            step.main = _Filter(main.weights.transpose(0, 1), 0 * ones.flatten(), True)
            step.after = replace(main, weights=ones)
    return [step for step in steps[1:] if readers[step]]


def _tables(steps: list[_Step], results: list[_Step]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    numbers: dict[_Step | None, int] = {None: -1} | {step: n for n, step in enumerate(steps, 1)}
    last_uses = {one: n for n, step in enumerate(steps) for one in (step.source, step.addend)}
    table, filters = np.zeros(len(steps), STEP), np.zeros((len(steps), 3), FILTER)
    weights, start = [], 0
    for index, step in enumerate(steps):
        ends = numbers[step.addend], step.activation, -1 if step in results else last_uses[step]
        table[index] = numbers.get(step.source, 0), *step.geometry, *ends
        for place, layer in enumerate((step.before, step.main, step.after)):
            if layer:
                weights.append(_in_reading_order(layer))
                outputs, terms = (
                    len(layer.bias) + -len(layer.bias) % WIDTH,
                    layer.weights[0].numel(),
                )
                filters[index, place] = start, outputs, terms, layer.activation, layer.is_depthwise
                start += len(weights[-1])
    return table, filters, torch.cat(weights).numpy()  # torch aligns it for any register


def _in_reading_order(layer: _Filter) -> Tensor:
    missing = -len(layer.bias) % WIDTH
    weights = functional.pad(layer.weights.permute(0, 2, 3, 1).flatten(1), (0, 0, 0, missing))
    weights = weights.unflatten(0, (-1, WIDTH)).transpose(1, 2)
    return torch.cat([functional.pad(layer.bias, (0, missing)), weights.flatten()])
