"""How tightly and how fast buffers are placed.

Run from tests/ as `python -m benchmarks.packing`. Set ARENITE_SHARED to include MiniMalloc's problems.
"""

import os
import time
from pathlib import Path

from arenite_host.memory.check import check_placement
from arenite_host.memory.placement import extent, live_bound, place
from support.packing_problems import MINIMALLOC_SOLUTION, core_problems, deep_problems, minimalloc_problem

HARD_EFFORT = 5


def report(name, buffers, yardstick, effort=1):
    started = time.process_time()
    offsets = place(buffers, effort)
    seconds = time.process_time() - started
    check_placement(buffers, offsets)
    size = extent(buffers, offsets)
    print(
        f"| {name} | {len(buffers):,} | {size:,} | {size / yardstick - 1:.1%} | {seconds:.1f} |", flush=True
    )


def heading(problems, yardstick):
    print(f"\n| {problems} | Buffers | Bytes | Over {yardstick} | CPU seconds |\n|---|--:|--:|--:|--:|")


def main():
    heading("Generated row plan", "the live bound")
    for name, buffers in (core_problems() | deep_problems()).items():
        report(name, buffers, live_bound(buffers))
    if shared := os.environ.get("ARENITE_SHARED"):
        heading(f"MiniMalloc, at effort {HARD_EFFORT}", "the known solution")
        for path in sorted(Path(shared, "packing").glob("*.csv")):
            report(path.name, minimalloc_problem(path), MINIMALLOC_SOLUTION, HARD_EFFORT)


if __name__ == "__main__":
    main()
