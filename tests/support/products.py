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
