"""Espressif's Xtensa chips. Each has the instructions that ESP-IDF's core-isa.h gives it."""

from collections.abc import Callable

from llvmlite import ir

from arenite.kernels import fixed_point
from arenite_host.codegen.operations import WORDS, Intrinsic
from arenite_host.codegen.values import INT32, Value, kind_of
from arenite_host.xtensa.emitter import Emitter
from arenite_host.xtensa.encoding import CORE, FPU, MAC16
from arenite_host.xtensa.markers import transforms
from arenite_host.xtensa.processor import FEATURES, Xtensa

from . import no_fpu, riscv, xtensa_mac16
from .target import Target


@transforms
def _saturate_to_int8(out: Emitter, register: str) -> None:
    out("clamps", out.registers[register], out.registers[register], 7)


@Intrinsic
def clamp(builder: ir.IRBuilder, x: Value, low: Value, high: Value) -> Value:
    if kind_of(x) == INT32 and (low, high) == (-128, 127):
        return _saturate_to_int8.emit(builder, x)
    return WORDS[min](builder, WORDS[max](builder, x, low), high)


_PRIMITIVES: dict[Callable, Callable] = {fixed_point.clamp: clamp, fixed_point.high_word: riscv.high_word}

# The S3 adds only SIMD, which no emulator here runs. Both have LOOP, but it is faulty on the ESP32.
_FULL = Xtensa(
    features=FEATURES + ",+f",
    primitives=_PRIMITIVES | xtensa_mac16.PRIMITIVES,
    instructions=frozenset(CORE | FPU | MAC16),
)
_S2 = Xtensa(features=FEATURES, primitives=_PRIMITIVES | no_fpu.PRIMITIVES, instructions=frozenset(CORE))

TARGETS = (
    Target("esp32", _FULL, "xtensawin", xtensa_mac16.Mac16Tiling(float_tile=(3, 3))),
    Target("esp32s2", _S2, "xtensawin", no_fpu.NoFpuTiling()),
    Target("esp32s3", _FULL, "xtensawin", xtensa_mac16.Mac16Tiling(float_tile=(3, 3))),
)
