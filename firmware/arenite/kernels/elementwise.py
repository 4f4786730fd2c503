"""Maps from elements to elements, with broadcasting."""

from .fixed_point import clamp, rescale
from .language import Pointer, int32, unrolled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_UNROLL = 4


def map_elements(out: Pointer, inputs: tuple, loops: tuple, function: "Callable", factors: tuple) -> None:
    """out = function(*inputs, *factors). `loops` lists (count, stride of out, strides of inputs), outermost first."""
    if not loops:
        out[0] = function(*[x[0] for x in inputs], *factors)
        return
    count, stride, strides = loops[0]
    run = _UNROLL if len(loops) == 1 and count % _UNROLL == 0 else 1
    for _ in range(count // run):
        for _ in unrolled(run):
            map_elements(out, inputs, loops[1:], function, factors)
            out += stride
            inputs = _moved(inputs, strides)


def _moved(pointers: tuple, strides: tuple) -> tuple:
    return tuple([pointer + stride for pointer, stride in zip(pointers, strides)])


def add_exactly(
    a: int, b: int, first: tuple, second: tuple, lift: int, result: tuple, low: int, high: int
) -> int:
    """Both terms go to a common scale, `lift` bits finer. Each tuple is (zero point, multiplier, shift)."""
    total = rescale((a - first[0]) << lift, first[1], first[2]) + rescale(
        (b - second[0]) << lift, second[1], second[2]
    )
    return clamp(int32(rescale(total, result[1], result[2]) + result[0]), low, high)


def linear(a: int, b: int, a_weight: int, b_weight: int, offset: int, drop: int, low: int, high: int) -> int:
    """Stands in for a longer formula where the host has found it equal for every pair of inputs."""
    return clamp((a * a_weight + b * b_weight + offset) >> drop, low, high)
