"""A whole model as layers of steps, with its edges: inputs, outputs and the start of its state."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import gcd

import numpy as np

from arenite.events import FEED
from arenite.kernels import control, copying
from arenite_host.errors import ModelError
from arenite_host.model.graph import Model, Tensor
from arenite_host.options import Options
from arenite_host.targets.target import Target

from .lowering import Lowering, line_size, missing_operators
from .reshape import copy_step
from .steps import Layer, Request, Step, call, reads, writes
from .types import has_pointer


@dataclass(frozen=True)
class Program:
    layers: list[Layer]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    variables: tuple[Tensor, ...]  # the first says whether the others have their starting values
    home: Callable[[Tensor], tuple[Tensor, int]]
    fed_row_bytes: int = 0  # of the first input, if it arrives by rows


def prepare_program(
    model: Model, target: Target, options: Options, most_pixels: int | None = None
) -> Program:
    context = Lowering(model, target, options, most_pixels)
    main = model.main
    for tensor in (*main.inputs, *main.outputs):
        if not has_pointer(tensor.dtype) or tensor.stored_as:
            kind = tensor.stored_as or tensor.dtype.name
            context.problems[
                f"its input or output {tensor.name!r} is {kind}. Convert with float32 or int8 edges."
            ] = None
    if any(tensor.variable or tensor.data is not None for tensor in main.inputs):
        context.problems["one of its inputs is a constant or a variable. Convert the model again."] = None
    context.problems |= dict.fromkeys(missing_operators(model))
    context.lower(main.operators)
    if any(context.home(tensor)[0] in context.handles for tensor in main.outputs):
        context.problems["one of its outputs is a variable's handle. Convert the model again."] = None
    if context.problems:
        raise ModelError("\n".join(f"{model.name}: {problem}" for problem in context.problems))
    outputs = tuple(_in_head(tensor, context) for tensor in main.outputs)
    if any(step.outcome is context.early_end for layer in context.layers for step in layer.steps):
        outputs += (Tensor("ready", (), np.dtype(np.bool_)),)
        context.add(None, _report_readiness(outputs[-1], context.early_end))

    body, context.layers = context.layers, []
    regions = [region for layer in body for step in layer.steps for region in step.regions]
    variables = tuple(dict.fromkeys(region.tensor for region in regions if region.tensor.variable))
    if variables:
        variables = (Tensor("started", (1,), np.dtype(np.uint8), variable=True), *variables)
        context.add(None, _start_state(variables))
    row_bytes = 0
    if options.feed_rows and main.inputs:
        fed = main.inputs[0]
        homes = ((context.home(region.tensor), region) for region in regions)
        row_bytes = _fed_row_bytes(fed, [at + region.start for (home, at), region in homes if home is fed])
        context.add(None, _feed(fed, row_bytes // fed.dtype.itemsize))
    return Program(context.layers + body, main.inputs, outputs, variables, context.home, row_bytes)


def _in_head(output: Tensor, context: Lowering) -> Tensor:
    home, _ = context.home(output)
    if home.data is None and not home.variable:
        return output
    copy = replace(output, data=None, variable=False)
    context.add(None, [copy_step(copy, output)])
    return copy


def _report_readiness(ready: Tensor, early_end: Step) -> Iterator[Step]:
    """A model whose runs may end early gets one more output, which says whether the others hold anything."""
    end = Step()
    yield call(copying.fill, writes(ready), 1, 1)
    yield Step(outcome=end)
    yield early_end
    yield call(copying.fill, writes(ready), 0, 1)
    yield end


def _start_state(variables: tuple[Tensor, ...]) -> Iterator[Step]:
    """So that `reset()` only has to clear one byte."""
    started, end = variables[0], Step()
    yield Step(control.is_true, (reads(started),), end)
    for tensor in variables[1:]:
        zero = tensor.zero_point if tensor.dtype == np.int8 else 0
        yield call(copying.fill, writes(tensor), zero, tensor.size)
    yield call(copying.fill, writes(started), 1, 1)
    yield end


def _fed_row_bytes(tensor: Tensor, read_from: list[int]) -> int:
    """A row of its shape, or, if it is flat, a row as the model reads it."""
    if line_size(tensor) > 1:
        return line_size(tensor) * tensor.dtype.itemsize
    return gcd(tensor.nbytes, *read_from)


def _feed(tensor: Tensor, row: int) -> Iterator[Step]:
    for start in range(0, tensor.size, max(row, 1)):
        region = writes(tensor, start, row)
        yield Step(outcome=Request(FEED, region.size), keeps=(region,))
