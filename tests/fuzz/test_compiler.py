"""A damaged model is refused with a cause, or compiles to something that stays inside its arena."""

from contextlib import suppress

import numpy as np
import pytest

from arenite_host import AreniteError, Options, Weights, compile_model
from arenite_host.model.reader import read_model
from arenite_host.planning import plan_model
from arenite_host.shapes import fix_shapes
from arenite_host.simplify import simplify
from arenite_host.targets import TARGET_NAMES, find_target
from fuzz.corpus import SEEDS, sound_models
from fuzz.mutants import DAMAGES, pick
from support.builder import Builder
from support.matching import device_with

pytestmark = pytest.mark.filterwarnings("error")

OPTIONS = [*[Options()] * 4, Options(rows=False), Options(ram=4000), Options(int8_edges=True)]
OPTIONS += [Options(weights=Weights.STREAM, window_bytes=256), Options(feed_rows=True)]

GUARDED_RUN = """
import arenite, gc, random, sys
GUARD = b"\\xc3" * 4096
random.seed(0)
for name in {names}:
    print(name)
    model = __import__(name)
    size = model.ARENA_BYTES
    arena = arenite.Arena(size)
    whole = bytearray(GUARD + bytes(size) + GUARD)
    arena.memory = memoryview(whole)[len(GUARD) : len(GUARD) + size]
    net = arenite.Interpreter(model, arena)

    def fill(data):
        data[:] = (bytes(random.getrandbits(8) for _ in range(251)) * (len(data) // 251 + 1))[: len(data)]

    for _ in range(2):
        for i in range(bool(model.ROW_BYTES), model.INPUTS):
            fill(net.input(i).data)
        try:
            net.feed(fill) if model.ROW_BYTES else net.invoke()
        except arenite.DataError:
            net.reset()
    assert whole[: len(GUARD)] == GUARD and whole[-len(GUARD) :] == GUARD, "it wrote outside its arena"
    del sys.modules[name], sys.modules[name + "_code"]
    model = net = arena = whole = None
    gc.collect()
"""


def mutants(seed, count):
    for number, data in enumerate(sound_models(seed)):
        rng = np.random.default_rng([seed, number, count])
        for turn in range(count):
            yield f"m{number}_{turn}", pick(rng, DAMAGES)(data, rng), rng


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mutant_is_refused_or_planned(seed):
    """Without code, which takes most of the time, many more can be tried."""
    outcomes = []
    for name, data, rng in mutants(seed, 10):
        options, target = pick(rng, OPTIONS), find_target(pick(rng, TARGET_NAMES))
        try:
            plan_model(simplify(fix_shapes(read_model(data, name)), options), target, options)
        except AreniteError as refusal:
            assert str(refusal).endswith(".") and ". " in str(refusal), "it needs a cause and a remedy"
            outcomes.append(False)
        else:
            outcomes.append(True)
    assert 0.1 < np.mean(outcomes) < 0.9


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mutant_that_compiles_stays_inside_its_arena(seed):
    builds = []
    for name, data, rng in mutants(seed, 3):
        with suppress(AreniteError):
            builds.append(compile_model(data, "unix", name, pick(rng, OPTIONS)))
    # A damaged loop may well be endless.
    builds = [b for b in builds if len(b.model.subgraphs) == 1 and b.arena_bytes < 1 << 20]
    assert len(builds) > 30
    with device_with(*builds, heap_bytes=64 << 20) as device:
        printed = device.execute(GUARDED_RUN.format(names=[build.name for build in builds]), timeout=600)
    assert printed.split() == [build.name for build in builds]


def test_a_huge_computed_shape_is_not_allocated():
    """LiteRT runs a model that has open lengths, to find its shapes."""
    net = Builder()
    filled = net.op("FILL", [np.int32([1 << 15] * 2), net.input((), "float32")], (1, 1), "float32")
    filled.dynamic_axes = (0, 1)
    with pytest.raises(AreniteError, match="FILL"):
        compile_model(net.build(filled), "unix")


def many_rows(net):
    return net.max_pool(net.input((300, 4000, 4, 1)), 2, 1)


def many_steps(net):
    return net.op("BATCH_MATMUL", [net.input((1 << 20, 2, 2), "float32")] * 2)


def tall_windows(net):
    return net.max_pool(net.input((1, 30000, 2, 1)), (30000, 1), 1, "SAME")


def many_readers_of_many_rows(net):
    x = net.max_pool(net.input((1, 3000, 2, 4)), 2, 1, "SAME")
    return [net.op("ARG_MAX", [x, 1], (1, 2, 4), "int32") for _ in range(800)]


def many_channels(net):
    return net.dense(net.input((1, 1)), 70000)


@pytest.mark.parametrize(
    "make", [many_channels, many_rows, many_steps, tall_windows, many_readers_of_many_rows]
)
def test_a_small_file_that_asks_for_endless_work_is_refused(make):
    net = Builder()
    outputs = make(net)
    with pytest.raises(AreniteError, match="the limit"):
        compile_model(net.build(*(outputs if isinstance(outputs, list) else [outputs])), "unix")
