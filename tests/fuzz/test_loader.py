"""Whatever is wrong with a weights file, a saved state or a pair of modules, the board says so and runs nothing."""

import pytest

from arenite_host import Options, Weights, compile_model
from fuzz.corpus import SEEDS
from support.builder import Builder
from support.matching import device_with

pytestmark = pytest.mark.parametrize("seed", SEEDS)

TOOLS = """
import arenite, random
random.seed({seed})

def damaged(data):
    at, kind = random.randrange(len(data)), random.randrange(5)
    junk = bytes(random.getrandbits(8) for _ in range(random.randint(1, 8)))
    flipped = data[:at] + bytes([data[at] ^ 1 << random.randrange(8)]) + data[at + 1 :]
    overwritten = (data[:at] + junk + data[at + len(junk) :])[: len(data)]
    mutant = (data[:at], data + junk, flipped, overwritten, data[at:] + data[:at])[kind]
    return damaged(data) if mutant == data else mutant

def is_refused(function, *arguments):
    try:
        function(*arguments)
    except arenite.ModelError:
        return True
    return False

def run(net):
    net.input(0).data[:] = bytes(range(len(net.input(0).data)))
    net.invoke()
    return bytes(net.output(0).data)
"""


def stateful(seed):
    net = Builder(seed)
    x, handle = net.dense(net.input((1, 24)), 20), net.handle("sum")
    total = net.add(net.read(handle, x), x, scale=x.scale, zero_point=x.zero_point)
    net.assign(handle, total)
    return net.build(total)


def printed(builds, seed, script):
    with device_with(*builds) as device:
        return device.execute(TOOLS.format(seed=seed) + script).split()


@pytest.mark.parametrize("weights", [Weights.FILE, Weights.STREAM])
def test_damaged_weights(seed, weights):
    build = compile_model(stateful(seed), "unix", "m", Options(weights=weights, window_bytes=256))
    script = """
import m
path, expected = m.__file__.replace(".mpy", ".bin"), run(arenite.Interpreter(m))
with open(path, "rb") as file:
    sound = file.read()
arena = arenite.Arena(m.ARENA_BYTES)

def loading(data):
    with open(path, "wb") as file:
        file.write(data)
    return arenite.Interpreter(m, arena)

print(sum(is_refused(loading, damaged(sound)) for _ in range(300)), run(loading(sound)) == expected)
"""
    assert printed([build], seed, script) == ["300", "True"]


def test_damaged_states(seed):
    builds = [compile_model(stateful(seed + i), "unix", f"m{i}") for i in range(2)]
    script = """
import m0, m1
net, other = arenite.Interpreter(m0), arenite.Interpreter(m1)
run(net), run(other)
saved = net.save_state()
expected = run(net)
net.restore_state(saved)
states = [other.save_state()] + [damaged(saved) for _ in range(999)]
print(sum(is_refused(net.restore_state, state) for state in states), run(net) == expected)
"""
    assert printed(builds, seed, script) == ["1000", "True"]


def test_modules_of_different_builds(seed):
    """Models with the same shapes, and one model with several plans. Each module meets each one's code."""
    plans = Options(), Options(weights=Weights.FILE), Options(weights=Weights.STREAM), Options(feed_rows=True)
    sources = [(stateful(seed), options) for options in plans] + [(stateful(seed + 1), plans[0])]
    builds = [compile_model(data, "unix", f"m{i}", options) for i, (data, options) in enumerate(sources)]
    builds.append(compile_model(stateful(seed), "portable", "m5"))
    script = """
models = [__import__(f"m{i}") for i in range(6)]
codes = [model.code for model in models]
for model in models:
    for model.code in codes:
        print(int(is_refused(arenite.Interpreter, model)))
"""
    assert printed(builds, seed, script) == [str(int(i != j)) for i in range(6) for j in range(6)]
