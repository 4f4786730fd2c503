"""Checks of the axes, sizes and element types that the operators which move and reduce elements are given."""

from collections.abc import Sequence

from arenite_host.model.graph import Tensor

from .checks import require, require_shape, unsupported_types, value_of
from .lowering import Unsupported
from .types import has_pointer


def require_indices(tensor: Tensor, role: str, count: int | None = None) -> None:
    require(tensor.dtype.kind == "i", f"its {role} is {tensor.dtype}, not a signed integer")
    require(count in (None, tensor.size), f"its {role} has {tensor.size} values, not {count}")


def ints_of(tensor: Tensor, role: str, count: int | None = None) -> list[int]:
    require_indices(tensor, role, count)
    return value_of(tensor, role).ravel().tolist()


def margins_of(tensor: Tensor, role: str, axes: int) -> list[tuple[int, int]]:
    """(before, after) for each axis."""
    values = ints_of(tensor, role, 2 * axes)
    require(min(values, default=0) >= 0, f"its {role} is negative")
    return list(zip(values[::2], values[1::2], strict=True))


def axis_of(axis: int, rank: int) -> int:
    """A negative one counts from the end."""
    require(-rank <= axis < rank, f"it names the axis {axis} of a tensor that has {rank}")
    return axis % rank


def require_layout(tensor: Tensor, shape: Sequence[int]) -> None:
    """Axes of one element do not count, since converters differ over whether a scalar has one."""
    if [n for n in tensor.shape if n != 1] != [n for n in shape if n != 1]:
        require_shape(tensor, shape)


def require_one_type(*tensors: Tensor) -> None:
    if any(x.dtype != tensors[0].dtype or not has_pointer(x.dtype) for x in tensors):
        raise unsupported_types(*tensors[:3])


def require_one_scale(*tensors: Tensor) -> None:
    """For operators that keep stored values as they are. TFLM asks this of 8-bit types alone."""
    if tensors[0].dtype.itemsize == 1 and len({(x.scale, x.zero_point) for x in tensors}) > 1:
        raise Unsupported(
            "has inputs with another scale or zero point than its output. Convert with a current TensorFlow."
        )
