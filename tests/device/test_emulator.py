"""The emulated boards as stand-ins for stock ones."""

import hashlib
import socket
import subprocess
import sys

import pytest

from arenite_host.device import DeviceError, RemoteBoard, missing_packages, open_device, start_emulator
from support.devices import ONE_TARGET_PER_INSTRUCTION_SET, device_for, require, run_on

IDENTIFY = """
import os, sys
assert os.uname().machine == sys.implementation._machine
try:
    exec("@micropython.asm_%s\\ndef f(): pass")
    assembler = True
except SyntaxError:
    assembler = False
print(sys.implementation._machine, sys.implementation._mpy >> 10, assembler)
"""


@pytest.mark.parametrize(
    ("target", "assembler", "expected"),
    [
        ("cortex-m0", "thumb", "Cortex-M0 6 True"),
        ("cortex-m3", "thumb", "Cortex-M3 6 True"),
        ("cortex-m4", "thumb", "Cortex-M4 7 True"),
        ("cortex-m7", "thumb", "Cortex-M7 8 True"),
        ("esp32", "xtensa", "ESP32 10 False"),
        ("esp32s2", "xtensa", "ESP32S2 10 False"),
        ("esp32s3", "xtensa", "ESP32S3 10 False"),
        ("esp32c3", "rv32", "ESP32C3 11 False"),
    ],
)
def test_a_board_says_what_it_is(target, assembler, expected):
    assert run_on(target, IDENTIFY % assembler) == f"Emulator with {expected}\n"


def test_the_start_chooses_name_and_disk():
    require("esp32s2")
    with start_emulator("esp32s2", chip_name="ESP32-S2", disk_bytes=12 * 4096) as board:
        output = board.execute("import os; print(os.uname().machine, os.statvfs('/')[2])")
    assert output == "Emulator with ESP32-S2 12\n"


LIBRARY = """
import array, asyncio, binascii, gc, hashlib, math, micropython, select, struct, time, uctypes

print(binascii.hexlify(hashlib.sha256(b"abc").digest()).decode())
print("%.4f %.4f" % (math.exp(1.5) / 7 - 2, struct.unpack("d", struct.pack("d", -0.3))[0]), int(-7.9), 0 < .5)
print(math.nan <= 1, math.nan >= 1, math.nan != math.nan, -17 // 5, 3**40 % 1000003)

def nest(depth):  # Collections and exceptions under many frames try the register windows.
    mine = [depth] * 3
    try:
        if depth:
            return nest(depth - 1) + mine[2]
        for _ in range(300):
            bytearray(1000)
        raise KeyError
    except KeyError:
        if depth < 9:
            raise
        return 0
print(nest(20), micropython.stack_use() > 0)

@micropython.native
def catch():
    try:
        try:
            raise KeyError
        finally:
            print("finally")
    except KeyError:
        return "caught"
print(catch())

micropython.heap_lock()
try:
    bytearray(10)
except MemoryError:
    micropython.heap_unlock()
    print("locked")

async def after(ms):
    await asyncio.sleep_ms(ms)
    print(ms <= time.ticks_diff(time.ticks_ms(), start) < ms + 5, ms)
start = time.ticks_ms()
asyncio.run(asyncio.gather(after(30), after(10)))
"""


@pytest.mark.parametrize("target", ONE_TARGET_PER_INSTRUCTION_SET)
def test_the_library_works(target):
    assert run_on(target, LIBRARY).splitlines() == [
        hashlib.sha256(b"abc").hexdigest(),
        "-1.3598 -0.3000 -7 True",
        f"False False True -4 {3**40 % 1000003}",
        f"{sum(range(10, 21))} True",
        "finally",
        "caught",
        "locked",
        "True 10",
        "True 30",
    ]


@pytest.mark.parametrize("target", ONE_TARGET_PER_INSTRUCTION_SET)
def test_mpremote_mounts_a_folder(target, tmp_path):
    (tmp_path / "remote.py").write_text("print('mounted')")
    with device_for(target) as board:
        command = [sys.executable, "-m", "mpremote", "connect", board.port, "mount", tmp_path]
        assert "mounted\n" in subprocess.check_output([*command, "exec", "import remote"], text=True)


def test_cortex_m0_faults_on_an_unaligned_word():
    script = """
@micropython.viper
def read(p: ptr8) -> int:
    return ptr32(int(p) + 1)[0]
print(read(bytearray(8)))
"""
    assert run_on("cortex-m3", script) == "0\n"
    with pytest.raises(DeviceError, match="CPU fault"):
        run_on("cortex-m0", script)


def test_a_board_is_served_in_the_foreground_until_terminated():
    require("cortex-m4")
    serve = "from arenite_host.device import serve_emulator; serve_emulator('cortex-m4', 0)"
    with subprocess.Popen([sys.executable, "-c", serve], stdout=subprocess.PIPE, text=True) as server:
        try:
            board = RemoteBoard(server.stdout.readline().split(" on ")[1].split(". ")[0])
            assert board.execute("print(6 * 7)") == "42\n"
        finally:
            server.terminate()
    with pytest.raises(DeviceError, match="cannot be opened"):
        board.execute("pass")


def test_what_cannot_start_is_refused(tmp_path):
    require("cortex-m4")
    (tmp_path / "large").write_bytes(bytes(50_000))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for options, message in [
            ({"listen": taken.getsockname()[1]}, "Choose another"),
            ({"heap_bytes": 20 << 20}, "together at most"),
            ({"files": tmp_path, "disk_bytes": 40_960}, "larger disk"),
            ({"files": tmp_path / "absent"}, "not a folder"),
            ({"frozen": tmp_path / "absent"}, "does not exist"),
        ]:
            with pytest.raises(DeviceError, match=message), start_emulator("cortex-m4", **options):
                pass
    with pytest.raises(DeviceError, match="Choose from cortex-m0"), open_device("z80"):
        pass


def test_missing_packages_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert missing_packages("portable") == []
    with (
        pytest.raises(DeviceError, match=r"qemu-system-misc gcc-riscv64\S+ picolibc"),
        open_device("esp32c3"),
    ):
        pass
