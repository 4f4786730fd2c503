"""`arenite firmware`: images that boot, and manifests that MicroPython's own tools accept."""

import json
import os
import re
import shlex
import subprocess
import sys

import mpy_cross
import pytest

from arenite_host import compile_model
from arenite_host.catalog import all_boards
from arenite_host.device import start_emulator
from arenite_host.device.boards import board_build
from arenite_host.device.sources import micropython_source
from support.commands import SHAPES, arenite, assert_refused, report
from support.deploying import ANSWER, answer_on, dense_model, right_answer
from support.devices import ONE_TARGET_PER_INSTRUCTION_SET, require, run_on

PROGRAM = f"""{ANSWER}
from sensors.imu import RATE
print("answers", answer("large").hex(), answer("small").hex(), RATE)
"""


@pytest.mark.parametrize("board", [*ONE_TARGET_PER_INSTRUCTION_SET, "unix"])
def test_an_image_boots_with_two_models_and_a_program(tmp_path, board):
    require(board)
    # The large one could not be copied to the heap, were it misaligned.
    paths = [dense_model(tmp_path, "large", 2000), dense_model(tmp_path, "small", 5)]
    (tmp_path / "app.py").write_text(PROGRAM)
    (tmp_path / "sensors").mkdir()
    (tmp_path / "sensors/imu.py").write_text("RATE = 100")
    options = [
        "--main",
        tmp_path / "app.py",
        "--freeze",
        tmp_path / "sensors",
        "-o",
        tmp_path / "it's $(here)",
    ]
    made = arenite("firmware", *paths, "--board", board, *options)
    assert made.status == 0, made.err
    command = shlex.split(re.search("Next: (.*)", made.out)[1])
    if board == "unix":
        printed = subprocess.check_output(command, cwd=tmp_path / "sensors", text=True)
    else:
        with start_emulator(board, image=tmp_path / command[-1]) as emulator:
            printed = emulator.execute("import asyncio, os, main; assert not os.listdir()")
            # The frozen runtime serves a model that is deployed later, which must not take a frozen one's name.
            later = dense_model(tmp_path / "later", "small", seed=1)
            assert report("deploy", later, "--port", emulator.port)["copied_bytes"] < 8000
            emulator.execute("import arenite.image")
            assert answer_on(emulator, "small_model") == right_answer(later)
    assert printed.split() == ["answers", *(right_answer(path).hex() for path in paths), "100"]
    assert_refused("no flash to write", "flash", options[-1])


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Debian's source lacks micropython-lib, so an empty module stands for each package that a board requires."""
    folder = tmp_path_factory.mktemp("micropython-lib")
    ports = micropython_source() / "ports"
    manifests = [*ports.glob("esp32/boards/**/manifest*.py"), *ports.glob("stm32/boards/**/manifest*.py")]
    for name in {x for path in manifests for x in re.findall(r'require\("(.+?)"', path.read_text())}:
        package, module = folder / "micropython" / name, re.sub(r"\W", "_", name) + ".py"
        package.mkdir(parents=True)
        (package / module).touch()
        (package / "manifest.py").write_text(f"metadata(version='1')\nmodule({module!r})")
    return folder


def frozen_by(manifest, board, library, folder):
    """The names of the modules in what makemanifest.py writes."""
    source = micropython_source()
    port = source / "ports" / board.port
    folder.mkdir()
    (folder / "genhdr").symlink_to(board_build("cortex-m4").stock_image().parent / "objects/genhdr")
    variables = {
        "MPY_DIR": source,
        "PORT_DIR": port,
        "BOARD_DIR": port / "boards" / board.name,
        "MPY_LIB_DIR": library,
    }
    command = [
        sys.executable,
        source / "tools/makemanifest.py",
        "-o",
        folder / "frozen.c",
        "-b",
        folder,
        manifest,
    ]
    command += [f"--var={name}={value}" for name, value in variables.items()]
    subprocess.run(command, check=True, env={**os.environ, "MICROPY_MPYCROSS": mpy_cross.mpy_cross})
    return set(re.findall(r"// - frozen file name: (.*)", (folder / "frozen.c").read_text()))


@pytest.mark.parametrize("board", all_boards(), ids=lambda board: board.name)
def test_a_real_boards_manifest_passes_makemanifest(tmp_path, library, board):
    require("cortex-m4")
    path = dense_model(tmp_path, "tiny")
    made = report("firmware", path, "--board", board.name, "--manifest-only", "-o", tmp_path / "out")
    assert (made["target"], made["images"]) == (board.target, [])
    (tmp_path / "out").rename(tmp_path / "moved")
    frozen = frozen_by(tmp_path / "moved/manifest.py", board, library, tmp_path / "build")
    assert {"tiny.py", "tiny_code.py", "arenite/interpreter.py", "asyncio/core.py", "dht.py"} <= frozen
    assert ("_boot.py" in frozen) == (board.port == "esp32")


def test_the_runtimes_manifest_can_be_included(tmp_path, pytestconfig):
    path = dense_model(tmp_path, "tiny")
    (tmp_path / "manifest.py").write_text(f"include({str(pytestconfig.rootpath / 'firmware')!r})")
    (tmp_path / "disk").mkdir()
    for name, data in compile_model(path, "cortex-m4").modules.files.items():
        (tmp_path / "disk" / name).write_bytes(data)
    script = f"{ANSWER}print(answer('tiny').hex())"
    printed = run_on("cortex-m4", script, frozen=tmp_path / "manifest.py", files=tmp_path / "disk")
    assert printed.strip() == right_answer(path).hex()


def test_package_json_lists_the_runtime(pytestconfig):
    root = pytestconfig.rootpath
    listed = subprocess.check_output([sys.executable, root / "firmware/list_package.py"])
    assert json.loads((root / "package.json").read_text()) == json.loads(listed), "Run `make package.json`."


@pytest.mark.parametrize(
    ("board", "cause"),
    [
        ("ESP32_GENERIC_S3", r"idf\.py is not on PATH.*ESP-IDF.*MICROPY_DIR is not set.*--manifest-only"),
        ("pybv11", "arm-none-eabi-gcc is not on PATH.*apt-get install gcc-arm-none-eabi"),
        ("UNO", "no board 'UNO'.*PYBV11.*cortex-m4.*unix"),
    ],
)
def test_what_is_missing_is_named(tmp_path, monkeypatch, board, cause):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("MICROPY_DIR", raising=False)
    assert_refused(cause, "firmware", SHAPES, "--board", board, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_bad_input_is_refused_and_nothing_is_lost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"manifest.py": "mine", "bad.py": "def", "a b.py": "", "arenite.py": ""}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "app.py").write_text("import shapes")
    (tmp_path / "shapes.py").touch()
    small = ["--board", "NUCLEO_F411RE", "--manifest-only"]
    for cause, *arguments in [
        ("not written by Arenite", SHAPES, "-o", "."),
        (r"^arenite: bad.py is not valid MicroPython \(line 1, SyntaxError", SHAPES, "--main", "bad.py"),
        ("never imports shapes_model", SHAPES, "--main", "app.py", "--freeze", "shapes.py"),
        ("cannot read absent.py", SHAPES, "--main", "absent.py"),
        ("could not import a b.py", SHAPES, "--freeze", "a b.py"),
        ("a second arenite", SHAPES, "--freeze", "arenite.py"),
        ("leave out --weights", SHAPES, "--weights", "stream"),
        ("has 393,216 of flash", dense_model(tmp_path, "huge", 7000)),
    ]:
        assert_refused(cause, "firmware", *small, *arguments)
    assert (tmp_path / "manifest.py").read_text() == "mine" and not (tmp_path / "build").exists()
    assert "flash" in report("firmware", *small, dense_model(tmp_path, "large", 2500))["warnings"][0]
    (tmp_path / "app.py").write_text("import shapes, shapes_model")
    renamed = arenite("firmware", *small, SHAPES, "--main", "app.py", "--freeze", "shapes.py")
    assert renamed.status == 0 and "so shapes.tflite is shapes_model" in renamed.err
