"""One time step of an LSTM, a few units at a time, so that only their gates need scratch."""

from collections import namedtuple

from .activations import logistic_int16, tanh_int16
from .finish import limit_float
from .fixed_point import clamp, multiply_q, rescale
from .float_math import logistic, tanh
from .language import I32, U16, Pointer, shared, unrolled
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


def _saturate(x: int) -> int:
    return clamp(x, -32768, 32767)


def _scaled_product(a: int, b: int, multiplier: int, shift: int) -> int:
    """`rescale(a * b, ...)`, quicker for a product of 30 bits, and quicker still for a power of two."""
    if shift >= 0:
        return rescale(a * b, multiplier, shift)
    x = (a * b + 1) >> 1 if multiplier == 1 << 30 else multiply_q(a * b, multiplier)
    return (x + (1 << (-shift - 1)) + (x >> 31)) >> -shift


def update_int(
    fresh: Pointer,
    recurrent: Pointer,
    cell: int,
    table: U16,
    scales: tuple,
    cell_limits: tuple,
    output: tuple,
) -> tuple[int, int]:
    """Gates have 12 bits after the point. `output` is its zero point and its limits.

    `scales` are (multiplier, shift) for what the cell keeps, what it takes in, its tanh and the output.
    """
    forget = logistic_int16(_saturate(fresh[1] + recurrent[1]), table, 3, 0)
    kept = _saturate(_scaled_product(forget, cell, *scales[0]))
    admit = logistic_int16(_saturate(fresh[0] + recurrent[0]), table, 3, 0)
    news = tanh_int16(_saturate(fresh[2] + recurrent[2]), table, 3, 0)
    cell = clamp(kept + _saturate(_scaled_product(admit, news, *scales[1])), *cell_limits)
    reveal = logistic_int16(_saturate(fresh[3] + recurrent[3]), table, 3, 0)
    hidden = _scaled_product(tanh_int16(cell, table, *scales[2]), reveal, *scales[3])
    return cell, clamp(hidden + output[0], output[1], output[2])
