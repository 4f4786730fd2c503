"""Seeded property tests of the operators that pick elements by index, or by where they lie in an image."""

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.reference import LITERT
from support.builder import Builder
from support.matching import TARGETS, Case, assert_matches, device_with
from support.variants import some_shape, source, variants

pytestmark = pytest.mark.parametrize("target", TARGETS)


def with_indices(make, dtypes, *rest):
    """`make` also gets `given(values)`: a tensor with those values, which is mostly an input."""
    chosen, nets = {}, []

    def variant(net, pick, dtype):
        def given(values, dtype="int32"):
            values = np.asarray(values, dtype)
            tensor = net.input(values.shape, dtype) if pick(True, True, True, False) else net.constant(values)
            chosen[tensor] = values
            return tensor

        nets.append(net)
        return make(net, pick, dtype, given)

    case = variants(variant, dtypes, *rest)
    inputs, (noise,) = nets[0].graph.inputs, nets[0].noise()
    return Case(
        case.data,
        [[chosen.get(tensor, value) for tensor, value in zip(inputs, noise, strict=True)]],
        label=make.__name__,
        reference=case.reference,
    )


def gather(net, pick, dtype, given):
    x = source(net, pick, some_shape(pick), dtype)
    axis = pick(*range(len(x.shape)))
    shared = pick(0, 0, axis)
    own = pick((), (1,), (5,), (2, 3), (11,))
    values = net.rng.integers(0, x.shape[axis], x.shape[:shared] + own)
    indices = given(values, "int32" if dtype in ("int8", "float32") else "int64")
    shape = *x.shape[:axis], *own, *x.shape[axis + 1 :]
    return net.op("GATHER", [x, indices], shape, axis=pick(axis, axis - len(x.shape)), batch_dims=shared)


def gather_nd(net, pick, dtype, given):
    x = source(net, pick, some_shape(pick), dtype)
    depth, own = pick(*range(len(x.shape))) + 1, pick((), (4,), (2, 3))
    indices = given(net.rng.integers(0, x.shape[:depth], (*own, depth)))
    return net.op("GATHER_ND", [x, indices], (*own, *x.shape[depth:]))


def embedding(net, pick, dtype, given):
    shape, count = (pick(1, 7), *pick((3,), (40,), (2, 4))), pick(1, 3, 9)
    stored = pick(dtype, "int8")
    table = net.constant(net.rng.uniform(-128, 127, shape), stored, 0.03 if stored == "int8" else None)
    out = net.tensor((count, *shape[1:]), dtype, table.scale if dtype == "int8" else None)
    return net.emit("EMBEDDING_LOOKUP", [given(net.rng.integers(0, shape[0], count)), table], [out])


def update_slice(net, pick, dtype, given):
    x = source(net, pick, some_shape(pick), dtype)
    update = source(net, pick, tuple(pick(n, 1, (n + 1) // 2) for n in x.shape), dtype, like=x)
    begin = given([pick(*range(-2, n + 2)) for n in x.shape], pick("int32", "int64"))
    return net.op("DYNAMIC_UPDATE_SLICE", [x, update, begin])


def slice_from_data(net, pick, dtype, given):
    x = source(net, pick, some_shape(pick), dtype)
    shape = [pick(n, 1, (n + 1) // 2) for n in x.shape]
    begin = [pick(*range(n - count + 1)) for n, count in zip(x.shape, shape, strict=True)]
    size = [
        pick(-1, count) if first + count == n else count
        for first, count, n in zip(begin, shape, x.shape, strict=True)
    ]
    index_type = pick("int32", "int64")
    return net.op("SLICE", [x, given(begin, index_type), given(size, index_type)], shape)


def strided_slice_from_data(net, pick, dtype, given):
    x = source(net, pick, (6, pick(3, 4), 8), dtype)
    index, cut = pick(0, 5, -2), pick(slice(1, 5, 1), slice(-2, -100, -3), slice(-7, 100, 2))
    bounds = given([index, 0, cut.start]), given([index + 1, 0, cut.stop]), [1, pick(1, -1), cut.step]
    shape = x.shape[1], len(range(8)[cut])
    return net.op("STRIDED_SLICE", [x, *bounds], shape, shrink_axis_mask=1, begin_mask=2, end_mask=2)


def test_indices(target):
    assert_matches(
        target,
        with_indices(gather, "int8 float32", 8),
        with_indices(gather, "int16 int32 int64 bool", 1, LITERT),
        with_indices(gather_nd, "int8 float32", 5),
        with_indices(embedding, "int8 float32 float32"),
        with_indices(update_slice, "int8 int16 int32 float32"),
        with_indices(slice_from_data, "int8 int16 int32 float32"),
        with_indices(strided_slice_from_data, "int8 int32 float32", 3, LITERT),
    )


def test_table_with_a_scale_for_each_row(target):
    def lookup(net, pick, dtype, given):
        table = net.constant(net.rng.integers(-127, 128, (4, 5)), "int8", [0.1, 0.2, 0.5, 3.0])
        return net.emit("EMBEDDING_LOOKUP", [given([3, 0, 1]), table], [net.tensor((3, 5), dtype)])

    assert_matches(target, with_indices(lookup, "float32", 2, LITERT))


OUTSIDE = """
import arenite, m
net = arenite.Interpreter(m)
for which, value in {trials}:
    for i in range(m.INPUTS):
        data = net.input(i).data
        data[:] = value if i == which else bytes(len(data))
    try:
        net.invoke()
        print("ran")
    except arenite.DataError as error:
        print(str(error).split("(")[1].split(")")[0])
"""


def test_an_index_out_of_range_raises(target):
    net = Builder()
    table = net.constant(np.arange(4), "int8", 0.5)
    indices = [net.input((1,), dtype) for dtype in ("int64", "int32", "int32", "int64", "int32")]
    outputs = [
        net.op("GATHER", [table, indices[0]], (1,)),
        net.op("GATHER_ND", [table, indices[1]], ()),
        *net.emit("EMBEDDING_LOOKUP", [indices[2], table], [net.tensor((1,), "float32")]),
        net.op("SLICE", [table, indices[3], np.ones(1, np.int64)], (1,)),
        net.op("STRIDED_SLICE", [table, indices[4], [0], [1]], (), shrink_axis_mask=1),
    ]
    trials, expected = [], []
    for which, (tensor, operator) in enumerate(zip(indices, net.graph.operators, strict=True)):
        bounds = np.iinfo(tensor.dtype)
        for index in (bounds.min, -5, 3, 4, bounds.max // 2 + 1, bounds.max):
            trials.append((which, np.array(index, tensor.dtype).tobytes()))
            expected.append("ran" if index == 3 else operator.kind)
    with device_with(compile_model(net.build(*outputs), target, "m")) as device:
        assert device.execute(OUTSIDE.format(trials=trials)).split() == expected


def resize(kind):
    sizes = 1, 2, 3, 6, 7, 13

    def resized(net, pick, dtype):
        x = source(net, pick, (pick(1, 1, 2), pick(1, 3, 6), pick(1, 3, 6), pick(1, 3, 8)), dtype)
        size, style = (
            [pick(*sizes), pick(*sizes)],
            pick({}, {"align_corners": True}, {"half_pixel_centers": True}),
        )
        return net.op(kind, [x, size], (x.shape[0], *size, x.shape[3]), **style)

    return resized


def doubled(net, pick, dtype):
    """LiteRT blends uint8 in floats, which agree where the weights are exact."""
    return net.op(
        "RESIZE_BILINEAR", [net.input((1, 3, 4, 2), dtype), [6, 8]], (1, 6, 8, 2), half_pixel_centers=True
    )


def test_resizing(target):
    assert_matches(
        target,
        variants(resize("RESIZE_NEAREST_NEIGHBOR"), "int8 int16 float32", 6),
        variants(resize("RESIZE_BILINEAR"), "int8 int8 float32", 6),
        variants(resize("RESIZE_BILINEAR"), "int16", 3, LITERT),
        variants(doubled, "uint8", 1, LITERT),
    )
