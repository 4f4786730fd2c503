"""UNIDIRECTIONAL_SEQUENCE_LSTM, which takes a step for each time step and so runs by rows."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from arenite.kernels import copying, lstm
from arenite.kernels.finish import Finish, int_bias
from arenite.kernels.lstm import GATES, Block
from arenite_host.model.graph import Operator, Tensor

from .checks import operands, require, require_quantized, require_shape, unsupported_types, value_of
from .hybrid import INTS, Quantizer, is_hybrid
from .lowering import Lowering, Unsupported, prepares
from .product import pack, tile_style
from .rescaling import Rescaling
from .sigmoid import sigmoid_table
from .steps import Region, Step, Varying, call, constant, reads, scratch, temporary, updates, writes
from .weighted import Weighted, float_weighted, hybrid_scales, hybrid_weighted, integer_weighted, sums_of

# Places among the operator's inputs.
_INPUT_WEIGHTS, _RECURRENT_WEIGHTS, _BIASES, _STATES = range(1, 5), range(5, 9), range(12, 16), (18, 19)
_NEEDED = (0, *_INPUT_WEIGHTS, *_RECURRENT_WEIGHTS, *_BIASES, *_STATES)

# Input, weights, biases and cell. The hidden state and the output are like the input.
_TYPES = (
    ("float32", "float32", "float32", "float32"),
    ("float32", "int8", "float32", "float32"),
    ("int8", "int8", "int32", "int16"),
    ("int16", "int8", "int64", "int16"),
)
_GATE_SCALE = 2**-12
_INT16 = -32768, 32767
_MOST_BLOCK_UNITS = 10


@prepares("UNIDIRECTIONAL_SEQUENCE_LSTM", types="int8 int16 float32")
def unidirectional_sequence_lstm(operator: Operator, context: Lowering) -> Iterator[Step]:
    x, out = operands(operator, 1)
    given = {i: tensor for i, tensor in enumerate(operator.inputs) if tensor is not None}
    batches, units = _check(operator, given)
    hidden, cell = (given[i] for i in _STATES)
    biases = _by_unit([value_of(given[i], "bias") for i in _BIASES])
    sides = (
        _gate_layer(x, [given[i] for i in _INPUT_WEIGHTS], biases),
        _gate_layer(hidden, [given[i] for i in _RECURRENT_WEIGHTS], np.zeros_like(biases)),
    )
    layers, late_finishes = [layer for layer, _ in sides], tuple(late for _, late in sides if late)
    quantizers = [Quantizer(layer, operator, like_litert=True) for layer in layers if is_hybrid(layer)]
    layers = [quantizer.layer for quantizer in quantizers] or layers
    parts = list(_parts(layers, INTS if quantizers else x.dtype, context))
    arithmetic = tuple(layer.finish for layer in layers), *_update(operator, hidden, cell, late_finishes)

    depth, times = x.shape[2], out.size // (batches * units)
    latest = [reads(hidden, batch * units, units) for batch in range(batches)]
    for row in range(batches * times):
        batch = row % batches if operator.options["time_major"] else row // times
        inputs = [reads(x, row * depth, depth), latest[batch]]
        for i, quantizer in enumerate(quantizers):
            ints = temporary(inputs[i].size // 4, INTS)
            yield quantizer.quantize(ints, [inputs[i]])
            inputs[i] = reads(ints)
        for first, repeats, block, packed in parts:
            count = repeats * block.units
            results = writes(out, row * units + first, count), updates(cell, batch * units + first, count)
            gates = scratch(2 * GATES * block.units, np.int32 if late_finishes else cell.dtype)
            step = call(
                lstm.advance, *results, tuple(inputs), gates, packed, Varying(repeats), block, *arithmetic
            )
            yield replace(step, keeps=tuple(reads(quantizer.scale) for quantizer in quantizers))
        latest[batch] = reads(out, row * units, units)
        if (row // batches if operator.options["time_major"] else row % times) == times - 1:
            yield call(copying.copy, writes(hidden, batch * units, units), latest[batch], units)


def _check(operator: Operator, given: dict[int, Tensor]) -> tuple[int, int]:
    """Returns the batches and the units."""
    plain = operator.options["fused_activation_function"] == "TANH"
    if set(given) != set(_NEEDED) or not plain or operator.options.get("diagonal_recurrent_tensors"):
        raise Unsupported(
            "has peepholes, a projection, layer normalisation, a missing gate or another activation than tanh."
            " Use Keras's plain LSTM, or export it with unroll=True."
        )
    x, out = operands(operator, 1)
    hidden, cell = (given[i] for i in _STATES)
    require(len(x.shape) == 3 and x.size and given[_BIASES[0]].size, "its input is not a batch of sequences")
    batches, units = x.shape[bool(operator.options["time_major"])], given[_BIASES[0]].size
    require_shape(out, (*x.shape[:2], units))
    for places, shape in (
        (_INPUT_WEIGHTS, (units, x.shape[2])),
        (_RECURRENT_WEIGHTS, (units, units)),
        (_BIASES, (units,)),
    ):
        for i in places:
            require_shape(given[i], shape, f"input {i}")
    for state in hidden, cell:
        require(state.variable and state.size == batches * units, "its state is not a variable of its size")
    roles = [x, hidden, out], [given[i] for i in range(1, 9)], [given[i] for i in _BIASES], [cell]
    if tuple(" ".join({tensor.dtype.name for tensor in role}) for role in roles) not in _TYPES:
        raise unsupported_types(*(role[0] for role in roles))
    return batches, units


def _by_unit(gates: list[np.ndarray]) -> np.ndarray:
    return np.stack(gates, axis=1).reshape(-1, *gates[0].shape[1:])


def _gate_layer(x: Tensor, gates: list[Tensor], biases: np.ndarray) -> tuple[Weighted, tuple[Finish, ...]]:
    """For int8, also each gate's finish. Left to the cell's update, its factors need no room in the records."""
    weights = _by_unit([value_of(gate, "weights") for gate in gates])
    if weights.dtype.kind == "f":
        return float_weighted(weights, biases, (-math.inf, math.inf)), ()
    scales = _by_unit([hybrid_scales(gate, gate.shape[0]) for gate in gates])
    if x.dtype.kind == "f":
        return hybrid_weighted(weights, scales, biases, (-math.inf, math.inf)), ()
    require_quantized(x)
    with np.errstate(over="ignore"):
        scales = (np.float32(x.scale) * scales).astype(float) / _GATE_SCALE
    rescaling = Rescaling(scales, 0, _INT16, wide=x.dtype == np.int16)
    if rescaling.wide:
        return integer_weighted(weights, biases, x.dtype, x.zero_point, rescaling), ()
    require((scales.reshape(-1, GATES) == scales[:GATES]).all(), "a gate's weights have several scales")
    sums = sums_of(weights, biases, x.dtype, x.zero_point)
    least, most = (np.add(sums.starts, reach).reshape(-1, GATES) for reach in (sums.least, sums.most))
    late = tuple(
        replace(rescaling, scales=scales[i : i + 1]).uniform_finish(int(low), int(high))
        for i, (low, high) in enumerate(zip(least.min(axis=0), most.max(axis=0), strict=True))
    )
    records = np.array(sums.starts).astype(np.int32)[:, None]
    return Weighted(
        weights, records, Finish(int_bias, lstm.unscaled, 1, ()), records.dtype, x.zero_point
    ), late


def _parts(
    layers: list[Weighted], inputs: np.dtype, context: Lowering
) -> Iterator[tuple[int, int, Block, Region]]:
    """(first unit, repeats, block, weights) for each step. Blocks that are alike share one, and its code."""
    units = len(layers[0].weights) // GATES
    unit_bytes = sum(layer.weights.nbytes + layer.records.nbytes for layer in layers) // units
    at_once = max((context.most_weight_bytes or unit_bytes * units) // unit_bytes, 1)
    most = min(_MOST_BLOCK_UNITS, at_once, units)
    size = next((n for n in range(most, most // 4, -1) if units % n == 0 and n % 2 == 0), most)
    blocks = []
    for first in range(0, units, size):
        own = slice(GATES * first, GATES * (first + size))
        packs = [
            list(pack(layer.weights[own], layer.records[own], tile_style(layer, inputs, 1, context), context))
            for layer in layers
        ]
        groups = tuple(tuple(group for part in parts for group in part.groups) for parts in packs)
        words = [np.concatenate([value_of(part.data.tensor, "weights") for part in parts]) for parts in packs]
        blocks.append((first, Block(min(size, units - first), groups, tuple(map(len, words))), words))
    for (block, _), alike in groupby(blocks, lambda item: (item[1], item[0] // size // (at_once // size))):
        run = list(alike)
        yield run[0][0], len(run), block, constant(np.concatenate([part for item in run for part in item[2]]))


def _update(operator: Operator, hidden: Tensor, cell: Tensor, late_finishes: tuple) -> tuple[Callable, tuple]:
    clip = operator.options["cell_clip"]
    if cell.dtype.kind == "f":
        return lstm.update_float, (clip if clip > 0 else math.inf,)
    require_quantized(cell)
    # The tanh takes the cell's scale for the nearest power of two.
    finer = -12 - round(math.log2(cell.scale))
    require(abs(finer) <= 14, "its cell's scale is out of range")
    bounds = np.iinfo(hidden.dtype)
    products = tuple(
        Rescaling(np.array([scale]), zero_point, limits).uniform_finish(-(2**30), 2**30)
        for scale, zero_point, limits in (
            (2**-15, 0, _INT16),
            (2**-30 / cell.scale, 0, _INT16),
            (2**-30 / hidden.scale, hidden.zero_point, (bounds.min, bounds.max)),
        )
    )
    cell_scale = (3, finer) if finer > 0 else (3 << -finer, 0)
    limit = int(min(clip / cell.scale, 32767)) if clip > 0 else None
    return lstm.update_int, (late_finishes, constant(sigmoid_table()), products, cell_scale, limit)
