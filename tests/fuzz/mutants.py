"""Seeded damage to a model: to the bytes of its file, or to its graph, which gets past the reader."""

from math import inf, nan, prod

import numpy as np

from arenite_host.model import schema
from arenite_host.model.graph import Quantization
from arenite_host.model.reader import read_model
from arenite_host.model.writer import write_model
from arenite_host.prepare.lowering import OPERATORS

INTS = [0, 1, -1, 2, 3, 5, -2, 31, 32, 255, 4096, 65535, 65536, 2**24, 2**31 - 1, -(2**31)]
FLOATS = [0.0, -1.0, 1.0, 1e-45, 1e-20, 1e-8, 1e8, 1e20, 3e38, inf, nan]
TYPES = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
    "float16",
    "float32",
    "float64",
]
LARGEST_CONSTANT = 1 << 16


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def changed_words(data, rng):
    words = np.frombuffer(data, "<i4", len(data) // 4).copy()
    structure = np.flatnonzero(np.abs(words) < 1 << 21)  # offsets, lengths and indices, not weights
    for at in rng.choice(structure, rng.integers(1, 3)):
        flipped = words[at] ^ (1 << int(rng.integers(31)))
        words[at] = pick(rng, [0, 1, -1, 2**31 - 1, -(2**31), words[at] ^ 4, flipped, flipped])
    return words.tobytes()


def truncated(data, rng):
    return data[: rng.integers(len(data))]


def changed_graph(data, rng):
    model = read_model(data)
    for _ in range(pick(rng, [1, 1, 2, 3])):
        graph = pick(rng, [graph for graph in model.subgraphs if graph.operators])
        operator = pick(rng, graph.operators)
        tensor = pick(rng, [x for x in (*operator.inputs, *operator.outputs) if x] or graph.tensors)
        pick(rng, CHANGES)(rng, graph, operator, tensor)
    return write_model(model)


def _reshape(tensor, shape):
    if tensor.data is not None:
        if prod(shape) > LARGEST_CONSTANT or min(shape, default=0) < 0:
            return
        tensor.data = np.resize(tensor.data, shape)
    stored = tensor.quantization
    if stored and len(stored.scales) > 1 and stored.axis < len(shape) and 0 < shape[stored.axis] < 9999:
        scales, zeros = (np.resize(x, shape[stored.axis]) for x in (stored.scales, stored.zero_points))
        tensor.quantization = Quantization(scales, zeros, stored.axis)
    tensor.shape = tuple(shape)


def _one_shape(rng, graph, operator, tensor):
    shape, at = list(tensor.shape), rng.integers(len(tensor.shape) + 1)
    shape[at : at + rng.integers(2)] = pick(rng, [[], [1], [pick(rng, INTS)]])
    _reshape(tensor, pick(rng, [shape, shape, shape[::-1], []]))


def _every_shape(rng, graph, operator, tensor):
    """One length changes wherever it stands, which often leaves a sound model of an odd size."""
    old, new = pick(rng, tensor.shape or [1]), pick(rng, [0, 0, 1, 2, 7, 33, 300, 4096, 70000])
    for x in graph.tensors:
        _reshape(x, [new if n == old else n for n in x.shape])


def _types(rng, graph, operator, tensor):
    old, new = tensor.dtype, np.dtype(pick(rng, TYPES))
    for x in pick(rng, [[tensor], [x for x in graph.tensors if x.dtype == old]]):
        with np.errstate(all="ignore"):
            x.dtype, x.stored_as, x.data = new, None, None if x.data is None else x.data.astype(new)


def _quantization(rng, graph, operator, tensor):
    axis = int(rng.integers(len(tensor.shape) or 1))
    count = pick(rng, [1, 1, 1, min(max((*tensor.shape, 1)[axis], 1), 999)])
    scale, zero = pick(rng, [tensor.scale or 1, *FLOATS]), pick(rng, [tensor.zero_point, 0, -128, 127, 30000])
    tensor.quantization = pick(
        rng, [None, *[Quantization(np.full(count, scale), np.full(count, zero), axis)] * 4]
    )


def _value(rng, graph, operator, tensor):
    for x in operator.inputs:
        if x and x.data is not None and x.size and rng.integers(2):
            x.data = x.data.copy()
            with np.errstate(all="ignore"):
                value = np.array(pick(rng, FLOATS if x.dtype.kind == "f" else INTS)).astype(x.dtype)
            x.data.flat[pick(rng, [slice(None), rng.integers(x.size)])] = value


def _option(rng, graph, operator, tensor):
    if operator.options:
        name, old = pick(rng, list(operator.options.items()))
        words = {"padding": ["SAME", "VALID"], "fused_activation_function": ["RELU6", "TANH", "SIGN_BIT"]}
        by_type = {bool: [not old], int: INTS, float: FLOATS}
        operator.options[name] = pick(rng, words.get(name) or by_type.get(type(old), [old]))


def _role(rng, graph, operator, tensor):
    """A constant becomes an input or a variable, or an input a constant."""
    graph.inputs = tuple(x for x in graph.inputs if x is not tensor)
    if tensor.data is None and min(tensor.shape, default=0) >= 0 and tensor.size <= LARGEST_CONSTANT:
        tensor.data = rng.integers(0, 4, tensor.shape).astype(tensor.dtype)
    else:
        tensor.data, tensor.variable = None, not rng.integers(3)
        graph.inputs += () if tensor.variable else (tensor,)


def _operands(rng, graph, operator, tensor):
    side = pick(rng, ["inputs", "inputs", "outputs"])
    operands = list(getattr(operator, side))
    at = rng.integers(len(operands) + 1)
    operands[at : at + rng.integers(2)] = pick(rng, [[], [tensor], [None] * (side == "inputs")])
    setattr(operator, side, tuple(operands))


def _kind(rng, graph, operator, tensor):
    operator.kind, operator.options = (
        pick(rng, pick(rng, [sorted(OPERATORS)] * 3 + [sorted(schema.OPERATOR_CODES)])),
        {},
    )


def _flags(rng, graph, operator, tensor):
    if rng.integers(2):
        tensor.variable = not tensor.variable
    else:
        tensor.dynamic_axes = (0,)


CHANGES = [_one_shape, *[_every_shape] * 2, _types, _quantization, _value, _option, _option, _role, _operands]
CHANGES += [_kind, _flags]
DAMAGES = [truncated, changed_words, changed_words, *[changed_graph] * 9]
