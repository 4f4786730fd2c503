"""Row plans: the same bytes out in less room, within a budget on request, and checked."""

import re
from dataclasses import replace

import pytest

from arenite_host.compiler import compile_model
from arenite_host.errors import ModelError
from arenite_host.memory.check import PlacementError
from arenite_host.memory.replay import check_plan
from arenite_host.options import Options, Weights
from arenite_host.prepare.steps import reads
from support.builder import Builder
from support.graphs import counter_loop, random_network
from support.matching import TARGETS, Case, assert_matches, seeded_cases


def stack(layers=4, size=24, channels=16):
    net = Builder()
    x = net.input((1, size, size, 3))
    for _ in range(layers):
        x = net.conv(x, channels, activation="RELU")
    return net.build(net.dense(net.average_pool(x, size), 4))


def planned(data, **options):
    return compile_model(data, "portable", options=Options(**options))


@pytest.mark.parametrize("target", TARGETS)
def test_random_graphs(target):
    assert_matches(target, *seeded_cases(random_network, 30 if target == "unix" else 4))


@pytest.mark.parametrize(
    "options",
    [
        Options(rows=False),
        Options(feed_rows=True),
        Options(weights=Weights.FILE),
        Options(weights=Weights.STREAM, window_bytes=200, feed_rows=True),
    ],
    ids=["whole", "fed", "file", "streamed"],
)
def test_random_graphs_under_other_plans(options):
    assert_matches("unix", *seeded_cases(random_network, 8, options=options))


def test_rows_need_a_fraction_of_whole_tensors():
    whole, rows, fed = planned(stack(), rows=False), planned(stack()), planned(stack(), feed_rows=True)
    assert whole.arena_bytes >= 2 * 24 * 24 * 16
    assert fed.arena_bytes < rows.arena_bytes < whole.arena_bytes / 3


def test_nothing_is_computed_twice():
    plan = planned(stack()).plan
    assert sorted(plan.order) == list(range(len(plan.pieces.steps)))


def test_conv1d_streams_along_its_length():
    net = Builder()
    x = net.input((1, 1, 400, 2))
    for _ in range(3):
        x = net.conv(x, 32, (1, 5))
    assert planned(net.build(net.average_pool(x, (1, 400)))).arena_bytes < 400 * 32 / 3


def test_a_roomy_budget_joins_no_layers():
    assert len(planned(stack()).plan.runs) < 4
    assert all(end - first == 1 for first, end in planned(stack(), ram=40_000).plan.runs)


def test_a_refusal_states_a_least_that_works():
    with pytest.raises(ModelError, match=r"peak is at operators .*CONV_2D") as refusal:
        compile_model(stack(), "cortex-m4", options=Options(ram=100))
    least = int(re.search(r"at least ([\d,]+) bytes", str(refusal.value))[1].replace(",", ""))
    (build,) = assert_matches("cortex-m4", Case(stack(), options=Options(ram=least)))
    assert build.arena_bytes == least < compile_model(stack(), "cortex-m4").arena_bytes
    with pytest.raises(ModelError, match=f"at least {least:,} bytes"):
        compile_model(stack(), "cortex-m4", options=Options(ram=least - 1))


def test_branches_are_ordered_for_the_lowest_peak():
    net = Builder()
    x = net.input((1, 16))
    wide = [net.dense(x, 1000) for _ in range(4)]
    (build,) = assert_matches("unix", net.build(*(net.dense(y, 2) for y in wide)))
    assert build.arena_bytes < 1200


def test_reshapes_cost_no_step():
    net = Builder()
    x = net.reshape(net.reshape(net.input((1, 6, 8)), (1, 48)), (4, 12))
    (build,) = assert_matches("unix", net.build(x))
    assert (build.plan.order, build.arena_bytes) == ([], 48)


@pytest.mark.parametrize("seed", range(12))
def test_the_checker_rejects_a_buffer_moved_onto_a_live_one(seed):
    net = Builder(seed)
    plan = planned(net.build(*random_network(net, lambda *all: all[net.rng.integers(len(all))]))).plan
    program = plan.pieces.program
    check_plan(program, plan.steps, plan.offset, plan.head_bytes)
    pairs = [
        (written, read)
        for step in plan.steps
        for written in step.regions
        for read in step.regions
        if written.writes and not read.writes and read.tensor.data is None
    ]
    written, read = pairs[net.rng.integers(len(pairs))]
    offsets, shift = list(plan.piece_offsets), (plan.offset(read) - plan.offset(written)) // 4 * 4
    for piece in plan.pieces.of(written):
        offsets[piece] += shift
    with pytest.raises(PlacementError):
        check_plan(program, plan.steps, replace(plan, piece_offsets=offsets).offset, 2 * plan.head_bytes)


def test_the_checker_rejects_steps_out_of_order():
    plan = planned(stack()).plan
    with pytest.raises(PlacementError, match="does not hold its own bytes"):
        check_plan(plan.pieces.program, plan.steps[::-1], plan.offset, plan.head_bytes)


def test_the_checker_follows_a_loop_round():
    """Bytes that only the next turn reads must survive this one."""
    net = Builder()
    x = net.input((1, 64), "float32")
    _, y = counter_loop(net, 2, [x, x], lambda inner, kept, y: [kept, inner.dense(inner.add(kept, y), 64)])
    plan = planned(net.build(y)).plan
    operators = {
        layer.operator.kind: layer.operator for layer in plan.pieces.program.layers if layer.operator
    }
    kept, dense = operators["WHILE"].inputs[1], operators["FULLY_CONNECTED"]
    offsets = list(plan.piece_offsets)
    for piece in plan.pieces.of(reads(dense.outputs[0])):
        offsets[piece] += plan.offset(reads(kept)) - plan.offset(reads(dense.outputs[0]))
    steps = [replace(step, keeps=()) if step.keeps else step for step in plan.steps]
    with pytest.raises(PlacementError, match=repr(kept.name)):
        check_plan(plan.pieces.program, steps, replace(plan, piece_offsets=offsets).offset, plan.head_bytes)


def test_builds_repeat():
    assert compile_model(stack(), "cortex-m4").files == compile_model(stack(), "cortex-m4").files
