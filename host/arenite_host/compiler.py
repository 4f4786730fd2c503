"""From a model to the files that run it: the stages, in their order."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from .emit.driver import Driver, write_driver
from .emit.folder import write_build
from .emit.modules import Modules, write_modules
from .emit.records import pack_records
from .emit.runtime import runtime_files
from .memory.check import check_placement
from .memory.constants import Constants
from .memory.plan import MemoryPlan
from .memory.replay import check_plan
from .model.graph import Model, Tensor
from .model.reader import read_model
from .naming import module_name
from .options import Options
from .planning import plan_model
from .shapes import fix_shapes
from .simplify import simplify
from .targets import find_target
from .targets.target import Target


@dataclass(frozen=True)
class Build:
    name: str  # of the module
    target: Target
    model: Model
    plan: MemoryPlan
    constants: Constants
    driver: Driver
    modules: Modules

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return tuple(self.plan.pieces.program.inputs)

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return tuple(self.plan.pieces.program.outputs)

    @property
    def input_names(self) -> list[str]:
        """As the file has them, also where other tensors have taken their places."""
        return [x.name for x in self.model.main.inputs]

    @property
    def output_names(self) -> list[str]:
        return _output_names(self.model, self.plan)

    @property
    def may_end_early(self) -> bool:
        """Then a last output, which the file lacks, says whether a run has written the others."""
        return len(self.outputs) > len(self.model.main.outputs)

    @property
    def arena_bytes(self) -> int:
        return self.plan.head_bytes + self.constants.extra_bytes + self.plan.state_bytes

    @property
    def code_bytes(self) -> int:
        """Machine code, or for `portable` the bytecode that calls the kernels."""
        return len(self.modules.machine_code or self.modules.files[f"{self.name}_code.mpy"])

    @property
    def files(self) -> dict[str, bytes]:
        """All that `import arenite, <name>` needs, by path."""
        images = any(len(x.shape) in (3, 4) for x in self.inputs)
        return runtime_files(self.target, self.driver.kernel_modules, images) | self.modules.files

    @property
    def flash_bytes(self) -> int:
        return sum(map(len, self.files.values()))

    def write(self, folder: Path | str) -> None:
        write_build(Path(folder), self.name, self.files)


def compile_model(
    source: Path | str | bytes | Model, target: str, name: str | None = None, options: Options | None = None
) -> Build:
    options = options or Options()
    chip = find_target(target)
    source = Path(source) if isinstance(source, str) else source
    model = fix_shapes(source if isinstance(source, Model) else read_model(source), options.shapes)
    name = module_name(model.name, name)
    plan, constants = plan_model(simplify(model, options), chip, options)
    check_placement(plan.buffers, plan.buffer_offsets, plan.head_bytes)
    check_plan(plan.pieces.program, constants.steps, plan.offset, plan.head_bytes + constants.extra_bytes)
    driver = write_driver(plan, constants)
    records = pack_records(plan, [x.name for x in model.main.inputs] + _output_names(model, plan))
    modules = write_modules(
        name, chip, plan, constants, driver, options.weights, records, _state_id(model, plan)
    )
    return Build(name, chip, model, plan, constants, driver, modules)


def _output_names(model: Model, plan: MemoryPlan) -> list[str]:
    filed = model.main.outputs
    return [x.name for x in (*filed, *plan.pieces.program.outputs[len(filed) :])]


def _state_id(model: Model, plan: MemoryPlan) -> int:
    """The same for every target and plan of one model, so that a saved state outlives a recompile."""
    variables = [(x.dtype.name, x.size, x.scale, x.zero_point) for x in plan.state_offsets]
    checksum = zlib.crc32(repr(variables).encode())
    for subgraph in model.subgraphs:
        checksum = zlib.crc32(" ".join(operator.kind for operator in subgraph.operators).encode(), checksum)
        for tensor in subgraph.tensors:
            checksum = zlib.crc32(b"" if tensor.data is None else tensor.data.tobytes(), checksum)
    return checksum
