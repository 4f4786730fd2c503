"""Inputs and scales for testing maps of elements."""

import numpy as np

from support.builder import QUANTIZED, Builder
from support.matching import Case

ACTIVATIONS = ["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]


def quantization(net, dtype, span=None):
    """Seeded keywords for a tensor whose values span about that much."""
    if np.dtype(dtype).name not in QUANTIZED:
        return {}
    bounds = np.iinfo(dtype)
    span = 2 ** net.rng.uniform(1, 5) if span is None else span * net.rng.uniform(0.6, 1.6)
    middle = bounds.min + 128 + net.rng.choice([-128, 127, *net.rng.integers(-100, 100, 4)])
    return {"scale": span / 2**bounds.bits, "zero_point": 0 if bounds.bits == 16 else middle}


def samples(dtype, rng, count=256):
    """Every value of an 8-bit type. Otherwise values of all sizes, with the extremes."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return np.append(rng.normal(0, 4, count - 16), np.arange(-8, 8) / 2).astype(dtype)
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    if dtype.itemsize == 1:
        return np.resize(np.arange(256).astype(dtype), count)
    bounds = np.iinfo(dtype)
    values = rng.integers(bounds.min, bounds.max, count, dtype) >> rng.integers(0, bounds.bits, count).astype(
        dtype
    )
    values[:3] = bounds.min, bounds.max, 0
    return values


def case_on(values, make, seed=0, span=None, **fields):
    """A model with an input for each array, and the outputs that `make(net, *inputs)` returns."""
    net = Builder(seed)
    inputs = [net.input(x.shape, x.dtype, **quantization(net, x.dtype, span)) for x in values]
    label = [x.dtype.name for x in values], seed
    return Case(net.build(*make(net, *inputs)), [list(values)], label=label, **fields)


def rescaled(net, kind, inputs, span=None, /, dtype=None, **options):
    """An operator whose output has a scale of its own, and the shape that its inputs broadcast to."""
    dtype = dtype or inputs[-1].dtype
    shape = np.broadcast_shapes(*(x.shape for x in inputs))
    return net.op(kind, inputs, shape, dtype=dtype, **quantization(net, dtype, span), **options)
