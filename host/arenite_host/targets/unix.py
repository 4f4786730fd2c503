"""MicroPython's unix port on x86-64."""

from arenite_host.codegen.machine import Processor

from .target import Target

TARGETS = (
    Target(
        "unix", Processor("x86_64-unknown-linux-gnu", "x86-64", word_bits=64, reads_unaligned=True), "x64"
    ),
)
