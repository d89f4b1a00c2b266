"""Tracing the steps that `CoSegmenter.predict` takes for one camera alone into an ONNX graph."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import inliner, numpy_helper
from torch import Tensor, nn

import cosegnet.method.batched  # noqa: F401  (it registers the kernels for tensors)
from cosegnet import __version__
from cosegnet.core.arrays import Shape, grid_shape, pixel_grid
from cosegnet.core.views import View
from cosegnet.data.io.images import working_size
from cosegnet.inference.segmenter import CoSegmenter
from cosegnet.method.matching.orientation import as_recorded
from cosegnet.method.network.light import BOX_STRIDE
from cosegnet.method.ops.contrast import stretch
from cosegnet.method.ops.imaging import fit_shape, resize
from cosegnet.method.ops.windows import cell_grid
from cosegnet.method.people.id_maps import LEAST_AREA, least_area
from cosegnet.results.export.onnx_people import DOMAIN, FUNCTIONS

FORMAT_VERSION = 1
_MASKS, _PEOPLE = ("mask", "probability"), ("boxes", "scores", "ids")
KINDS = _MASKS + _PEOPLE
_OPSET = 18


def write(segmenter: CoSegmenter, example: dict[View, np.ndarray], path: Path) -> None:
    heads, inputs = _Heads(segmenter, list(example)), tuple(map(torch.tensor, example.values()))
    heads(*inputs)  # what is computed once and kept must not be traced
    # Every view's masks come first, where they were before there were people.
    names = [f"{view}_{kind}" for kinds in (_MASKS, _PEOPLE) for view in example for kind in kinds]
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            heads.eval(),
            inputs,
            input_names=list(example),
            output_names=names,
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    program.model.metadata_props.update(cosegnet=__version__, format_version=str(FORMAT_VERSION))
    onnx.save(_finished(program.model_proto), path)


class _Heads(nn.Module):
    def __init__(self, segmenter: CoSegmenter, views: list[View]) -> None:
        super().__init__()
        self.segmenter, self.views = segmenter, views

    def forward(self, *frames: Tensor) -> tuple[Tensor, ...]:
        segmenter, profile, masks, people = self.segmenter, self.segmenter.profile, [], []
        for view, frame in zip(self.views, frames, strict=True):
            image = frame[None]
            if view == "thermal":
                image = stretch(-image if profile.black_hot else image)
            shape = grid_shape(image)
            size = working_size(view, segmenter.settings.size, profile)
            image = resize(image, fit_shape(shape, size))
            working, votes = segmenter.pipeline.alone(image, view, profile.orientation)
            probability = resize(working, shape)[0].clip(0, 1)
            masks += [mask := probability > 0.5, probability]
            people += self._people(mask, working, votes, view)
        return *masks, *people

    def _people(
        self, mask: Tensor, working: Tensor, votes: Tensor | None, view: View
    ) -> list[Tensor]:
        """A call of `onnx_people.people`. Its `votes` and their places stay upright."""
        settings, shape = self.segmenter.settings.people, grid_shape(working)
        turn = self.segmenter.profile.orientation if view == "thermal" else 0
        min_score = max(settings.min_score, 1e-6)
        limits = [min_score, settings.overlap, min_score, settings.support]
        if votes is None:  # no box splits or joins regions
            turn, limits = 0, [1e-6, 1, 2, 0]
            odds = resize(working, cell_grid(shape, BOX_STRIDE))[..., None]
            votes = nn.functional.pad(odds, (4, 0))
        cell = 1 / np.array(grid_shape(votes)[::-1], np.float32)
        middles = as_recorded((pixel_grid(grid_shape(votes)) + 0.5) * cell, turn)
        least = max(LEAST_AREA, least_area(shape) * mask.numel() / working.numel())
        inputs = (
            mask,
            _cells(tuple(mask.shape), middles.shape),
            as_recorded(votes, turn).reshape(-1, 5).T,
            resize((working > 0.5).float(), middles.shape[:2])[None],
            torch.tensor(middles.reshape(-1, 2).T),
            torch.tensor(cell[:, None, None]),
            torch.tensor([*limits, least], dtype=torch.float32),
        )
        types, shapes = (torch.int32, torch.float32, torch.int32), ((1, 4), (1,), mask.shape)
        call = f"{DOMAIN.domain}::people"
        return list(
            torch.onnx.ops.symbolic_multi_out(call, inputs, dtypes=types, shapes=shapes, version=1)
        )


def _cells(shape: Shape, grid: Shape) -> Tensor:
    rows, columns = (
        np.arange(side) * count // side for side, count in zip(shape, grid[:2], strict=True)
    )
    return torch.tensor(np.concatenate([rows * grid[1], columns]))


def _finished(model: onnx.ModelProto) -> onnx.ModelProto:
    """In standard operators only, and free of the traced shapes where those depend on the frame."""
    graph = model.graph
    shapes = {
        value.name: np.array([side.dim_value for side in value.type.tensor_type.shape.dim])
        for value in graph.value_info
    }
    for node in graph.node:
        node.ClearField("metadata_props")  # stack traces, with this machine's paths
        if node.op_type == "Resize" and len(node.input) == 4:
            scales = (shapes[node.output[0]] / shapes[node.input[0]]).astype(np.float32)
            if not (scales % 1).any():
                node.input[2:] = [f"{node.output[0]}_scales"]
                graph.initializer.append(numpy_helper.from_array(scales, node.input[2]))
    used = {name for node in graph.node for name in node.input}
    for unused in [one for one in graph.initializer if one.name not in used]:
        graph.initializer.remove(unused)
    graph.ClearField("value_info")
    for output in graph.output:
        view, kind = output.name.split("_")
        if kind in ("boxes", "scores"):
            output.type.tensor_type.shape.dim[0].dim_param = f"{view}_people"
    model.functions.extend(function.to_function_proto() for function in FUNCTIONS)
    model = inliner.inline_local_functions(model)
    model.ClearField("opset_import")
    model.opset_import.add(domain="", version=_OPSET)
    return model
