"""MicroPython's unix port on x86-64."""

from arenite_host.codegen.machine import Processor

from .target import Target
from .x86_sse import PRIMITIVES, SseTiling

_X86_64 = Processor(
    "x86_64-unknown-linux-gnu", "x86-64", word_bits=64, reads_unaligned=True, primitives=PRIMITIVES
)

TARGETS = (Target("unix", _X86_64, "x64", SseTiling(slide_pixels=3, slide_channels=4)),)
