"""What a model's outputs say: real values, and for a classifier the best class."""

from collections.abc import Sequence

import numpy as np

from arenite_host.compiler import Build
from arenite_host.model.graph import Tensor


def classifying_output(build: Build) -> int | None:
    """The first output that is one list of scores."""
    outputs = build.plan.pieces.program.outputs
    return next((i for i, x in enumerate(outputs) if x.size > 1 and x.size in x.shape), None)


def prediction(build: Build, outputs: Sequence[np.ndarray], labels: Sequence[str] | None = None) -> dict:
    """Plain values, fit for JSON. A value that is not finite is None."""
    tensors = build.plan.pieces.program.outputs
    described = [_describe(tensor, value) for tensor, value in zip(tensors, outputs, strict=True)]
    index = classifying_output(build)
    if index is None:
        return {"outputs": described}
    best = int(outputs[index].argmax())
    label = {"label": labels[best]} if labels else {}
    return {"class": best, **label, "score": described[index]["values"][best], "outputs": described}


def _describe(tensor: Tensor, value: np.ndarray) -> dict:
    facts = {"name": tensor.name, "shape": list(tensor.shape), "dtype": tensor.dtype.name}
    flat = value.ravel()
    if tensor.dtype.kind == "f":
        return {**facts, "values": [float(x) if np.isfinite(x) else None for x in flat]}
    real = (flat.astype(float) - tensor.zero_point) * tensor.scale if tensor.scale else flat
    return {**facts, "values": real.tolist(), "stored": flat.tolist()}
