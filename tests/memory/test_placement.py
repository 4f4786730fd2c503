from random import Random

import pytest

from arenite_host.memory.check import check_placement
from arenite_host.memory.placement import extent, live_bound, place
from arenite_host.memory.problem import Buffer, Piece
from support.packing_problems import MINIMALLOC_SOLUTION, core_problems, minimalloc_problem, random_buffers


def placed_size(buffers, effort=1):
    offsets = place(buffers, effort)
    size = extent(buffers, offsets)
    check_placement(buffers, offsets, size)
    return size


def test_nothing_needs_no_bytes():
    empty = [Buffer(()), Buffer((Piece(8, 0, 0, 1),))]
    assert place([]) == []
    assert place(empty) == [0, 0]
    assert live_bound(empty) == extent(empty, [0, 0]) == 0


def test_the_live_bound_counts_both_ends_of_a_lifetime():
    buffers = [Buffer((Piece(0, size, step, step + 1),)) for step, size in enumerate((4, 8, 16, 4))]
    assert live_bound(buffers) == placed_size(buffers) == 24


@pytest.mark.parametrize("rows", [4, 1000])
def test_an_output_follows_its_input_down_the_arena(rows):
    # bytes ^  . i i i      Row by row, the output takes the place of the input's dead rows.
    #       |  . i i o
    #       |  . i o o
    #       +----------> steps
    source = Buffer(tuple(Piece(8 * y, 8, 0, y) for y in range(rows)))
    result = Buffer(tuple(Piece(8 * y, 8, y, rows) for y in range(rows)))
    assert placed_size([source, result]) <= 8 * (rows + 1) * 1.02


@pytest.mark.parametrize("seed", range(8))
def test_random_problems_are_placed_safely(seed):
    random = Random(seed)
    for count in (1, 2, 3, 5, 8, 13, 21, 34, 90):
        buffers = random_buffers(random, count)
        assert placed_size(buffers) >= live_bound(buffers)


def test_a_problem_too_large_for_its_work_is_placed_safely():
    buffers = random_buffers(Random(0), 3000)
    assert placed_size(buffers, effort=0) >= live_bound(buffers)


def test_a_problem_always_gets_the_same_answer():
    buffers = random_buffers(Random(0), 60)
    assert place(buffers) == place(buffers)


@pytest.mark.parametrize("name", ["ds-cnn", "resnet", "mobilenet, fed", "grey mobilenet"])
def test_row_plans_come_within_three_percent_of_the_live_bound(name):
    buffers = core_problems()[name]
    assert placed_size(buffers) <= 1.03 * live_bound(buffers)


def test_a_hard_problem_comes_within_ten_percent_of_its_known_solution(shared):
    assert placed_size(minimalloc_problem(shared / "packing" / "C.1048576.csv")) <= 1.1 * MINIMALLOC_SOLUTION
