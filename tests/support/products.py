"""What the tests of matrix products share."""

import numpy as np

from arenite_host.model.graph import Quantization

# Against LiteRT, as shares of an output's largest magnitude. Where both quantise a vector in the same way,
# only a rounding can fall differently. Elsewhere the difference is LiteRT's own noise from 8-bit inputs.
VECTOR_TOLERANCE = 1e-4
HYBRID_TOLERANCE = 2e-2


def make_hybrid(net, places, axis=None, **options):
    """Turn some float inputs of the last operator into int8, with a scale for each index along `axis`."""
    operator = net.graph.operators[-1]
    operator.options |= options
    for tensor in (operator.inputs[i] for i in places):
        others = tuple(i for i in range(len(tensor.shape)) if i != axis)
        scales = np.abs(tensor.data).max(axis=others, keepdims=True) / 127
        tensor.data, tensor.dtype = np.round(tensor.data / scales).astype(np.int8), np.dtype(np.int8)
        tensor.quantization = Quantization(scales.ravel(), np.zeros(scales.size, np.int64), axis or 0)


def random_constant(net, shape, dtype, rms, zero_point=0):
    """Real values of about that RMS, which fill the range of an integer type."""
    if dtype == "float32":
        return net.constant(net.rng.normal(0, rms, shape), dtype)
    largest = np.iinfo(dtype).max
    scale = net.rng.uniform(1.2, 2.2) * rms / largest
    return net.constant(net.rng.integers(-largest, largest + 1, shape), dtype, scale, zero_point)


def random_bias(net, size, dtype, scale):
    values = net.rng.normal(0, 0.5, size)
    return net.constant(values, dtype) if dtype == "float32" else net.constant(values / scale, dtype, scale)


def any_lstm(net, pick, dtype):
    batches, times, depth, units = pick(1, 1, 2), pick(1, 3), pick(1, 5, 12), pick(1, 3, 8, 17, 20)
    time_major, gain = pick(True, False), pick(1, 1, 8)
    x = net.input((times, batches, depth) if time_major else (batches, times, depth), dtype)
    weight, bias, cell = {"int8": ("int8", "int32", "int16"), "int16": ("int8", "int64", "int16")}.get(
        dtype, [dtype] * 3
    )
    scale = {"int8": net.rng.uniform(0.004, 0.008), "int16": pick(2**-15, 2.3e-5)}.get(dtype)
    hidden = net.variable((batches, units), dtype, scale)
    cells = net.variable((batches, units), cell, scale and pick(2**-9, 2**-11, 2**-12, 2**-15, 3e-4))
    weights = [
        random_constant(net, (units, n), weight, gain / n**0.5) for n in (depth, units) for _ in range(4)
    ]
    biases = [random_bias(net, units, bias, x.scale * gate.scale) for gate in weights[:4]]
    inputs = [x, *weights, *[None] * 3, *biases, None, None, hidden, cells, *[None] * 4]
    options = {
        "fused_activation_function": "TANH",
        "cell_clip": pick(0.0, 10.0, 0.7),
        "time_major": time_major,
    }
    return net.emit(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [net.like(hidden, (*x.shape[:2], units))], **options
    )[0]


def any_svdf(net, pick, dtype):
    kept = pick("int16", "int8") if dtype == "int8" else dtype
    batches, depth, units, rank, slots = (
        pick(1, 2),
        pick(1, 7, 16),
        pick(1, 5, 12, 16),
        pick(1, 2, 3),
        pick(1, 2, 5),
    )
    x, state = net.input((batches, depth), dtype), net.variable((batches, units * rank * slots), kept)
    by_feature = random_constant(net, (units * rank, depth), dtype, 1.5 / depth**0.5)
    by_time = random_constant(net, (units * rank, slots), kept, (rank * slots) ** -0.5)
    bias = random_bias(net, units, "int32" if dtype == "int8" else dtype, state.scale * by_time.scale)
    options = {"rank": rank, "fused_activation_function": pick("NONE", "RELU")}
    return net.op(
        "SVDF",
        [x, by_feature, by_time, bias, state],
        (batches, units),
        scale=x.scale * 2 or None,
        **options,
    )


def transpose_conv(net, x, channels, kernel, stride, padding="SAME", spare=(0, 0), biased=True, **options):
    """`spare` picks among the output sizes that a convolution would bring back to the input's."""
    dtype = x.dtype.name
    size = [
        (n - 1) * s + (1 if padding == "SAME" else k) + (s - 1 - extra) % s
        for n, k, s, extra in zip(x.shape[1:3], kernel, stride, spare, strict=True)
    ]
    filters = (channels, *kernel, x.shape[3])
    filters = random_constant(
        net, filters, dtype if dtype == "float32" else "int8", np.prod(filters[1:]) ** -0.5
    )
    bias_type = {"int8": "int32", "int16": "int64"}.get(dtype, dtype)
    bias = [random_bias(net, channels, bias_type, x.scale * filters.scale)] if biased else []
    if filters.quantization and channels % 2:
        scales = filters.scale * net.rng.uniform(0.5, 1.5, channels).astype(np.float32)
        filters.quantization = Quantization(scales, np.zeros(channels, np.int64))
    shape = (x.shape[0], *size, channels)
    options |= {"padding": padding, "stride_h": stride[0], "stride_w": stride[1]}
    return net.emit("TRANSPOSE_CONV", [list(shape), filters, x, *bias], [net.like(x, shape)], **options)[0]


def any_transpose_conv(net, pick, dtype):
    kernel, stride, size, spare = (
        [pick(*choices) for _ in range(2)]
        for choices in ((1, 2, 3, 3, 4, 5), (1, 2, 2, 3), (1, 2, 5), (0, 0, 1))
    )
    if pick(True, False, False, False):  # a sequence, along either axis
        flat = pick(0, 1)
        kernel[flat], stride[flat], size[flat], size[1 - flat] = 1, 1, 1, 9
    x = net.input((pick(1, 1, 2), *size, pick(1, 3, 8)), dtype)
    layer = {"biased": pick(True, True, False), "fused_activation_function": pick("NONE", "RELU")}
    return transpose_conv(net, x, pick(1, 3, 4), kernel, stride, pick("SAME", "VALID"), spare, **layer)


def any_batch_matmul(net, pick, dtype, constant=False, batches=((2,), (2,))):
    rows, depth, columns = pick(1, 2, 7), pick(1, 4, 9, 35), pick(1, 3, 8, 10)
    adj_x, adj_y = pick(False, False, True), pick(True, False)
    a = net.input((*batches[0], *((depth, rows) if adj_x else (rows, depth))), dtype)
    shape = (*batches[1], *((columns, depth) if adj_y else (depth, columns)))
    zero_point = pick(0, 0, -9) if dtype == "int8" else 0
    b = random_constant(net, shape, dtype, 2, zero_point) if constant else net.input(shape, dtype)
    shape = (*np.broadcast_shapes(*batches), rows, columns)
    return net.op(
        "BATCH_MATMUL", [a, b], shape, scale=a.scale * 3 * depth**0.5 or None, adj_x=adj_x, adj_y=adj_y
    )
