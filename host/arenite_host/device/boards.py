"""The emulated boards: what each needs, how it is built, and which targets it stands in for."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from arenite_host.device.base import DeviceError
from arenite_host.device.build import EMULATED, Build
from arenite_host.device.cache import cached, run_tool
from arenite_host.device.sources import debian_source


@dataclass(frozen=True)
class Family:
    """A folder of boards/emulated, with its tools and the Debian packages that hold them."""

    folder: str
    qemu: str
    qemu_package: str
    compiler: str
    compiler_package: str
    libc_file: str
    libc_package: str


@dataclass(frozen=True)
class Board:
    name: str
    family: Family
    qemu_options: str
    icount_shift: int  # An instruction lasts 2**shift ns. The family's cpu.c counts on it.
    settings_address: int  # The start of 16 MB for the settings, the disk and the heap.


@dataclass(frozen=True)
class Chip:
    """A board, as it is started for one target."""

    board: Board
    name: str
    trap_unaligned: bool = False


_CORTEX_M = Family(
    "cortex_m",
    *("qemu-system-arm", "qemu-system-arm"),
    *("arm-none-eabi-gcc", "gcc-arm-none-eabi"),
    *("libc.a", "libnewlib-arm-none-eabi"),
)
_RV32 = Family(
    "rv32",
    *("qemu-system-riscv32", "qemu-system-misc"),
    *("riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf"),
    *("picolibc.specs", "picolibc-riscv64-unknown-elf"),
)
_XTENSA = Family(
    "xtensa",
    *("qemu-system-xtensa", "qemu-system-misc"),
    *("xtensa-lx106-elf-gcc", "gcc-xtensa-lx106"),
    *("libc.a", "picolibc-xtensa-lx106-elf"),
)

_M3 = Board("cortex-m3", _CORTEX_M, "-M mps2-an385", 7, 0x2100_0000)
_M4 = Board("cortex-m4", _CORTEX_M, "-M mps2-an386", 7, 0x2100_0000)
_M7 = Board("cortex-m7", _CORTEX_M, "-M mps2-an500", 7, 0x6000_0000)
_RV32IMC = Board("rv32imc", _RV32, "-M virt -bios none -cpu rv32,a=off,f=off,d=off", 0, 0x8100_0000)
_XTENSAWIN = Board("xtensawin", _XTENSA, "-M kc705 -cpu de233_fpu -m 64M", 6, 0x0100_0000)

# The ESP32s are named as MicroPython 1.25 names them. Later versions write ESP32-S2.
CHIPS = {
    "cortex-m0": Chip(_M3, "Cortex-M0", trap_unaligned=True),
    "cortex-m3": Chip(_M3, "Cortex-M3"),
    "cortex-m4": Chip(_M4, "Cortex-M4"),
    "cortex-m7": Chip(_M7, "Cortex-M7"),
    "esp32": Chip(_XTENSAWIN, "ESP32"),
    "esp32s2": Chip(_XTENSAWIN, "ESP32S2"),
    "esp32s3": Chip(_XTENSAWIN, "ESP32S3"),
    "esp32c3": Chip(_RV32IMC, "ESP32C3"),
}
UNIX_TARGETS = ("unix", "portable")


def find_chip(target: str) -> Chip:
    if target not in CHIPS:
        raise DeviceError(f"There is no emulated board for {target!r}. Choose from {', '.join(CHIPS)}.")
    return CHIPS[target]


def missing_packages(target: str) -> list[str]:
    """The Debian packages that the target's emulator needs and this machine lacks."""
    if target in UNIX_TARGETS:
        return []
    family = find_chip(target).board.family
    programs = {"make": "make", family.qemu: family.qemu_package, family.compiler: family.compiler_package}
    if family is _XTENSA:
        programs["gcc"] = "gcc"
    missing = [package for program, package in programs.items() if not shutil.which(program)]
    if family.compiler_package in missing or not _has_libc(family):
        missing.append(family.libc_package)
    return missing


def _has_libc(family: Family) -> bool:
    # gcc gives the name back unchanged when it has no such file.
    found = subprocess.check_output([family.compiler, f"-print-file-name={family.libc_file}"], text=True)
    return found.strip() != family.libc_file


def board_build(target: str) -> Build:
    """The firmware build of the target's emulated board."""
    if missing := missing_packages(target):
        raise DeviceError(f"The {target} emulator needs more packages: apt-get install {' '.join(missing)}")
    board = find_chip(target).board
    files = [*EMULATED.iterdir(), *(EMULATED / board.family.folder).rglob("*")]
    return Build(
        name=board.name,
        port="qemu",
        product="firmware.elf",
        variables={
            "BOARD": board.name,
            "BOARD_DIR": str(EMULATED),
            "FAMILY": board.family.folder,
            "SETTINGS_ADDRESS": hex(board.settings_address),
        },
        inputs=sorted(path for path in files if path.is_file()),
        environment={"XTENSA_GNU_CONFIG": str(_xtensa_plugin())} if board.family is _XTENSA else {},
    )


def _xtensa_plugin() -> Path:
    core = "target/xtensa/core-de233_fpu"

    def compile_plugin(folder: Path) -> None:
        qemu = debian_source("qemu", f"*/{core}/*")
        binutils = debian_source("binutils", "*/include/xtensa-*.h")
        includes = [f"-I{qemu / core}", f"-I{binutils / 'include'}"]
        run_tool(
            "gcc", "-shared", "-fPIC", *includes, EMULATED / "xtensa/plugin.c", "-o", folder / "plugin.so"
        )

    return cached("xtensa-plugin-de233_fpu", compile_plugin) / "plugin.so"
