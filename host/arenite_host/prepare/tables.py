"""Operators declared as a formula of their elements. A formula of one 8-bit value becomes a table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from arenite.kernels import elementwise
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require_quantized, unsupported_types
from .lowering import FEW_REPEATS, Lowering, Unsupported, prepares
from .mapping import Guard, broadcast_shapes, map_steps
from .scales import type_range
from .steps import Step, Varying, call, constant, reads, writes

_BYTES = np.arange(256, dtype=np.uint8)
_FEWEST_FOR_FLOAT_TABLE = 1024  # elements: fewer do not repay its kilobyte
_MOST_FOR_SHARED_CODE = 1024  # elements


@dataclass(frozen=True)
class Formula:
    """out = function(*inputs, *factors). One that is sure to become a table may be any Python function."""

    function: Callable
    factors: tuple = ()
    guard: Guard | None = None
    unroll: int = 4  # a long function gains little from it, and costs code
    general: "Formula | None" = None  # an equal one whose factors are all ints that can be passed at run time


_DECLARATIONS: dict[str, tuple[Callable[..., Formula], int, list[str]]] = {}


def maps(*kinds: str, types: str, inputs: int = 1) -> Callable:
    """Declares operators by a function from (operator, *inputs, out) to their formula."""

    def register(declare: Callable[..., Formula]) -> Callable[..., Formula]:
        _DECLARATIONS.update(dict.fromkeys(kinds, (declare, inputs, types.split())))
        prepares(*kinds, types=types)(formula_steps)
        return declare

    return register


def require_one_type(*tensors: Tensor) -> None:
    if len({tensor.dtype for tensor in tensors}) > 1:
        raise unsupported_types(*tensors)


def is_quantized(*tensors: Tensor) -> bool:
    """For tensors that must agree in type, and must have scales if that is a narrow int."""
    require_one_type(*tensors)
    narrow = tensors[0].dtype.kind in "iu" and tensors[0].dtype.itemsize <= 2
    if narrow:
        require_quantized(*tensors)
    return narrow


def whole_range(out: Tensor) -> tuple[int, int, int]:
    """The kernels' `result` where no activation narrows it."""
    return out.zero_point, *type_range(out)


def lookup_table(operator: Operator) -> np.ndarray | None:
    """The operator's 256 outputs, if it is a function of one 8-bit tensor and cannot fail.

    The index is the input's byte, so an int8 of -1 is at 255. Any other inputs are constant scalars.
    """
    if operator.kind not in _DECLARATIONS:
        return None
    try:
        formula, inputs, out = _formula(operator)
    except Unsupported:
        return None
    return None if formula.guard else _tabulate(formula, inputs, out)


def formula_steps(operator: Operator, context: Lowering) -> Iterator[Step]:
    formula, inputs, out = _formula(operator)
    repays = out.dtype.itemsize == 1 or (out.dtype.kind == "f" and out.size >= _FEWEST_FOR_FLOAT_TABLE)
    table = _tabulate(formula, inputs, out) if repays else None
    if (
        table is None
        and formula.general
        and out.size <= _MOST_FOR_SHARED_CODE
        and context.repeats(operator) > 2 * FEW_REPEATS
    ):
        formula = Formula(formula.general.function, tuple(map(Varying, formula.general.factors)), unroll=1)
    if table is None:
        return map_steps(
            formula.function, inputs, out, formula.factors, context, formula.unroll, formula.guard
        )
    return _table_steps(table, _varying(inputs)[0], out, formula.guard, context)


def _formula(operator: Operator) -> tuple[Formula, list[Tensor], Tensor]:
    declare, count, types = _DECLARATIONS[operator.kind]
    *inputs, out = operands(operator, count)
    if inputs[-1].dtype.name not in types:
        raise unsupported_types(*inputs, out)
    formula = declare(operator, *inputs, out)
    broadcast_shapes(inputs, out)
    if formula.guard and inputs[-1].data is not None:
        rejects, factors, fault = formula.guard
        if np.any(rejects(inputs[-1].data, *factors)):
            raise Unsupported(f"would always fail: {fault}. Change its constant.")
        formula = replace(formula, guard=None)
    return formula, inputs, out


def _varying(inputs: list[Tensor]) -> list[Tensor]:
    """Those that are not constant scalars, each once. Of nothing but such scalars, the first."""
    return list(dict.fromkeys(x for x in inputs if x.data is None or x.size != 1)) or inputs[:1]


def _tabulate(formula: Formula, inputs: list[Tensor], out: Tensor) -> np.ndarray | None:
    x, *others = _varying(inputs)
    if others or x.dtype.name not in ("int8", "uint8"):
        return None

    def entry(value: int) -> float:
        if formula.guard and formula.guard.rejects(value, *formula.guard.factors):
            return 0
        values = [value if own is x or own.data is None else own.data.item() for own in inputs]
        return formula.function(*values, *formula.factors)

    with np.errstate(over="ignore"):
        return np.array([entry(value) for value in _BYTES.view(x.dtype).tolist()]).astype(out.dtype)


def _table_steps(
    table: np.ndarray, x: Tensor, out: Tensor, guard: Guard | None, context: Lowering
) -> Iterator[Step]:
    """Or something cheaper, where the table only keeps or flips bits."""
    flipped = set(table.view(np.uint8) ^ _BYTES) if table.itemsize == 1 and not guard else set()
    if flipped == {0} and context.view(out, x):
        return
    if flipped == {128} and x.size % 4 == context.row_size(x) % 4 == 0:
        for start, count in context.bands(x):
            yield call(
                elementwise.flip_top_bits, writes(out, start, count), reads(x, start, count), count // 4
            )
    elif len(flipped) == 1:
        yield from map_steps(elementwise.exclusive_or, [x], out, (int(flipped.pop()),), context)
    else:
        yield from map_steps(elementwise.look_up, [x], out, (constant(table),), context, 8, guard)
