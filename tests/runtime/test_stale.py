"""An overwritten input or output gives the right answer or raises."""

import pytest

from arenite_host.compiler import compile_model
from arenite_host.options import Options
from runtime.scripts import GUARDED_OR_NOT, check, convolutional


@pytest.mark.parametrize("target", GUARDED_OR_NOT)
def test_second_invoke_needs_a_new_input(target):
    check(
        """
        net = arenite.Interpreter(cnn)
        held = net.input(0).data
        first = infer(net)
        raises(arenite.StaleError, net.invoke, "input 0")
        held[:100] = pattern(100, 0)
        raises(arenite.StaleError, net.invoke, "input 0")
        assert net.output(0).data == first
        held[:] = pattern(240, 0)
        assert net.output(0).data == first  # a small output lies clear of the input
        net.invoke()
        assert net.output(0).data == first
        """,
        "cnn",
        target=target,
    )


def test_small_input_is_kept():
    check(
        """
        net = arenite.Interpreter(tiny)
        first = infer(net)
        net.invoke()
        assert net.output(0).data == first
        """,
        "tiny",
    )


@pytest.mark.parametrize("target", GUARDED_OR_NOT)
def test_output_that_shares_the_inputs_bytes(target):
    check(
        """
        assert auto.ARENA_BYTES < 300
        net = arenite.Interpreter(auto)
        first = infer(net)
        net.input(0).data[:] = net.output(0).data
        raises(arenite.StaleError, lambda: net.output(0).data, "output 0")
        net.invoke()
        alone = arenite.Interpreter(auto)
        alone.input(0).data[:] = first
        alone.invoke()
        assert net.output(0).data == alone.output(0).data
        """,
        "auto",
        target=target,
    )


def test_what_another_model_overwrote_raises():
    check(
        """
        arena = arenite.Arena(1000 + cnn.ARENA_BYTES)
        a, b = arenite.Interpreter(memo, arena), arenite.Interpreter(cnn, arena)
        infer(a)
        infer(b)
        raises(arenite.StaleError, lambda: a.output(0).data, "memo", "output 0")
        a.input(0).data[:] = pattern(24, 0)
        infer(b)
        raises(arenite.StaleError, a.invoke, "memo", "input 0")
        assert len(infer(a)) == 30
        """,
        "memo",
        "cnn",
    )


@pytest.mark.parametrize("target", [*GUARDED_OR_NOT, "portable"])
def test_sliding_a_window_along_a_used_input_raises(target):
    check(
        """
        net = arenite.Interpreter(cnn)
        for step in (1, 3, 8, 13, 24, 232):
            infer(net)
            data = net.input(0).data
            data[:-step] = bytes(data[step:])
            data[-step:] = pattern(step, 1)
            raises(arenite.StaleError, net.invoke, "input 0")
        """,
        "cnn",
        target=target,
    )


def test_asking_for_a_lost_input_does_not_count_as_filling_it():
    check(
        """
        arena = arenite.Arena(1000 + cnn.ARENA_BYTES)
        a, b = arenite.Interpreter(auto, arena), arenite.Interpreter(cnn, arena)
        raises(arenite.StaleError, b.invoke, "input 0")
        a.input(0).data[:] = pattern(200, 0)
        infer(b)
        len(a.input(0).data)
        raises(arenite.StaleError, a.invoke, "input 0")
        """,
        "auto",
        "cnn",
    )


def test_one_models_output_can_be_anothers_input():
    check(
        """
        alone = arenite.Interpreter(auto)
        alone.input(0).data[:] = infer(alone)
        alone.invoke()
        arena = arenite.Arena(auto.ARENA_BYTES)
        a, b = arenite.Interpreter(auto, arena), arenite.Interpreter(auto, arena)
        infer(a)
        b.input(0).data[:] = a.output(0).data
        b.invoke()
        assert b.output(0).data == alone.output(0).data
        """,
        "auto",
    )


def test_a_write_through_a_view_that_was_kept_spoils_an_output():
    check(
        """
        arena = arenite.Arena(cnn.ARENA_BYTES)
        kept = arena.reserve_head(cnn.HEAD_BYTES, "frame")
        net = arenite.Interpreter(cnn, arena)
        infer(net)
        kept[:] = pattern(len(kept), 1)
        raises(arenite.StaleError, lambda: net.output(0).data, "output 0")
        """,
        "cnn",
    )


@pytest.mark.parametrize("target", GUARDED_OR_NOT)
def test_stage_buffers_over_the_head_are_noticed(target):
    check(
        """
        from arenite.lifetime import LifetimeArena
        arena = arenite.Arena(2 * cnn.ARENA_BYTES)
        net = arenite.Interpreter(cnn, arena)
        first = infer(net)
        stages = LifetimeArena(arena=arena)
        over, above = stages.allocate(4, cnn.HEAD_BYTES, 0, 0), stages.allocate(4, 64, 0, 0)
        stages.commit()
        stages.resolve(above)[:] = pattern(64, 1)
        assert net.output(0).data == first
        for use in (lambda: stages.resolve(over), lambda: arena.reserve_head(cnn.HEAD_BYTES, "frame")):
            assert infer(net) == first
            net.input(0).data[:] = pattern(240, 0)
            use()
            raises(arenite.StaleError, net.invoke, "input 0")
            raises(arenite.StaleError, net.output(0).argmax, "output 0")
        """,
        "cnn",
        target=target,
    )


def test_stages_planned_with_a_model_keep_clear_of_it():
    check(
        """
        from arenite.lifetime import LifetimeArena
        expected = infer(arenite.Interpreter(cnn))
        for alignment in (4, 16, 64):
            arena = arenite.Arena(3 * cnn.ARENA_BYTES)
            net = arenite.Interpreter(cnn, arena)
            stages = LifetimeArena(alignment, arena)
            stages.add_model(net, 1, 2, 3)
            requests = (240, 0, 1), (50, 0, 3), (99, 3, 3), (cnn.HEAD_BYTES, 4, 4)
            source, lasting, late, after = [stages.allocate(4, *request) for request in requests]
            assert after.offset == 0
            raises(ValueError, lambda: stages.add_model(net, 5, 5, 5), "before allocating")
            stages.commit()
            stages.resolve(lasting)[:] = pattern(50, 2)
            stages.resolve(source)[:] = pattern(240, 0)
            data, given = net.input(0).data, stages.resolve(source)
            data[:] = bytes(240)
            data[:] = given
            net.invoke()
            stages.resolve(late)[:] = bytes(99)
            assert (net.output(0).data, stages.resolve(lasting)) == (expected, pattern(50, 2))
        """,
        "cnn",
    )


def test_a_row_reader_that_uses_the_head_stops_the_run():
    check(
        """
        arena = arenite.Arena(1000 + fed.ARENA_BYTES)
        net, small = arenite.Interpreter(fed, arena), arenite.Interpreter(tiny, arena)
        raises(arenite.StaleError, lambda: net.feed(lambda row: infer(small) and None), "middle of its run")
        raises(arenite.StaleError, lambda: net.output(0).data)
        """,
        "tiny",
        more=[compile_model(convolutional(), "unix", "fed", Options(feed_rows=True))],
    )


# Each model has a twin with an arena of its own, which runs only when the model's run ends well.
RANDOM_USE = """
import random
models = [{models}]
size = max(m.HEAD_BYTES for m in models) + sum(m.ARENA_BYTES - m.HEAD_BYTES for m in models)
answered = refused = 0

class User:
    def __init__(self, model, arena):
        self.net, self.twin = arenite.Interpreter(model, arena), arenite.Interpreter(model)
        self.seed = self.result = self.paused = None
        self.fill()
    def give_up(self):
        if self.paused:
            self.twin.reset()
            self.paused = None
    def fill(self):
        self.give_up()
        self.seed = random.getrandbits(8)
        data = self.net.input(0).data
        data[:] = pattern(len(data), self.seed)
    def invoke(self):
        self.give_up()
        self.net.invoke()
        self.result = infer(self.twin, self.seed)
    def start(self):
        self.give_up()
        run = self.net.invoke_in_slices(0)
        next(run)  # takes the step that checks the input
        self.paused = run
    def step(self):
        try:
            for _ in range(random.randint(1, 20) if self.paused else 0):
                next(self.paused)
        except StopIteration:
            self.paused, self.result = None, infer(self.twin, self.seed)
        except arenite.StaleError:
            self.give_up()
            raise
    def cancel(self):
        if self.paused:
            self.paused.close()
            self.give_up()
    def read(self):
        global answered
        if self.result:
            assert self.net.output(0).data == self.result, "garbage"
            answered += 1
    def reset(self):
        self.paused = None
        self.net.reset()
        self.twin.reset()
    def stage(self):
        view = self.net.arena.reserve_head(random.randint(1, self.net.arena.head_bytes), "stage")
        view[:] = pattern(len(view), 7)

actions = [User.fill, User.invoke, User.read] * 3 + {more_actions}
for seed in range({seeds}):
    random.seed(seed)
    arena = arenite.Arena(size)
    users = [User(model, arena) for model in models]
    for turn in range(60):
        user = users[0] if random.getrandbits(1) else random.choice(users)
        try:
            random.choice(actions)(user)
        except arenite.StaleError:
            refused += 1
    for user in users:
        user.fill()
        user.invoke()
        user.read()
assert answered > {seeds} and refused > {seeds}, (answered, refused)
"""

INTERRUPTIONS = "[User.start, User.step, User.step, User.cancel, User.reset, User.stage]"


@pytest.mark.parametrize(
    ("target", "names", "more_actions", "seeds"),
    [
        ("unix", ["memo", "cnn", "auto", "tiny"], INTERRUPTIONS, 150),
        ("unix", ["auto", "other", "memo"], INTERRUPTIONS, 150),
        ("unix", ["cnn", "auto"], "[]", 100),
        ("cortex-m4", ["auto"], "[]", 10),
        ("cortex-m4", ["memo"], INTERRUPTIONS, 20),
    ],
)
def test_random_use_never_gives_garbage(target, names, more_actions, seeds):
    script = RANDOM_USE.format(models=", ".join(names), more_actions=more_actions, seeds=seeds)
    check(script, *names, target=target)
