"""Stands in for MicroPython's module of this name when its mpy-tool.py freezes, by way of PYTHONPATH.

MicroPython's `compute_hash` lets its number grow with every byte, so it takes quadratic time, and seconds on
a model's weights. This one gives the same hash in linear time.
"""

import runpy
import sys


def _linear_hash(data: bytes, hash_bytes: int) -> int:
    mask = 256 ** (hash_bytes or 2) - 1
    value = 5381 & mask
    for byte in data:
        value = (value * 33 ^ byte) & mask
    return value or 1


globals().update(runpy.run_path(f"{sys.path[0]}/../py/makeqstrdata.py", run_name=__name__))
compute_hash = _linear_hash
