"""One time step of an LSTM, a few units at a time, so that only their gates need scratch."""

from collections import namedtuple

from .activations import logistic_int16, tanh_int16
from .finish import Finish, limit_float
from .fixed_point import clamp
from .float_math import logistic, tanh
from .language import I32, U16, Pointer, pinned, shared, unrolled
from .product import multiply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

GATES = 4  # input, forget, cell and output, side by side for each unit

# For the input and then the hidden state: the groups of tiles for `units` units, and the words that they take.
Block = namedtuple("Block", ("units", "groups", "words"))


@shared
def advance(
    out: Pointer,
    cells: Pointer,
    inputs: tuple,
    gates: Pointer,
    packed: I32,
    repeats: int,
    block: Block,
    finishes: tuple,
    update: "Callable",
    factors: tuple,
) -> None:
    """`update(gates from the input, gates from the hidden state, cell, *factors)` gives the cell and the output."""
    count = GATES * block.units
    for _ in range(repeats):
        for i in unrolled(2):
            multiply(gates + i * count, 0, inputs[i], packed, block.groups[i], finishes[i])
            packed += block.words[i]
        own = gates
        for _ in range(block.units):
            cells[0], out[0] = update(own, own + count, cells[0], *factors)
            own += GATES
            cells += 1
            out += 1


def update_float(fresh: Pointer, recurrent: Pointer, cell: float, clip: float) -> tuple[float, float]:
    cell *= logistic(fresh[1] + recurrent[1])
    cell += logistic(fresh[0] + recurrent[0]) * tanh(fresh[2] + recurrent[2])
    cell = limit_float(cell, -clip, clip)
    return cell, tanh(cell) * logistic(fresh[3] + recurrent[3])


def _finished(total: int, finish: Finish) -> int:
    return finish.apply(total, *finish.factors)


def _gate(fresh: Pointer, recurrent: Pointer, gate: int, finishes: tuple) -> int:
    terms = [fresh[gate], recurrent[gate]]
    if finishes:
        terms = [_finished(total, side[gate]) for total, side in zip(terms, finishes)]
    return clamp(terms[0] + terms[1], -32768, 32767)


def update_int(
    fresh: Pointer,
    recurrent: Pointer,
    cell: int,
    finishes: tuple,
    table: U16,
    products: tuple,
    cell_scale: tuple,
    clip: "int | None",
) -> tuple[int, int]:
    """Gates have 12 bits after the point, or get them from `finishes`, by side and gate.

    `products` finish what the cell keeps, what it takes in, and the output.
    """
    forget = logistic_int16(_gate(fresh, recurrent, 1, finishes), table, 3, 0)
    kept = pinned(_finished(forget * cell, products[0]))
    admit = pinned(logistic_int16(_gate(fresh, recurrent, 0, finishes), table, 3, 0))
    news = tanh_int16(_gate(fresh, recurrent, 2, finishes), table, 3, 0)
    cell = kept + _finished(admit * news, products[1])
    cell = pinned(clamp(cell, -32768, 32767) if clip is None else clamp(cell, -clip, clip))
    reveal = logistic_int16(_gate(fresh, recurrent, 3, finishes), table, 3, 0)
    return cell, _finished(tanh_int16(cell, table, *cell_scale) * reveal, products[2])


def unscaled(total: int) -> int:
    return total
