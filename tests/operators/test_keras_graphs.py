"""The graphs that TensorFlow's converter makes of Keras layers, as `make conversions` found them."""

import math

import numpy as np
import pytest

from arenite_host import Options, compile_model, verify
from arenite_host.errors import ModelError
from arenite_host.reference import LITERT
from arenite_host.reference_parts import MIXED
from support.builder import Builder
from support.elements import case_on, rescaled, samples
from support.graphs import counter_loop
from support.matching import TARGETS, Case, assert_matches, run_builds
from support.variants import some_shape, source, variants

on_every_target = pytest.mark.parametrize("target", TARGETS)


def left_open(tensor, *axes):
    tensor.dynamic_axes = axes
    return tensor


def dense_over_time(length=16, open_axes=(0,)):
    """The converter flattens the steps by their computed shape, and writes 1 for each length that it gets so."""
    net = Builder()
    x = net.input((1, length, 8), name="serving_default_audio:0", dynamic_axes=open_axes)
    steps = net.op("SLICE", [net.op("SHAPE", [x], (3,), "int32", out_type="int32"), [0], [2]], (2,))
    count = net.op("REDUCE_PROD", [steps, [0]], ())
    flat = net.op("RESHAPE", [x, net.op("PACK", [count, 8], (2,), values_count=2)], (1, 1))
    y = left_open(net.dense(left_open(flat, 0, 1), 6, depth=8), 0)
    y.shape = (1, 6)
    back = net.op("RESHAPE", [y, net.op("CONCATENATION", [steps, [6]], (3,))], (1, length, 6))
    return net.build(left_open(back, *open_axes))


def test_an_open_batch_leaves_inner_shapes_to_work_out():
    build = compile_model(dense_over_time(), "unix")
    assert [x.shape for x in build.model.main.operators[5].outputs] == [(16, 6)]
    assert verify(build).ok


@pytest.mark.parametrize("name", ["audio", "serving_default_audio:0", "0"])
def test_an_open_length_is_fixed_by_the_option(name):
    build = compile_model(dense_over_time(1, (0, 1)), "unix", options=Options(shapes=((name, (2, 49, 8)),)))
    assert [x.shape for x in (*build.model.main.inputs, *build.model.main.outputs)] == [
        (2, 49, 8),
        (2, 49, 6),
    ]
    verdict = verify(build)
    assert verdict.ok and verdict.tolerance == 0


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ((), "'audio' has the shape N,N,8.*--shape audio=1,N,8"),
        ((("video", (1, 4, 8)),), "no input 'video'.*'audio'"),
        ((("audio", (1, 4, 9)),), "not 1,4,9. --shape can only set"),
        ((("audio", (4, 8)),), "not 4,8"),
        ((("audio", (1, 1 << 30, 8)),), "the limit is"),
    ],
)
def test_a_missing_or_wrong_shape_is_refused(shapes, message):
    with pytest.raises(ModelError, match=message):
        compile_model(dense_over_time(1, (0, 1)), "unix", options=Options(shapes=shapes))


def test_a_shape_that_the_layers_cannot_take_is_refused():
    net = Builder()
    data = net.build(net.reshape(net.input((1, 6), dynamic_axes=(1,)), (2, 3)))
    with pytest.raises(ModelError, match="does not run with those shapes"):
        compile_model(data, "unix", options=Options(shapes=(("0", (1, 7)),)))


def sequence_loop(skip=1):
    """A recurrent layer with return_sequences=True. Only a `skip` of 1 is a list's update."""

    def turn(net, i, items, state, x):
        state = net.op("TANH", [net.add(net.dense(net.op("GATHER", [x, i], (1, 4)), 6), net.dense(state, 6))])
        after = net.op("ADD", [i, skip])
        ends = [
            net.op("CONCATENATION", [net.reshape(n, (1,)), [k, k]], (3,)) for n, k in ((i, -1), (after, 0))
        ]
        head = left_open(net.op("SLICE", [items, [0] * 3, ends[0]], (1, 1, 1)), 0, 1, 2)
        tail = left_open(net.op("SLICE", [items, ends[1], [-1] * 3], (1, 1, 6)), 0)
        items = net.op("CONCATENATION", [head, net.reshape(state, (1, 1, 6)), tail], items.shape)
        return net.op("ADD", [i, 1]), items, state, x

    net = Builder()
    start = [0, np.zeros((40, 1, 6), "f4"), np.zeros((1, 6), "f4")]
    state = [*map(net.constant, start), net.input((40, 1, 4), "float32")]
    return net.build(net.while_(state, lambda net, i, *_: net.op("LESS", [i, 40], dtype="bool"), turn)[1])


@on_every_target
def test_a_loop_that_collects_its_outputs(target):
    (build,) = assert_matches(target, Case(sequence_loop(), reference=LITERT, tolerance=1e-4))
    assert build.arena_bytes < 4 * 40 * (6 + 4) + 256  # one copy of each sequence


def test_other_slices_of_changing_size_are_refused():
    with pytest.raises(ModelError, match=r"\(SLICE\) gives a shape that depends on data"):
        compile_model(sequence_loop(skip=2), "unix")


def test_a_loop_over_an_open_length():
    def turn(net, i, total, x):
        return net.op("ADD", [i, 1]), net.add(total, net.op("GATHER", [left_open(x, 0), i], (4,))), x

    def goes_on(net, i, total, x):
        left_open(x, 0)
        return net.op("LESS", [i, 9], dtype="bool")

    net = Builder()
    x = net.input((1, 4), "float32", dynamic_axes=(0,))
    _, total, passed = net.while_([net.constant(0), net.constant([0.0] * 4), x], goes_on, turn)
    left_open(passed, 0)
    assert verify(compile_model(net.build(total), "unix", options=Options(shapes=(("0", (9, 4)),)))).ok


def test_a_layer_whose_channels_are_split_into_heads():
    net = Builder()
    weights = net.rng.integers(-99, 99, (16, 12)) * (np.arange(16) % 4 > 0)[:, None]
    x = net.dense(net.dense(net.input((5, 8)), 12), 16, weights=weights)
    assert_matches("unix", net.build(net.dense(net.reshape(x, (5, 2, 8)), 3)))


def unrolled(steps):
    """Each step has the same weights, and scales of its own."""
    net = Builder()
    state, weights = net.input((1, 64)), None
    for _ in range(steps):
        gate = net.dense(state, 64, weights=weights and weights.data, weight_scale=2**-10, bias=None)
        dense = net.graph.operators[-1]
        weights = weights or dense.inputs[1]
        dense.inputs = (state, weights, None)
        state = net.add(state, rescaled(net, "MUL", [gate, net.input((1, 64))], 30))
    return net.build(state)


@on_every_target
def test_the_steps_of_an_unrolled_layer_share_weights_and_code(target):
    short, long = assert_matches(target, unrolled(8), unrolled(16))
    assert len(long.modules.files["m1.mpy"]) < 3 * 64 * 64
    assert len(long.modules.machine_code) <= 1.6 * len(short.modules.machine_code)


def test_tflm_checks_all_that_it_can_of_a_model_that_it_refuses():
    net = Builder()
    y = net.op("MEAN", [net.dense(net.op("GELU", [net.dense(net.input((8, 16)), 32)]), 32), [1]], (8,))
    verdict = verify(compile_model(net.build(y), "unix"))
    assert (verdict.ok, verdict.reference, verdict.tolerance) == (True, MIXED, 0)


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_int4_weights_with_a_scale_for_each_channel(dtype):
    net = Builder()
    x = net.input((1, 4, 4, 3), dtype)
    data = net.build(
        *(layer(x, 3, int4=True, per_channel=True) for layer in (net.conv, net.depthwise, net.dense))
    )
    verdict = verify(compile_model(data, "unix"))
    assert (verdict.ok, verdict.tolerance) == (True, 0)


def test_a_dilated_convolution_pads_with_the_zero_point():
    net = Builder()
    x = net.input((1, 8, 8, 4), zero_point=-20)
    y = net.conv(net.op("SPACE_TO_BATCH_ND", [x, [2, 2], [[2, 2]] * 2], (4, 6, 6, 4)), 8, padding="VALID")
    build = compile_model(
        net.build(net.op("BATCH_TO_SPACE_ND", [y, [2, 2], [[0, 0]] * 2], (1, 8, 8, 8))), "unix"
    )
    assert {layer.operator.kind for layer in build.plan.pieces.program.layers} == {"CONV_2D"}
    assert verify(build).ok


def test_weights_of_several_megabytes():
    net = Builder()
    assert_matches("unix", net.build(net.dense(net.input((1, 1024), "float32"), 600)))


@on_every_target
def test_int16_functions(target):
    positive = [np.abs(samples("int16", np.random.default_rng(0)).clip(-32767))]
    roots = [case_on(positive, lambda net, x: [rescaled(net, "RSQRT", [x], 8)], seed) for seed in range(3)]
    assert_matches(target, *roots)

    # TFLM has none of these, and LiteRT only interpolates in a table.
    exact = {"EXP": np.exp, "LOG": np.log, "SQRT": np.sqrt, "SIN": np.sin, "COS": np.cos}
    exact["HARD_SWISH"] = lambda x: x * np.clip(x + 3, 0, 6) / 6
    exact["GELU"] = lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2
    net, x = Builder(), positive[0].clip(1)
    given = net.input(x.shape, "int16", 2**-13)
    data = net.build(*(net.op(kind, [given], scale=2**-11) for kind in exact))
    ((found,),) = run_builds([compile_model(data, target, "m")], [[[x]]])
    for own, function in zip(found, exact.values(), strict=True):
        np.testing.assert_allclose(own, (function(x / 2**13) * 2**11).clip(-32768, 32767), atol=0.51)


@on_every_target
def test_quantize_to_the_scales_of_a_mask_and_of_nothing(target):
    """Layer normalisation leaves a tensor that is always nearly 0, and attention one near the lowest float."""
    cases = []
    for scale in 2.0**-35, 2.0**40:
        net = Builder()
        data = net.build(net.op("QUANTIZE", [net.input((99,), "float32")], dtype="int16", scale=scale))
        cases.append(Case(data, [[np.float32(net.rng.uniform(-40000, 40000, 99) * scale)]]))
    assert_matches(target, *cases)


def test_a_scale_too_large_for_tflm_saturates():
    net = Builder()
    data = net.build(net.op("QUANTIZE", [net.input((4,), "int16", 0.5)], scale=1e-11))
    ((found,),) = run_builds([compile_model(data, "unix")], [[[np.int16([-32768, -1, 0, 1])]]])
    assert found[0].tolist() == [-32768, -32768, 0, 32767]


def test_int16_values_of_two_scales_are_compared():
    net = Builder()
    data = net.build(
        net.op("GREATER", [net.input((99,), "int16", scale) for scale in (3e-4, 2e-4)], dtype="bool")
    )
    ((a, b),) = given = net.noise()
    ((found,),) = run_builds([compile_model(data, "unix")], [given])
    assert found[0].tolist() == (3.0 * a > 2.0 * b).tolist()


def test_a_mean_over_a_scalar_axis():
    net = Builder()
    assert_matches(
        "unix", net.build(net.dense(net.op("MEAN", [net.dense(net.input((6, 8)), 8), 0], (8,)), 3))
    )


def one_hot(net, pick, dtype):
    indices = net.op(
        "CAST", [net.input(some_shape(pick, (1, 2, 3))[:3], "int8")], dtype=pick("int32", "int64")
    )
    axis, classes = pick(-1, 0, 1), pick(1, 60)
    shape = np.insert(indices.shape, axis % (len(indices.shape) + 1), classes)
    values = (net.constant(n, dtype) for n in (5, 1))
    return net.op("ONE_HOT", [indices, classes, *values], shape, dtype, axis=axis)


def top_k(net, pick, dtype):
    x = source(net, pick, some_shape(pick, lengths=(1, 3, 40))[-3:], dtype)
    shape = (*x.shape[:-1], pick(1, min(3, x.shape[-1]), x.shape[-1]))
    return net.emit("TOPK_V2", [x, shape[-1]], [net.like(x, shape), net.tensor(shape, "int32")])


def conv_3d(net, pick, dtype):
    x = net.input((pick(1, 2), pick(5, 6), 5, 7, pick(1, 3)), dtype)
    kernel, padding, lengths, options = [pick(1, 2, 3) for _ in "dhw"], pick("SAME", "VALID"), [], {}
    for name, taps, length in zip("dhw", kernel, x.shape[1:], strict=False):
        stride, dilation = pick((1, 1), (2, 1), (1, 2))
        options |= {f"stride_{name}": stride, f"dilation_{name}_factor": dilation}
        lengths.append(-(-(length - (taps - 1) * dilation * (padding == "VALID")) // stride))
    weights, bias = (np.float32(net.rng.normal(0, 0.3, shape)) for shape in ((*kernel, x.shape[4], 4), 4))
    options |= {"padding": padding, "fused_activation_function": pick("NONE", "RELU")}
    return net.op("CONV_3D", [x, weights, pick(bias, None)], (x.shape[0], *lengths, 4), **options)


def long_arithmetic(net, pick, dtype):
    """PyTorch's indices are int64."""
    a, b = (net.op("CAST", [net.input((3, n), "int32")], dtype=dtype) for n in (5, pick(1, 5)))
    return tuple(net.op(kind, [a, b]) for kind in ("ADD", "SUB", "MUL"))


@on_every_target
def test_operators_beyond_tflm(target):
    assert_matches(
        target,
        variants(one_hot, "float32 int32 int8", 2, LITERT),
        variants(top_k, "float32 int8 uint8 int16 int32 int64", 1, LITERT),
        variants(conv_3d, "float32", 6, LITERT),
        variants(long_arithmetic, "int64", 2, LITERT),
    )


def test_all_causes_are_named_at_once():
    net = Builder()
    x = net.input((1, 4), "float32")
    for kind in "FlexTensorListReserve", "FlexErf", "FlexErf", "ethos-u", "MyOwn", "WHERE", "RANDOM_UNIFORM":
        x = net.op(kind, [x])
    (x,) = counter_loop(net, 2, [x], lambda net, x: [net.op("FlexSvd", [x])])
    with pytest.raises(ModelError) as refusal:
        compile_model(net.build(net.op("FLOOR", [net.op("CAST", [x], dtype="int32")])), "unix")
    remedies = [
        "(FlexTensorListReserve) needs full TensorFlow, since a recurrent layer's batch is left open. Give",
        "(FlexErf, and 1 more) needs full TensorFlow. Convert with supported_ops",
        "before Vela",
        "allow_custom_ops",
        "(WHERE) gives a shape that depends on data",
        "training=False",
        "of subgraph 2 (FlexSvd)",
        "(FLOOR) does not run on the types int32 int32. Convert",
    ]
    lines = str(refusal.value).splitlines()
    assert [remedy in line for remedy, line in zip(remedies, lines, strict=True)] == [True] * len(remedies)


def test_shape_arithmetic_is_worked_out_on_the_host():
    net = Builder()
    x = net.input((1, 3, 5), "float32")
    shape = net.op("SHAPE", [x], (3,), "int32", out_type="int32")
    wider = net.op("BROADCAST_ARGS", [shape, [4, 1, 1]])
    positions = net.op("RANGE", [net.op("RANK", [x], (), "int32"), 13, 2], (5,))
    y = net.op(
        "ADD", [net.op("BROADCAST_TO", [x, wider], (4, 3, 5)), net.op("CAST", [positions], dtype="float32")]
    )
    y = net.op("SQUEEZE", [net.op("EXPAND_DIMS", [y, 1], (4, 1, 3, 5))], y.shape)
    build = compile_model(net.build(y), "unix")
    assert verify(build).ok
    assert {layer.operator.kind for layer in build.plan.pieces.program.layers} == {"BROADCAST_TO", "ADD"}


def test_float16_weights():
    net = Builder()
    halves = net.constant(net.rng.normal(0, 1, (9, 20)), "float16")
    weights = net.op("DEQUANTIZE", [halves], dtype="float32")
    y = net.op("FULLY_CONNECTED", [net.input((1, 20), "float32"), weights, None], (1, 9))
    (build,) = assert_matches("unix", Case(net.build(y), reference=LITERT))
    assert build.arena_bytes < weights.nbytes
