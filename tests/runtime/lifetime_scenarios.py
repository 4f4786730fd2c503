"""What a lifetime arena must do, in Python that MicroPython runs too.

The offsets and outcomes of the first scenarios are those of TensorFlow Lite's SimpleMemoryArena.
"""

import gc

from arenite import Arena, ArenaFullError
from arenite.lifetime import LifetimeArena, addressof

SCENARIOS = {}


def scenario(function):
    SCENARIOS[function.__name__] = lambda: function(LifetimeArena(64))
    return function


def plan(arena, *requests):
    """Allocate each (size, first, last)."""
    return [arena.allocate(32, *request) for request in requests]


def offsets(allocations):
    return [allocation.offset for allocation in allocations]


def distances(arena, allocations):
    addresses = [addressof(arena.resolve(allocation)) for allocation in allocations]
    return [address - addresses[0] for address in addresses]


def raises(error, function, *args):
    try:
        function(*args)
    except error:
        return True
    return False


PAIR = (2047, 0, 2), (2047, 1, 2)
STAIRS = (2047, 0, 2), (2047, 1, 2), (2047, 2, 3)


@scenario
def dead_buffers_are_reused(arena):
    made = plan(arena, (2047, 1, 3), (2047, 2, 5), (2047, 3, 6), (2047, 5, 6), (1023, 4, 6), (1023, 6, 6))
    assert offsets(made) == [0, 2048, 4096, 0, 6144, 2048]
    assert arena.required_size == 6144 + 1023


@scenario
def an_empty_allocation_resolves_to_no_bytes(arena):
    empty = arena.allocate(32, 0, 1, 2)
    assert (empty.offset, empty.size) == (0, 0)
    assert arena.commit()
    assert len(arena.resolve(empty)) == 0


@scenario
def an_empty_allocation_moves_no_other(arena):
    assert offsets(plan(arena, (2047, 0, 4), (0, 1, 2), (1023, 1, 2), (2047, 3, 4))) == [0, 0, 2048, 2048]


@scenario
def a_cleared_plan_keeps_its_buffer_until_it_is_outgrown(arena):
    for size, moves in ((2047, True), (1023, False), (4095, True)):
        made = plan(arena, (size, 0, 2), (size, 1, 2), (size, 1, 2))
        assert arena.commit() is moves
        assert offsets(made) == [0, size + 1, 2 * (size + 1)]
        arena.clear_plan()


@scenario
def purged_allocations_are_not_avoided(arena):
    stairs = plan(arena, *STAIRS)
    assert arena.commit()
    assert distances(arena, stairs) == [0, 2048, 4096]
    arena.purge_before(4)
    for request in ((13, 4, 5), (2047, 0, 2)):
        allocation = arena.allocate(32, *request)
        arena.commit()
        assert distances(arena, [stairs[0], allocation]) == [0, 0]
        assert allocation.offset == 0


@scenario
def a_committed_plan_can_grow_and_be_reset(arena):
    made = plan(arena, *STAIRS)
    assert arena.commit()
    assert distances(arena, made) == [0, 2048, 4096]
    made += plan(arena, (13, 0, 3))
    assert arena.commit()
    assert distances(arena, made) == [0, 2048, 4096, 6144]
    arena.reset()
    again = arena.allocate(32, 13, 0, 2)
    assert not arena.commit()
    assert (again.offset, len(arena.resolve(again))) == (0, 13)


@scenario
def a_released_buffer_comes_back_with_the_next_commit(arena):
    pair = plan(arena, *PAIR)
    for _ in range(2):
        arena.release_buffer()
        assert arena.buffer_size == 0
        assert raises(RuntimeError, arena.resolve, pair[0])
        assert arena.commit()
        assert [len(arena.resolve(allocation)) for allocation in pair] == [2047, 2047]


@scenario
def clearing_and_releasing_in_either_order_needs_a_new_plan(arena):
    for steps in ((arena.release_buffer, arena.clear_plan), (arena.clear_plan, arena.release_buffer)):
        arena.clear_plan()
        arena.release_buffer()
        old = plan(arena, *PAIR)
        assert arena.commit()
        for step in steps:
            step()
        assert arena.commit()
        assert raises(ValueError, arena.resolve, old[0])
        new = plan(arena, *PAIR)
        assert arena.commit()
        assert len(arena.resolve(new[1])) == 2047


@scenario
def the_tightest_gap_is_chosen(arena):
    plan(arena, (128, 0, 0), (32, 0, 1), (64, 0, 0), (32, 0, 1))  # Node 1 has gaps at 0 and at 160.
    assert offsets(plan(arena, (64, 1, 1), (64, 1, 1), (65, 1, 1))) == [160, 0, 256]


@scenario
def purges_keep_what_is_live_at_their_node(arena):
    plan(arena, (32, 0, 1), (32, 1, 2), (32, 2, 3), (32, 3, 4))
    assert arena.required_size == 64
    arena.purge_before(2)
    arena.purge_after(2)
    assert offsets(plan(arena, (32, 0, 0), (32, 4, 4), (32, 4, 4), (32, 2, 2))) == [0, 0, 32, 64]


@scenario
def the_active_set_can_be_recomputed(arena):
    stairs = plan(arena, *STAIRS)
    arena.reset()
    arena.recompute_active(stairs, 3)
    assert offsets(plan(arena, (4096, 0, 3), (1, 0, 3))) == [0, 6144]


@scenario
def a_move_keeps_the_contents_and_the_alignment(arena):
    word = arena.allocate(64, 5, 0, 9)
    arena.commit()
    arena.resolve(word)[:] = b"hello"
    for size in range(1, 200, 23):
        arena.allocate(1, size, 0, 9)
        assert arena.commit()
        gc.collect()
        assert bytes(arena.resolve(word)) == b"hello"
        assert addressof(arena.resolve(word)) % 64 == 0


@scenario
def only_committed_allocations_of_this_plan_resolve(arena):
    first = arena.allocate(32, 64, 0, 1)
    assert raises(RuntimeError, arena.resolve, first)
    arena.commit()
    assert raises(RuntimeError, arena.resolve, arena.allocate(32, 64, 0, 1))
    assert raises(ValueError, arena.resolve, LifetimeArena().allocate(4, 4, 0, 0))
    arena.clear_plan()
    second = arena.allocate(32, 64, 0, 1)
    assert raises(RuntimeError, arena.resolve, second)
    arena.commit()
    assert raises(ValueError, arena.resolve, first)


@scenario
def impossible_requests_are_refused(arena):
    for request in ((128, 8, 0, 0), (0, 8, 0, 0), (24, 8, 0, 0), (4, -1, 0, 0), (4, 8, 1, 0)):
        assert raises(ValueError, arena.allocate, *request)
    assert raises(ValueError, LifetimeArena, 0)
    assert arena.required_size == 0


@scenario
def the_dump_shows_use_and_live_buffers(arena):
    arena.allocate(32, 96, 0, 1, "frame")
    arena.allocate(32, 32, 1, 2, "crop")
    assert arena.dump([1, 2]).split("\n") == [
        "stages: 128 bytes required, 0 held",
        "node 1: 128 bytes live (100%)",
        "  frame[0:96]",
        "  crop[96:128]",
        "node 2: 32 bytes live (25%)",
        "  crop[96:128]",
    ]


@scenario
def stages_lie_over_a_shared_head_which_grows_in_place(_):
    shared = Arena(1024)
    head = shared.reserve_head(100, "model")
    stages = LifetimeArena(16, arena=shared)
    frame = stages.allocate(16, 64, 0, 1)
    assert stages.commit()
    stages.resolve(frame)[:5] = b"frame"
    assert (bytes(head[:5]), shared.head_bytes) == (b"frame", 100)
    stages.allocate(16, 200, 1, 2)
    assert not stages.commit()
    assert bytes(stages.resolve(frame)[:5]) == b"frame"
    assert shared.usage()["owners"]["stages"]["head"] == shared.head_bytes == 264


@scenario
def a_full_shared_arena_refuses_the_commit_and_stays_usable(_):
    shared = Arena(1024)
    shared.allocate_persistent(512, "model")
    stages = LifetimeArena(64, arena=shared)
    large = stages.allocate(64, 600, 0, 0)
    assert raises(ArenaFullError, stages.commit)
    assert raises(RuntimeError, stages.resolve, large)
    stages.clear_plan()
    small = stages.allocate(64, 400, 0, 0)
    assert stages.commit()
    assert addressof(stages.resolve(small)) % 64 == 0
