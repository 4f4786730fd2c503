"""How tightly and how fast buffers are placed, on MiniMalloc's hard problems."""

import time

from arenite_host.memory.check import check_placement
from arenite_host.memory.placement import extent, place
from support.packing_problems import MINIMALLOC_SOLUTION, minimalloc_problem

HARD_EFFORT = 5


def packing(shared):
    yield ["Problem", "Buffers", "Over the known solution", "CPU seconds"]
    for path in sorted((shared / "packing").glob("*.csv")):
        buffers = minimalloc_problem(path)
        started = time.process_time()
        offsets = place(buffers, HARD_EFFORT)
        seconds = time.process_time() - started
        check_placement(buffers, offsets)
        excess = extent(buffers, offsets) / MINIMALLOC_SOLUTION - 1
        yield [path.name.partition(".")[0], len(buffers), f"{excess:+.1%}", f"{seconds:.1f}"]
