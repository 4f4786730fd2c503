"""CAST, QUANTIZE and DEQUANTIZE."""

import numpy as np

from arenite.kernels import arithmetic, conversion, elementwise
from arenite.kernels.language import float_to_bits
from arenite_host.model.graph import Operator, Tensor

from .checks import require, require_quantized, unsupported_types
from .lowering import Unsupported
from .scales import reach, scale_for
from .tables import Formula, maps, whole_range

_CAST_TYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 float32"


@maps("CAST", types=_CAST_TYPES)
def cast(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    if out.dtype.name not in _CAST_TYPES.split():
        raise unsupported_types(x, out)
    if out.dtype == bool:
        return Formula(elementwise.not_equal, (0,))
    if x.dtype.kind == "f" and out.dtype.kind != "f":
        return Formula(
            conversion.float_to_int64 if out.dtype == np.int64 else conversion.float_to_int, unroll=1
        )
    return Formula(conversion.unchanged)


@maps("QUANTIZE", types="int8 uint8 int16 int32 float32")
def quantize(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    if out.dtype.name not in ("int8", "uint8", "int16", "int32") or (x.dtype.kind, out.dtype.name) == (
        "f",
        "int32",
    ):
        raise unsupported_types(x, out)
    _require_one_scale(out)
    if x.dtype.kind == "f":
        require(out.scale > 2**-126, "its scale is out of range")
        if not 2**-30 < out.scale < 2**30:  # a converter's scale for what is always nearly 0, or for a mask
            factors = conversion.unchanged, (1.0, 1 / out.scale), whole_range(out)
            return Formula(arithmetic.of_real_value, factors, unroll=1)
        inverse = scale_for(1 / out.scale, 1)
        return Formula(conversion.quantize, (float_to_bits(out.scale), inverse, whole_range(out)))
    _require_one_scale(x)
    return Formula(
        conversion.requantize, (x.zero_point, scale_for(x.scale / out.scale, reach(x)), whole_range(out))
    )


@maps("DEQUANTIZE", types="int8 uint8 int16")
def dequantize(operator: Operator, x: Tensor, out: Tensor) -> Formula:
    if out.dtype != np.float32:
        raise unsupported_types(x, out)
    _require_one_scale(x)
    return Formula(conversion.dequantize, (x.zero_point, x.scale))


def _require_one_scale(x: Tensor) -> None:
    require_quantized(x)
    if x.quantization and len(x.quantization.scales) > 1:
        raise Unsupported(f"has a scale for each channel of {x.name!r}. Quantise activations by tensor.")
