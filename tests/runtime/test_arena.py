"""The arena's sections, and models that share it."""

import pytest

from runtime.scripts import check


@pytest.mark.parametrize("name", ["cnn", "memo"])
def test_exactly_arena_bytes(name):
    check(
        f"""
        size = {name}.ARENA_BYTES
        assert len(arenite.Interpreter({name}).arena.memory) == size
        assert infer(arenite.Interpreter({name}, arenite.Arena(size))) == infer(arenite.Interpreter({name}))
        small = arenite.Arena(size - 1)
        raises(arenite.ArenaFullError, lambda: arenite.Interpreter({name}, small), size, size - 1)
        assert small.free_bytes == size - 1
        """,
        name,
    )


def test_arena_sections():
    check(
        """
        arena = arenite.Arena(100)
        arena.reserve_head(10, "a")[0] = 1
        arena.allocate_persistent(5, "a", 16)[0] = 2
        arena.allocate_temp(8, 16)[0] = 3
        assert (arena.memory[0], arena.memory[80], arena.memory[16], arena.free_bytes) == (1, 2, 3, 56)
        raises(RuntimeError, lambda: arena.reserve_head(12, "b"), "release_temp")
        raises(arenite.ArenaFullError, lambda: arena.allocate_persistent(60, "b"), "60", "56")
        raises(arenite.ArenaFullError, lambda: arena.allocate_temp(57), "57", "56")
        assert arena.usage()["temp"] == 14
        arena.release_temp()
        assert len(arena.reserve_head(80, "b")) == 80
        raises(arenite.ArenaFullError, lambda: arena.reserve_head(81, "b"))
        raises(MemoryError, lambda: arenite.Arena(1 << 29), "no free block", 1 << 29)
        """,
        "cnn",
    )


def test_models_share_a_head_and_keep_their_state():
    check(
        """
        models = memo, cnn, other
        alone = [arenite.Interpreter(model) for model in models]
        tails = sum(model.ARENA_BYTES - model.HEAD_BYTES for model in models)
        arena = arenite.Arena(max(model.HEAD_BYTES for model in models) + tails)
        together = [arenite.Interpreter(model, arena) for model in models]
        for turn, which in enumerate((0, 1, 0, 2, 2, 1, 0, 2)):
            assert infer(together[which], turn) == infer(alone[which], turn)

        usage = arena.usage()
        assert (usage["free"], usage["tail"], usage["head"]) == (0, tails, cnn.HEAD_BYTES)
        assert usage["owners"]["memo"] == {"head": memo.HEAD_BYTES, "tail": tails // 2}
        raises(arenite.ArenaFullError, lambda: arenite.Interpreter(memo, arena), tails // 2, "0 free")
        assert infer(together[0], 9) == infer(alone[0], 9)
        """,
        "memo",
        "cnn",
        "other",
    )
