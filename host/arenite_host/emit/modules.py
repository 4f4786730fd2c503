"""A compiled model's two modules: bytecode that any board can import and check, and the code itself."""

import zlib
from dataclasses import dataclass

from arenite.layout import FORMAT
from arenite_host.codegen.machine import compile_function
from arenite_host.codegen.source import load_generated
from arenite_host.memory.constants import Constants
from arenite_host.memory.plan import MemoryPlan
from arenite_host.options import Weights
from arenite_host.targets.target import Target

from .driver import SIGNATURE, Driver
from .mpy import compile_module, native_module


@dataclass(frozen=True)
class Modules:
    files: dict[str, bytes]
    sources: dict[str, str]  # by module name; those of a `portable` model also run under CPython
    machine_code: bytes


def write_modules(
    name: str,
    target: Target,
    plan: MemoryPlan,
    constants: Constants,
    driver: Driver,
    weights: Weights,
    records: bytes,
    state_id: int,
) -> Modules:
    code = b""
    if target.processor:
        run = load_generated(driver.source, f"<steps of {name}>")["run"]
        code = compile_function(run, processor=target.processor, **SIGNATURE)
    program = plan.pieces.program
    head_bytes = plan.head_bytes + constants.extra_bytes
    inside = weights == Weights.MODULE
    facts = {
        "FORMAT": FORMAT,
        "TARGET": target.name,
        "ARENA_BYTES": head_bytes + plan.state_bytes,
        "HEAD_BYTES": head_bytes,
        "WINDOW_BYTES": constants.window_bytes,
        "ROW_BYTES": program.fed_row_bytes,
        # Ctrl-C can stop bytecode anywhere, and on the unix port machine code too.
        "GUARDED": driver.resumes or target.mpy_architecture in (None, "x64"),
        "INPUTS": len(program.inputs),
        "OUTPUTS": len(program.outputs),
        "RECORDS": records,
        "STATE_ID": state_id,
        "CONSTANT_ALIGNMENT": target.constant_alignment,
        "WEIGHTS_FILE": None if inside else f"{name}.bin",
        "WEIGHTS_BYTES": len(constants.data),
        "WEIGHTS_CRC": zlib.crc32(constants.data),
    }
    steps = {"STEPS": driver.table, "EVENTS": driver.events}
    build = {"BUILD": zlib.crc32(repr((facts, steps, driver.source, code)).encode())}
    model_source = _assignments(facts | build | {"WEIGHTS": constants.data if inside else None})
    # MicroPython refuses code for another architecture, and the runtime can then say which target would do.
    model_source += f"try:\n    import {name}_code as code\nexcept ValueError:\n    code = None\n"
    code_source = _assignments(steps | build)

    files = {f"{name}.mpy": compile_module(model_source, f"{name}.py")}
    if target.mpy_architecture:
        files[f"{name}_code.mpy"] = native_module(
            code_source, f"{name}_code.py", target.mpy_architecture, code
        )
    else:
        files[f"{name}_code.mpy"] = compile_module(code_source + driver.source, f"{name}_code.py")
    if not inside:
        files[f"{name}.bin"] = constants.data
    return Modules(files, {name: model_source, f"{name}_code": code_source + driver.source}, code)


def _assignments(values: dict) -> str:
    return "".join(f"{name} = {value!a}\n" for name, value in values.items())
