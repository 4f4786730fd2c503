"""An Xtensa core, as the code generator sees it."""

import re
from dataclasses import dataclass

from llvmlite import binding

from arenite_host.codegen.machine import Processor, target_machine

from .layout import lay_out
from .translate import Signature, translate

# RV32E has twelve registers for Xtensa's fourteen, and these extensions are the nearest to its instructions.
# XTHeadMac saves the register for a product, and XCVmac carries markers.
FEATURES = "+e,+m,+zba,+zbb,+xtheadmac,+xcvmac"


@dataclass(frozen=True)
class Xtensa(Processor):
    triple: str = "riscv32-unknown-elf"
    cpu: str = "generic-rv32"
    abi: str = "ilp32e"
    instructions: frozenset[str] = frozenset()  # that the chip has; any other fails the build

    def legalise(self, module: binding.ModuleRef) -> binding.ModuleRef:
        # The usual convention passes floats in integer registers, so each function has the FPU to itself.
        text = str(module).replace(" fastcc ", " ")
        # The FPU has only steps towards these two, which no emulator takes as a chip does.
        text, divisions = re.subn(r"fdiv (?:\w+ )*float ([^,]+), ([^,\s]+)", _DIVISION, text)
        text = text.replace("@llvm.sqrt.f32", "@sqrtf")
        if divisions:
            text += "\ndeclare float @__divsf3(float, float) nounwind\n"
        return binding.parse_assembly(text)

    def emit(self, module: binding.ModuleRef) -> bytes:
        return target_machine(self).emit_assembly(module).encode()

    def assemble(self, emitted: bytes, module: binding.ModuleRef) -> bytes:
        signatures = {function.name: _signature(function) for function in module.functions}
        return lay_out(translate(emitted.decode(), signatures), self.instructions)


_DIVISION = r"call float @__divsf3(float \1, float \2)"


def _signature(function: binding.ValueRef) -> Signature:
    result, *arguments = (
        {"void": 0, "i64": 2}.get(str(kind), 1) for kind in function.global_value_type.elements
    )
    return Signature(sum(arguments), result)
