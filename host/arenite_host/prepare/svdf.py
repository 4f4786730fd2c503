"""SVDF."""

import math
from collections.abc import Iterator

import numpy as np

from arenite.kernels import svdf
from arenite_host.model.graph import Operator, Tensor

from .checks import (
    operands,
    optional,
    require,
    require_quantized,
    require_shape,
    signature,
    unsupported_types,
    value_of,
)
from .lowering import Lowering, prepares
from .product import pack, tile_style
from .rescaling import Rescaling
from .scales import activation_range
from .steps import Region, Step, Varying, call, constant, reads, updates, writes
from .weighted import Weighted, float_weighted, integer_weighted

# Input, feature weights, time weights, state and output, with the type of the bias.
_TYPES = {
    "float32 float32 float32 float32 float32": "float32",
    "int8 int8 int16 int16 int8": "int32",
    "int8 int8 int8 int8 int8": "int32",
}


@prepares("SVDF", types="int8 float32")
def singular_value_filter(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, by_feature, by_time, out = operands(operator, 3)
    bias, state, rank = optional(operator, 3), optional(operator, 4), operator.options["rank"]
    require(state is not None and state.variable, "its state is not a variable")
    assert state
    require(all(len(t.shape) == 2 and t.size for t in (x, by_time)), "its input or a filter is not a matrix")
    (batches, depth), (filters, slots) = x.shape, by_time.shape
    require(rank > 0 and filters % rank == 0, "its rank does not divide its filters")
    units = filters // rank
    require_shape(by_feature, (filters, depth), "feature filter")
    require_shape(state, (batches, filters * slots), "state")
    require_shape(out, (batches, units))
    require(bias is None or bias.size == units, "it has not one bias for each unit")
    bias_type = _TYPES.get(signature(x, by_feature, by_time, state, out))
    if not bias_type or (bias and bias.dtype != bias_type):
        raise unsupported_types(x, by_feature, by_time, state, out)

    # Both go by rank and then by unit, as the ring does.
    feature_weights = (
        value_of(by_feature, "weights").reshape(units, rank, depth).swapaxes(0, 1).reshape(-1, depth)
    )
    time_weights = value_of(by_time, "weights").reshape(units, rank, slots).swapaxes(1, 2).reshape(units, -1)
    biases = np.zeros(units, bias_type) if bias is None else value_of(bias, "bias").ravel()
    if x.dtype.kind == "f":
        features = float_weighted(feature_weights, np.zeros(filters), (-math.inf, math.inf))
        outputs = float_weighted(time_weights, biases, activation_range(operator, out))
    else:
        # TFLM adds the state's zero point after clamping, and ignores the activation.
        rescaling = _rescaling(x, by_feature, state, filters, state.zero_point)
        features = integer_weighted(feature_weights, np.zeros(filters), x.dtype, x.zero_point, rescaling)
        rescaling = _rescaling(state, by_time, out, units, 0)
        outputs = integer_weighted(time_weights, biases, state.dtype, state.zero_point, rescaling)

    most = context.target.tiling.vector_channels
    ring = svdf.Ring(slots, rank, units, next(n for n in range(most, 0, -1) if units % n == 0))
    parts = list(pack(features.weights, features.records, tile_style(features, x.dtype, 1, context), context))
    by_age = _pack_by_age(outputs, ring.channels)
    positions = Tensor("ring position", (batches,), np.dtype(np.int32), variable=True)
    for batch in range(batches):
        own = updates(state, batch * filters * slots, filters * slots), updates(positions, batch, 1)
        vector = reads(x, batch * depth, depth)
        for part in parts:
            yield call(
                svdf.remember,
                *own,
                Varying(part.first),
                vector,
                part.data,
                part.groups,
                ring,
                features.finish,
            )
        yield call(svdf.recall, writes(out, batch * units, units), *own, by_age, ring, outputs.finish)


def _rescaling(x: Tensor, weights: Tensor, out: Tensor, channels: int, beyond: int) -> Rescaling:
    """Its limits lie `beyond` those of the output's type."""
    require_quantized(x, weights, out)
    with np.errstate(over="ignore"):
        scale = np.float32(x.scale) * np.float32(weights.scale) / np.float32(out.scale)
    bounds = np.iinfo(out.dtype)
    return Rescaling(
        np.full(channels, float(scale)), out.zero_point, (bounds.min + beyond, bounds.max + beyond)
    )


def _pack_by_age(layer: Weighted, channels: int) -> Region:
    data = bytearray()
    for first in range(0, len(layer.weights), channels):
        own = slice(first, first + channels)
        weights = layer.weights[own].T.tobytes()
        data += layer.records[own].tobytes() + weights + bytes(-len(weights) % 4)
    return constant(np.frombuffer(data, np.int32))
