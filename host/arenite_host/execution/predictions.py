"""What a model's outputs say: real values, and for a classifier the best class."""

from collections.abc import Sequence

import numpy as np

from arenite_host.compiler import Build
from arenite_host.model.graph import Tensor


def classifying_output(build: Build) -> int | None:
    """The first output that is one list of probabilities or a single one, or else any one list."""
    lists = {i: x for i, x in enumerate(build.outputs) if x.size in (*x.shape, 1)}
    found = [i for i, x in lists.items() if _is_probability(build, x)]
    return next(iter(found or [i for i, x in lists.items() if x.size > 1]), None)


def class_count(build: Build, index: int) -> int:
    """A single probability is that of the second of two classes, as Keras has it."""
    return max(build.outputs[index].size, 2)


def prediction(build: Build, outputs: Sequence[np.ndarray], labels: Sequence[str] | None = None) -> dict:
    """Plain values, fit for JSON. A value that is not finite is None."""
    described = [_describe(*x) for x in zip(build.output_names, build.outputs, outputs, strict=True)]
    if build.may_end_early and not outputs[-1]:
        return {"outputs": described[-1:]}
    index = classifying_output(build)
    if index is None or None in described[index]["values"]:
        return {"outputs": described}
    scores = described[index]["values"]
    scores = [1 - scores[0], scores[0]] if len(scores) == 1 else scores
    best = scores.index(max(scores))
    if not labels and not _is_probability(build, build.outputs[index]):  # logits, or a regression
        return {"argmax": best, "outputs": described}
    label = {"label": labels[best]} if labels else {}
    return {"argmax": best, "class": best, **label, "score": scores[best], "outputs": described}


def _is_probability(build: Build, tensor: Tensor | None) -> bool:
    for operator in reversed(build.model.main.operators):
        if tensor in operator.outputs:
            if operator.kind not in ("DEQUANTIZE", "QUANTIZE", "RESHAPE", "SQUEEZE"):
                return operator.kind == "LOGISTIC" or (
                    operator.kind == "SOFTMAX" and operator.outputs[0].size > 1
                )
            tensor = operator.inputs[0]
    return False


def _describe(name: str, tensor: Tensor, value: np.ndarray) -> dict:
    facts = {"name": name, "shape": list(tensor.shape), "dtype": tensor.dtype.name}
    flat = value.ravel()
    if tensor.dtype.kind == "f":
        return {**facts, "values": [float(x) if np.isfinite(x) else None for x in flat]}
    real = (flat.astype(float) - tensor.zero_point) * tensor.scale if tensor.scale else flat
    return {**facts, "values": real.tolist(), "stored": flat.tolist()}
