"""What the unix port and every emulated board have in common."""

import subprocess
import zlib

import mpy_cross
import numpy as np
import pytest

from arenite_host.device import DeviceError
from support.devices import ONE_TARGET_PER_INSTRUCTION_SET, device_for, run_on

TARGETS = ["unix", *ONE_TARGET_PER_INSTRUCTION_SET]
CRC_OF_FILE = """
import binascii
crc = 0
with open("data/noise.bin", "rb") as file:
    while chunk := file.read(4096):
        crc = binascii.crc32(chunk, crc)
print(crc)
"""


def folder_with_noise(folder, size):
    noise = np.random.default_rng(0).bytes(size)
    (folder / "data").mkdir()
    (folder / "data/noise.bin").write_bytes(noise)
    return zlib.crc32(noise)


@pytest.mark.parametrize("target", TARGETS)
def test_files_are_there_from_the_start(target, tmp_path):
    crc = folder_with_noise(tmp_path, 400_000)
    assert run_on(target, CRC_OF_FILE, files=tmp_path) == f"{crc}\n"


@pytest.mark.parametrize("target", TARGETS)
def test_files_outlast_a_script_and_variables_do_not(target, tmp_path):
    crc = folder_with_noise(tmp_path, 2000)
    (tmp_path / "helper.py").write_text("uses = []")
    with device_for(target) as device:
        device.put(tmp_path)
        with pytest.raises(DeviceError, match=r"(?s)line 1.*ValueError: \[1\]"):
            device.execute("import helper; helper.uses.append(1); raise ValueError(helper.uses)")
        assert device.execute(CRC_OF_FILE + "import helper; print(helper.uses)") == f"{crc}\n[]\n"


@pytest.mark.parametrize("target", TARGETS)
def test_a_hang_is_an_error_and_the_next_script_interrupts_it(target):
    with device_for(target) as device:
        with pytest.raises(DeviceError, match="did not finish"):
            device.execute("while True: pass", timeout=0.7)
        assert device.execute("print(1)") == "1\n"


@pytest.mark.parametrize("target", TARGETS)
def test_a_crash_is_an_error(target):
    nowhere = 0x5000_0000 if target == "cortex-m4" else 2
    with pytest.raises(DeviceError, match="crashed"):
        run_on(target, f"import uctypes; uctypes.struct({nowhere}, dict(word=uctypes.UINT32)).word")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("heap_bytes", [50_000, 6_000_000])
def test_the_heap_has_the_size_asked_for(target, heap_bytes):
    total = int(run_on(target, "import gc; print(gc.mem_free() + gc.mem_alloc())", heap_bytes=heap_bytes))
    assert 0.95 * heap_bytes < total <= heap_bytes


@pytest.mark.parametrize(
    ("target", "architecture"), [("cortex-m4", "armv7emsp"), ("esp32", "xtensawin"), ("esp32c3", "rv32imc")]
)
def test_native_code_runs_imported_and_frozen(target, architecture, tmp_path):
    source, folder = tmp_path / "fast.py", tmp_path / "it's $(frozen)"
    source.write_text("@micropython.viper\ndef triple(x: int) -> int:\n    return 3 * x\n")
    folder.mkdir()
    options = [f"-march={architecture}", "-s", "fast.py", "-o", folder / "fast.mpy"]
    subprocess.run([mpy_cross.mpy_cross, *options, source], check=True)
    (folder / "plain.py").write_text("value = 14")
    script = "import fast, plain, os; print(fast.triple(plain.value), len(os.listdir()))"
    assert run_on(target, script, files=folder) == "42 2\n"
    assert run_on(target, script, frozen=folder) == "42 0\n"


def test_an_image_holds_its_own_manifest_and_no_earlier_one(tmp_path):
    for value in (1, 2):
        folder = tmp_path / str(value)
        folder.mkdir()
        (folder / "answer.py").write_text(f"value = {value}")
        (folder / "manifest.py").write_text('include("$(BOARD_DIR)/manifest.py")\nmodule("answer.py")')
    for value in (2, 1):
        manifest = tmp_path / str(value) / "manifest.py"
        assert (
            run_on("cortex-m4", "import answer, asyncio; print(answer.value)", frozen=manifest)
            == f"{value}\n"
        )


def test_frozen_constants_hash_as_micropython_hashes_them(tmp_path):
    (tmp_path / "weights.py").write_text(f"data = {np.random.default_rng(0).bytes(20_000)}\nsome_name = 1")
    script = """
import weights
print(hash(weights.data) == hash(bytes(bytearray(weights.data))), getattr(weights, "some" + "_name"))
"""
    assert run_on("cortex-m4", script, frozen=tmp_path) == "True 1\n"
