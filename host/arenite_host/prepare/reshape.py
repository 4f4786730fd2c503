"""Operators that only rename a tensor's bytes."""

from collections.abc import Iterator

from arenite.kernels.copying import copy_aligned
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require
from .lowering import Lowering, prepares
from .steps import Step, call, reads, writes


@prepares("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
def reshape(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = operands(operator, 1)
    require(x.dtype == out.dtype and x.size == out.size, "its output has another type or size than its input")
    if not context.view(out, x):
        yield copy_step(out, x)


def copy_step(out: Tensor, source: Tensor) -> Step:
    require(
        out.dtype == source.dtype and out.size == source.size, f"{source.name!r} does not fit {out.name!r}"
    )
    return call(copy_aligned, writes(out), reads(source), out.nbytes)
