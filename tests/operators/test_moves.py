"""Seeded property tests of the operators that only move elements."""

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from arenite_host.options import Options
from arenite_host.reference import LITERT
from support.builder import Builder
from support.matching import TARGETS, Case, assert_matches
from support.variants import ROWS, assert_refused, shape_after, some_shape, source, variants

on_each_target = pytest.mark.parametrize("target", TARGETS)

COMMON = "int8 int16 int32 float32"


def replaced(shape, axis, *lengths):
    axis %= len(shape)
    return *shape[:axis], *lengths, *shape[axis + 1 :]


def any_axis(pick, rank):
    return pick(*range(-rank, rank))


def concatenation(net, pick, dtype):
    shape = some_shape(pick)
    axis = any_axis(pick, len(shape))
    parts = [source(net, pick, shape, dtype)]
    for _ in range(pick(1, 2)):
        parts.append(source(net, pick, replaced(shape, axis, pick(1, 3, 4, 8)), dtype, like=parts[0]))
    parts += parts[: pick(0, 0, 1)]
    return net.op("CONCATENATION", parts, replaced(shape, axis, sum(x.shape[axis] for x in parts)), axis=axis)


def pack(net, pick, dtype):
    shape = some_shape(pick, ranks=(0, 1, 2, 3))
    axis = any_axis(pick, len(shape) + 1)
    parts = [source(net, pick, shape, dtype) for _ in range(pick(1, 2, 3))]
    packed = shape_after(lambda *x: np.stack(x, axis), *parts)
    return net.op("PACK", parts, packed, axis=axis, values_count=len(parts))


def unpack(net, pick, dtype):
    shape = some_shape(pick)
    axis, count = any_axis(pick, len(shape)), pick(1, 2, 3)
    x = source(net, pick, replaced(shape, axis, count), dtype)
    return net.emit(
        "UNPACK", [x], [net.like(x, replaced(shape, axis)) for _ in range(count)], axis=axis, num=count
    )


def split(net, pick, dtype):
    shape = some_shape(pick)
    axis, count = any_axis(pick, len(shape)), pick(1, 2, 3)
    x = source(net, pick, replaced(shape, axis, count * shape[axis]), dtype)
    return net.emit("SPLIT", [axis, x], [net.like(x, shape) for _ in range(count)], num_splits=count)


def split_unevenly(net, pick, dtype):
    shape = some_shape(pick)
    axis, sizes = any_axis(pick, len(shape)), [pick(1, 2, 4, 7) for _ in range(pick(2, 3))]
    x = source(net, pick, replaced(shape, axis, sum(sizes)), dtype)
    outs = [net.like(x, replaced(shape, axis, size)) for size in sizes]
    return net.emit("SPLIT_V", [x, [*sizes[:-1], pick(-1, sizes[-1])], axis], outs, num_splits=len(sizes))


@on_each_target
def test_joining_and_parting(target):
    assert_matches(
        target,
        variants(concatenation, f"{COMMON} int8 int64 bool"),
        variants(pack, f"{COMMON} int64", 2),
        *(variants(make, COMMON, 2) for make in (unpack, split, split_unevenly)),
    )


def plain_slice(net, pick, dtype):
    x = source(net, pick, some_shape(pick, ranks=(1, 2, 3, 4, 5)), dtype)
    begin = [pick(0, pick(*range(n))) for n in x.shape]
    size = [pick(-1, pick(*range(1, n - first + 1))) for n, first in zip(x.shape, begin, strict=True)]
    shape = [n - first if count < 0 else count for n, first, count in zip(x.shape, begin, size, strict=True)]
    index_type = pick("int32", "int64")
    return net.op("SLICE", [x, np.array(begin, index_type), np.array(size, index_type)], shape)


def strided(net, x, index):
    """STRIDED_SLICE for one of numpy's indices."""
    slices = [
        i if isinstance(i, slice) else slice(i, i + 1) if isinstance(i, int) else slice(0, 0) for i in index
    ]
    masks = {
        "begin_mask": [s.start is None for s in slices],
        "end_mask": [s.stop is None for s in slices],
        "shrink_axis_mask": [isinstance(i, int) for i in index],
        "ellipsis_mask": [i is ... for i in index],
        "new_axis_mask": [i is None for i in index],
    }
    bounds = [s.start or 0 for s in slices], [s.stop or 0 for s in slices], [s.step or 1 for s in slices]
    options = {name: sum(flag << i for i, flag in enumerate(flags)) for name, flags in masks.items()}
    return net.op("STRIDED_SLICE", [x, *bounds], shape_after(lambda x: x[tuple(index)], x), **options)


def some_index(pick, length):
    ends = None, None, *range(-length - 2, length + 3)
    while not range(length)[cut := slice(pick(*ends), pick(*ends), pick(1, 1, 1, 2, -1, -3))]:
        pass
    return pick(cut, cut, slice(None), pick(*range(-length, length)))


def strided_slice(net, pick, dtype):
    x = source(net, pick, some_shape(pick), dtype)
    return strided(net, x, [some_index(pick, length) for length in x.shape])


def slice_with_ellipsis(net, pick, dtype):
    """LiteRT misreads an ellipsis that stands for no axis."""
    x = source(net, pick, some_shape(pick, ranks=(3, 4)), dtype)
    first, last = some_index(pick, x.shape[0]), some_index(pick, x.shape[-1])
    return strided(net, x, pick([..., last], [first, ..., None, last], [None, first], [first, ...]))


@on_each_target
def test_slices(target):
    assert_matches(
        target,
        variants(plain_slice, f"{COMMON} bool"),
        variants(strided_slice, f"{COMMON} int8 bool", 5),
        variants(slice_with_ellipsis, "int8 int64 float32", 4, LITERT),
    )


def transpose(net, pick, dtype):
    x = source(net, pick, some_shape(pick, ranks=(2, 3, 4, 5)), dtype)
    order = net.rng.permutation(len(x.shape)).tolist()
    return net.op("TRANSPOSE", [x, order], [x.shape[axis] for axis in order])


def reverse(net, pick, dtype):
    x = source(net, pick, some_shape(pick), dtype)
    first = pick(*range(len(x.shape)))
    return net.op("REVERSE_V2", [x, list(range(first, pick(*range(first, len(x.shape))) + 1))])


def broadcast(net, pick, dtype):
    shape = some_shape(pick)
    x = source(net, pick, tuple(pick(n, 1) for n in shape[pick(0, 0, 1) :]), dtype)
    return net.op("BROADCAST_TO", [x, list(shape)], shape)


def tile(net, pick, dtype):
    x = source(net, pick, some_shape(pick, ranks=(1, 2, 3)), dtype)
    multiples = [pick(1, 1, 2, 3) for _ in x.shape]
    return net.op("TILE", [x, multiples], np.multiply(x.shape, multiples))


def blocks(net, pick, dtype):
    block, (batches, height, width, depth) = (
        pick(1, 2, 2, 3),
        (pick(1, 1, 2), pick(1, 5), pick(1, 4), pick(1, 3, 8)),
    )
    wide, deep = (batches, height * block, width * block, depth), (batches, height, width, depth * block**2)
    return (
        net.op("SPACE_TO_DEPTH", [source(net, pick, wide, dtype)], deep, block_size=block),
        net.op("DEPTH_TO_SPACE", [source(net, pick, deep, dtype)], wide, block_size=block),
    )


def fill(net, pick, dtype):
    shape, value = some_shape(pick), net.input((), dtype)
    value = pick(
        value, net.constant(net.rng.uniform(-100, 100), dtype, value.scale or None, value.zero_point)
    )
    return net.emit("FILL", [list(shape), value], [net.like(value, shape)])


def zeros_like(net, pick, dtype):
    return net.op("ZEROS_LIKE", [net.input(some_shape(pick), dtype)])


@on_each_target
def test_rearranging(target):
    assert_matches(
        target,
        variants(transpose, "int8 int8 int16 float32"),
        variants(reverse, f"{COMMON} uint8 int64 bool", 2),
        variants(broadcast, f"{COMMON} int64 bool", 2),
        variants(tile, "int8 int32 int64 float32", 2, LITERT),
        variants(blocks, "int8 float32"),
        variants(fill, "int8 int32 float32"),
        variants(fill, "int16 int64 bool", 2, LITERT),
        variants(zeros_like, "int8 int32 int64 float32", 1),
    )


def padded(net, kind, x, margins, *value, **options):
    return net.op(kind, [x, margins, *value], np.sum(margins, 1) + x.shape, **options)


def pad(net, pick, dtype):
    x = source(net, pick, some_shape(pick), dtype)
    margins = [pick([0, 0], [pick(0, 1, 2), pick(0, 1, 4)]) for _ in x.shape]
    if pick(True, False):
        return padded(net, "PAD", x, margins)
    scaled = x.scale or None, x.zero_point
    return padded(
        net, "PADV2", x, margins, pick(net.input((), dtype, *scaled), net.constant(-77, dtype, *scaled))
    )


def mirror_pad(net, pick, dtype):
    x, mode = source(net, pick, some_shape(pick, ranks=(1, 2, 3)), dtype), pick("REFLECT", "SYMMETRIC")
    margins = [[min(pick(0, 1, 2, 8), n - (mode == "REFLECT")) for _ in range(2)] for n in x.shape]
    return padded(net, "MIRROR_PAD", x, margins, mode=mode)


def batches(net, pick, dtype, zero_point=0):
    block = [pick(1, 2, 3) for _ in range(pick(1, 2))]
    count, depth, margins = pick(1, 1, 2), pick(1, 3, 16), [[pick(0, 1, 2), pick(0, 1)] for _ in block]
    blocks = [pick(4, 5) for _ in block]
    space = count, *(np.multiply(blocks, block) - np.sum(margins, 1)), depth
    batched = count * np.prod(block), *blocks, depth
    x, y = (net.input(shape, dtype, zero_point=zero_point) for shape in (space, batched))
    return (
        net.op("SPACE_TO_BATCH_ND", [x, block, margins], batched),
        net.op("BATCH_TO_SPACE_ND", [y, block, margins], space),
    )


@on_each_target
def test_padding(target):
    assert_matches(
        target,
        variants(pad, f"{COMMON} int8", 4),
        variants(mirror_pad, "int8 float32"),
        variants(batches, "int8 float32", 2),
        variants(lambda net, pick, dtype: batches(net, pick, dtype, -9), "int8", 2, LITERT),
    )


@on_each_target
def test_empty_tensors_and_scalars(target):
    net = Builder()
    x, scalar = net.input((4, 3), "int64"), net.input((), "int64")
    nothing = net.op("SLICE", [x, [2, 0], [0, 3]], (0, 3))
    outputs = [
        net.op("CONCATENATION", [nothing, x, nothing], (4, 3), axis=0),
        net.op("SUM", [nothing, [0]], (3,)),
        net.op("PAD", [nothing, [[1, 1], [0, 0]]], (2, 3)),
        net.op("TILE", [net.op("PACK", [scalar, scalar], (2,), values_count=2), [2]], (4,)),
        strided(net, x, [-1, 1]),
    ]
    assert_matches(target, Case(net.build(*outputs), reference=LITERT))


def test_moves_along_the_outermost_axis_copy_nothing():
    net = Builder()
    x = net.input(ROWS)
    upper, lower = net.emit(
        "SPLIT_V", [x, [4, 5], 1], [net.like(x, (1, n, 7, 20)) for n in (4, 5)], num_splits=2
    )
    joined = net.op(
        "CONCATENATION", [net.max_pool(part, 2, 1, "SAME") for part in (lower, upper)], ROWS, axis=1
    )
    build = compile_model(net.build(strided(net, joined, [0, slice(1, None)])), "portable", "m")
    assert {layer.operator.kind for layer in build.plan.pieces.program.layers} == {"MAX_POOL_2D"}


def test_runs_go_through_moves():
    """Fed by rows, this needs a few of them, where any whole tensor is at least 16 KiB."""
    net = Builder()
    x = net.conv(net.input((1, 64, 16, 16)), 16)
    wide = net.op("CONCATENATION", [x, net.max_pool(x, 3, 1, "SAME")], (1, 64, 16, 32), axis=3)
    x = strided(
        net, padded(net, "PAD", wide, [[0, 0], [1, 1], [0, 0], [3, 1]]), [slice(None)] * 3 + [slice(16)]
    )
    x = net.op("RESIZE_NEAREST_NEIGHBOR", [x, [132, 16]], (1, 132, 16, 16))
    x = net.op("RESIZE_BILINEAR", [x, [100, 20]], (1, 100, 20, 16))
    x = net.op("DEPTH_TO_SPACE", [x], (1, 200, 40, 4), block_size=2)
    case = Case(net.build(net.op("MEAN", [x, [1, 2]], (1, 4))), options=Options(feed_rows=True))
    (build,) = assert_matches("unix", case)
    assert build.arena_bytes < 5000


@pytest.mark.parametrize(
    ("kind", "arguments", "shape", "options", "message"),
    [
        ("TRANSPOSE", [[0, 0]], (4, 4), {}, "names an axis twice"),
        ("TRANSPOSE", [[1, 0]], (4, 6), {}, "has the shape"),
        ("SLICE", [[2, 0], [3, 6]], (3, 6), {}, "outside its input"),
        ("STRIDED_SLICE", [[0, 0], [4, 6], [1, 0]], (4, 6), {}, "strides is 0"),
        ("STRIDED_SLICE", [[4], [5], [1]], (6,), {"shrink_axis_mask": 1}, "outside its input"),
        ("PAD", [[[-1, 1], [0, 0]]], (4, 6), {}, "is negative"),
        ("MIRROR_PAD", [[[4, 0], [0, 0]]], (8, 6), {"mode": "REFLECT"}, "wider than its input"),
        ("CONCATENATION", [], (4, 7), {"axis": 1}, "do not add up"),
        ("CONCATENATION", [], (4, 6), {"axis": 2}, "names the axis 2"),
        ("CONCATENATION", [], (4, 6), {"scale": 3.0}, "another scale"),
        ("BROADCAST_TO", [[8, 6]], (8, 6), {}, "does not broadcast"),
        ("REVERSE_V2", [[0]], (4, 6), {"dtype": "int32"}, "types int8 int32"),
        ("GATHER", [[1, 4]], (2, 6), {}, "not below 4"),
    ],
)
def test_malformed_moves_are_refused(kind, arguments, shape, options, message):
    assert_refused(lambda net: net.op(kind, [net.input((4, 6)), *arguments], shape, **options), message)
