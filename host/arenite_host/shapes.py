"""Fixes the lengths that a file leaves open.

A converter writes 1 for each length that it does not know, inside the graph too, so an open batch is enough
to make other shapes wrong. LiteRT works out the true ones from those of the inputs.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .errors import ModelError
from .model import limits
from .model.graph import Model, Tensor
from .model.offline import METADATA_NAME
from .model.reader import read_model
from .model.writer import write_model
from .prepare.lowering import missing_operators
from .reference import Refusal, litert_shapes

Shape = tuple[int, ...]


def fix_shapes(model: Model, requested: Sequence[tuple[str, Shape]] = ()) -> Model:
    """The model itself if its shapes are right. Otherwise a new one with a new file, for the reference."""
    chosen = {_input_named(model, name): tuple(shape) for name, shape in requested}
    if problems := [problem for x in model.main.inputs for problem in _problems(x, chosen.get(x))]:
        raise ModelError(
            "\n".join(f"{model.name}: {line}" for line in (*problems, *missing_operators(model)))
        )
    if not any(tensor.dynamic_axes for tensor in model.main.tensors):
        return model
    inputs = [chosen.get(tensor, tensor.shape) for tensor in model.main.inputs]
    try:
        found = litert_shapes(bytes(model.file or write_model(model)), inputs)
    except Refusal as refusal:
        if inputs == [tensor.shape for tensor in model.main.inputs]:
            return model  # each operator's shapes are checked as it is prepared
        causes = missing_operators(model) or [
            f"it does not run with those shapes. Check them. LiteRT: {refusal}"
        ]
        raise ModelError("\n".join(f"{model.name}: {cause}" for cause in causes)) from None
    changed = {
        tensor: replace(tensor, shape=shapes[index])
        for subgraph, shapes in zip(model.subgraphs, found, strict=True)
        for index, tensor in enumerate(subgraph.tensors)
        if tensor.dynamic_axes and tensor.data is None and shapes.get(index, tensor.shape) != tensor.shape
    }
    for given, own in _passed_on(model):  # LiteRT skips those that nothing uses
        if given in changed and own.dynamic_axes:
            changed[own] = replace(own, shape=changed[given].shape)
    if not changed:
        return model
    subgraphs = [subgraph.with_tensors(changed) for subgraph in model.subgraphs]
    metadata = {name: data for name, data in model.metadata.items() if name != METADATA_NAME}
    return read_model(write_model(Model(model.name, subgraphs, metadata)), model.name)


def _passed_on(model: Model) -> Iterator[tuple[Tensor | None, Tensor]]:
    """Each operand of an IF or a WHILE, with each tensor that stands for it."""
    for operator in (operator for subgraph in model.subgraphs for operator in subgraph.operators):
        for number in operator.callees:
            yield from zip(operator.inputs[::-1], model.subgraphs[number].inputs[::-1], strict=False)
        if operator.kind == "WHILE":
            yield from zip(operator.inputs, operator.outputs, strict=True)


def _short_name(tensor: Tensor) -> str:
    """As in Keras, without what the converter adds."""
    return re.sub(r"^serving_default_|:0$", "", tensor.name)


def _input_named(model: Model, name: str) -> Tensor:
    inputs = model.main.inputs
    for names in (
        [x.name for x in inputs],
        list(map(_short_name, inputs)),
        list(map(str, range(len(inputs)))),
    ):
        if name in names:
            return inputs[names.index(name)]
    known = ", ".join(repr(_short_name(tensor)) for tensor in inputs)
    raise ModelError(
        f"{model.name} has no input {name!r}. Give --shape one of {known}, or its number from 0."
    )


def _problems(tensor: Tensor, shape: Shape | None) -> Iterator[str]:
    name = _short_name(tensor)
    pattern = ["N" if axis in tensor.dynamic_axes else str(n) for axis, n in enumerate(tensor.shape)]
    described = f"its input {name!r} has the shape {','.join(pattern)}"
    if shape is None:
        if any(axis > 0 and tensor.shape[axis] == 1 for axis in tensor.dynamic_axes):
            example = ",".join(["1" if pattern[0] == "N" else pattern[0], *pattern[1:]])
            yield (
                f"{described}, where N is left open. Fix it with --shape {name}={example}, "
                "or give keras.Input a full shape."
            )
    elif len(shape) != len(pattern) or any(
        n < 1 or own not in ("N", str(n)) for own, n in zip(pattern, shape, strict=True)
    ):
        yield f"{described}, not {','.join(map(str, shape))}. --shape can only set a length that is left open (N)."
    else:
        limits.TENSOR_BYTES.check(replace(tensor, shape=shape).nbytes, f"with that shape, the input {name!r}")
