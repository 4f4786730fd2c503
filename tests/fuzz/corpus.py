"""Small sound models to damage: some of every operator, as the operators' own tests build them."""

import os
from itertools import count

import numpy as np

from arenite_host.prepare.lowering import OPERATOR_TYPES
from operators import test_coverage as coverage
from operators import test_custom_faults as custom
from operators import test_decode as decode
from operators import test_indexed as indexed
from operators import test_moves as moves
from operators import test_reductions as reductions
from operators import test_weighted as weighted
from support import products
from support.builder import Builder
from support.graphs import random_network
from support.sample_models import classifier, control_flow

# CI takes the first seed. `make fuzz` takes many more.
SEEDS = range(*map(int, os.environ.get("FUZZ_SEEDS", "0:1").split(":")))

ANY_TYPE = [
    *(moves.concatenation, moves.pack, moves.unpack, moves.split, moves.split_unevenly, moves.plain_slice),
    *(moves.strided_slice, moves.slice_with_ellipsis, moves.transpose, moves.reverse, moves.broadcast),
    *(moves.tile, moves.blocks, moves.fill, moves.pad, moves.mirror_pad, moves.batches),
    *map(indexed.resize, ("RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR")),
    *map(reductions.pool, ("AVERAGE_POOL_2D", "MAX_POOL_2D")),
    *map(reductions.reduction, ("MEAN", "SUM", "REDUCE_MAX")),
    *(reductions.arg_extreme, reductions.cumulative_sum),
    *[weighted.any_layer] * 4,
    *(products.any_lstm, products.any_svdf, products.any_transpose_conv, products.any_batch_matmul),
    lambda net, pick, dtype: random_network(net, pick),
]
INDEXED = [indexed.gather, indexed.gather_nd, indexed.embedding, indexed.update_slice]
INDEXED += [indexed.slice_from_data, indexed.strided_slice_from_data]


def sound_models(seed):
    seeds = count(1000 * seed)

    def built(make, *rest):
        net = Builder(next(seeds))

        def pick(*choices):
            return choices[net.rng.integers(len(choices))]

        outputs = make(net, pick, pick("int8", "float32"), *rest)
        return net.build(*(outputs if isinstance(outputs, tuple | list) else [outputs]))

    def indices(net, pick, dtype, make):
        def given(values, dtype="int32"):
            return net.input(np.shape(values), dtype) if pick(True, False) else net.constant(values, dtype)

        return make(net, pick, dtype, given)

    yield from map(built, ANY_TYPE)
    yield from (built(indices, make) for make in INDEXED)
    yield from map(custom.sample, (*custom.SAMPLES, "regular", "fast"))
    yield from (classifier(dtype, seed)[1] for dtype in ("int8", "int16", "float32"))
    yield from (control_flow(seed)[1], decode.compressed_dense())
    for kind in f"{coverage.UNARY} {coverage.BINARY} GELU POW".split():
        types = OPERATOR_TYPES[kind].replace("any", "int8").split()
        yield coverage.one_operator(kind, *[types[next(seeds) % len(types)]] * 2)[1]
    for kind, *types in (
        ("LESS", "int8", "bool"),
        ("QUANTIZE", "float32", "int8"),
        ("CAST", "int16", "float32"),
    ):
        yield coverage.one_operator(kind, *types)[1]
