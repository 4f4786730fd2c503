from itertools import combinations
from random import Random

import pytest

from arenite_host.memory.check import PlacementError, check_placement
from arenite_host.memory.placement import extent, place
from arenite_host.memory.problem import Buffer, Piece
from support.packing_problems import random_buffers


def whole(size, first, last, alignment=1):
    return Buffer((Piece(0, size, first, last),), alignment)


def is_safe(buffers, offsets):
    """The definition, byte by byte and step by step."""
    cells = [
        {
            (offset + piece.start + byte, step)
            for piece in buffer.pieces
            for byte in range(piece.size)
            for step in range(piece.first, piece.last + 1)
        }
        for buffer, offset in zip(buffers, offsets, strict=True)
    ]
    return all(a.isdisjoint(b) for a, b in combinations(cells, 2))


def test_buffers_may_touch_in_bytes_and_in_time():
    check_placement([whole(8, 0, 1), whole(8, 0, 1), whole(16, 2, 3)], [0, 8, 0], 16)


def test_an_empty_buffer_is_in_nobodys_way():
    check_placement([whole(8, 0, 1), whole(0, 0, 1)], [0, 4], 8)


def test_a_dead_row_may_be_reused_while_the_next_lives():
    rows = Buffer((Piece(0, 8, 0, 0), Piece(8, 8, 0, 1)))
    check_placement([rows, whole(8, 1, 1)], [0, 0], 16)


@pytest.mark.parametrize(
    ("buffers", "offsets", "complaint"),
    [
        ([whole(8, 0, 1), whole(8, 1, 2)], [0, 7], "buffers 0 and 1 overlap at step 1, from byte 7"),
        ([whole(8, 0, 1), whole(8, 1, 2)], [7, 0], "overlap"),
        ([whole(16, 0, 9), whole(1, 4, 4)], [0, 5], "overlap"),
        ([whole(8, 0, 0), whole(8, 0, 0)], [0, 0], "overlap"),
        ([Buffer((Piece(0, 8, 0, 1), Piece(4, 8, 1, 2)))], [0], "overlap"),
        ([whole(8, 0, 1, alignment=4)], [2], "not aligned to 4"),
        ([whole(8, 0, 1)], [-4], "negative"),
        ([whole(8, 0, 1)], [9], "ends at 17"),
        ([whole(8, 1, 0)], [0], "impossible"),
        ([whole(8, 0, 1)], [], "1 buffers have 0 offsets"),
    ],
)
def test_rejects(buffers, offsets, complaint):
    with pytest.raises(PlacementError, match=complaint):
        check_placement(buffers, offsets, 16)


def test_a_plan_with_one_buffer_moved_is_rejected_exactly_when_it_is_unsafe():
    random = Random(1)
    verdicts = []
    for _ in range(30):
        buffers = random_buffers(random, 12)
        offsets = place(buffers)
        for index, buffer in enumerate(buffers):
            moved = offsets.copy()
            moved[index] = random.randrange(0, extent(buffers, offsets), buffer.alignment)
            verdicts.append(is_safe(buffers, moved))
            if verdicts[-1]:
                check_placement(buffers, moved)
            else:
                with pytest.raises(PlacementError, match="overlap"):
                    check_placement(buffers, moved)
    assert min(verdicts.count(True), verdicts.count(False)) > 50
