"""Maps from elements to elements, with broadcasting, and the simplest functions for them."""

from .language import I32, Pointer, pinned, unrolled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .language import Number


def map_elements(
    out: Pointer, inputs: tuple, loops: tuple, function: "Callable", factors: tuple, unroll: int = 4
) -> None:
    """out = function(*inputs, *factors). `loops` lists (count, stride of out, strides of inputs), outermost first."""
    count, stride, strides = loops[0] if loops else (1, 0, (0,) * len(inputs))
    if len(loops) > 1:
        for _ in range(count):
            map_elements(out, inputs, loops[1:], function, factors, unroll)
            out += stride
            inputs = _moved(inputs, strides, 1)
        return
    run = max([n for n in unrolled(1, unroll + 1) if count % n == 0])
    firsts = [x[0] for x in inputs]  # an input that stands still is read once
    for _ in range(count // run):
        # Left alone, the optimiser keeps one counter for all, and works each address out anew.
        out, inputs = pinned(out), tuple([pinned(x) if step else x for x, step in zip(inputs, strides)])
        for i in unrolled(run):
            values = [x[i * step] if step else first for x, step, first in zip(inputs, strides, firsts)]
            out[i * stride] = function(*values, *factors)
        out += run * stride
        inputs = _moved(inputs, strides, run)


def _moved(pointers: tuple, strides: tuple, times: int) -> tuple:
    return tuple([pointer + stride * times for pointer, stride in zip(pointers, strides)])


def any_element(x: Pointer, count: int, test: "Callable", factors: tuple) -> bool:
    for i in range(count):  # noqa: SIM110 - kernels have no generators
        if test(x[i], *factors):
            return True
    return False


def look_up(x: int, table: Pointer) -> "Number":
    return table[x & 255]


def flip_top_bits(out: Pointer, x: Pointer, words: int) -> None:
    """Between int8 and uint8, four at a time."""
    map_elements(I32(out), (I32(x),), ((words, 1, (1,)),), exclusive_or, (-0x7F7F7F80,))


def exclusive_or(a: int, b: int) -> int:
    return a ^ b


def larger(a: "Number", b: "Number") -> "Number":
    return a if a > b else b


def smaller(a: "Number", b: "Number") -> "Number":
    return a if a < b else b


def equal(a: "Number", b: "Number") -> bool:
    return a == b


def not_equal(a: "Number", b: "Number") -> bool:
    return a != b


def less(a: "Number", b: "Number") -> bool:
    return a < b


def less_equal(a: "Number", b: "Number") -> bool:
    return a <= b


def greater(a: "Number", b: "Number") -> bool:
    return a > b


def greater_equal(a: "Number", b: "Number") -> bool:
    return a >= b


def both(a: int, b: int) -> bool:
    return (a != 0) & (b != 0)


def either(a: int, b: int) -> bool:
    return (a | b) != 0


def select(condition: int, a: "Number", b: "Number") -> "Number":
    return a if condition else b


def select_if_equal(a: int, b: int, on: "Number", off: "Number") -> "Number":
    return on if a == b else off
