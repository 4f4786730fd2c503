"""What the compiler knows of a kind of chip."""

from dataclasses import dataclass, field

from arenite_host.codegen.machine import Processor

from .tiling import Tiling


@dataclass(frozen=True)
class Target:
    name: str
    processor: Processor | None = None  # None runs the kernels as bytecode
    mpy_architecture: str | None = None  # as mpy-cross names it
    tiling: Tiling = field(default_factory=Tiling)
    instructions: frozenset[str] = frozenset()  # that the chip has

    @property
    def takes_unaligned_words(self) -> bool:
        return not self.processor or self.processor.reads_unaligned

    @property
    def constant_alignment(self) -> int:
        return 4 if self.processor and not self.processor.reads_unaligned else 1
