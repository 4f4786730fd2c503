"""`compile` and `plan`."""

import os
import subprocess
import sys

import pytest

from arenite_host.errors import AreniteError
from arenite_host.execution.session import local_target
from arenite_host.naming import module_name
from arenite_host.reference import tflm_head_bytes
from arenite_host.targets import find_target
from support.builder import Builder
from support.commands import PROGRAM, SHAPES, arenite, assert_refused, on_terminal, report, saved
from support.devices import run_on
from support.sample_models import bottleneck


def contents(folder):
    return {x.relative_to(folder).as_posix(): x.read_bytes() for x in folder.rglob("*") if x.is_file()}


def as_c_array(data):
    rows = (", ".join(f"0x{byte:02x}" for byte in data[at : at + 12]) for at in range(0, len(data), 12))
    return "\ufeff// Saved on Windows\r\nconst unsigned char model[] = {\r\n" + ",\r\n".join(rows) + "};\r\n"


def test_the_folder_has_all_that_a_board_needs(tmp_path):
    facts = report("compile", SHAPES, "--target", local_target(), "-o", tmp_path, "--name", "drawn")
    files = contents(tmp_path)
    assert sorted(files) == facts["files"]
    assert facts["flash_bytes"] == sum(map(len, files.values())) > facts["code_bytes"] > 0
    script = "import arenite, drawn; arenite.Interpreter(drawn).invoke(); print(drawn.ARENA_BYTES)"
    assert int(run_on(local_target(), script, files=tmp_path)) == facts["arena_bytes"]


@pytest.mark.parametrize("target", ["portable", "cortex-m4", "esp32"])
def test_builds_repeat_across_processes_and_forms_of_the_model(tmp_path, target):
    array = saved(tmp_path, as_c_array(SHAPES.read_bytes()), "shapes.cc")
    for seed, model in enumerate([SHAPES, array]):
        command = [*PROGRAM, "compile", model, "-t", target, "-o", tmp_path / str(seed)]
        result = subprocess.run(command, env={**os.environ, "PYTHONHASHSEED": str(seed)}, capture_output=True)
        assert (result.returncode, result.stderr) == (0, b"")  # quiet in a pipe
    assert contents(tmp_path / "0") == contents(tmp_path / "1")


def test_a_terminal_shows_progress(tmp_path):
    result = on_terminal("compile", SHAPES, "-t", "portable", "-o", tmp_path)
    assert "Compiling shapes.tflite" in result.err
    assert result.out.startswith("Compiled shapes.tflite for portable")


def unsupported():
    net = Builder()
    return net.build(net.op("Second", [net.op("First", [net.input((1, 4))])]))


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (None, [], "No such file"),
        (SHAPES.read_bytes()[:9000], [], "damaged|truncated|cut"),
        (b"\x89HDF\r\n\x1a\n", [], "Keras"),
        (unsupported(), [], "First.*Second"),
        (SHAPES.read_bytes(), ["--ram", "1K"], "at least .* limit is 1,024"),
        (SHAPES.read_bytes(), ["--ram", "lots"], "not a size"),
        (SHAPES.read_bytes(), ["--name", "my model"], "--name my_model"),
        (SHAPES.read_bytes(), ["--target", "avr"], "no target 'avr'.*cortex-m4"),
        (SHAPES.read_bytes(), ["--target", "RP2040"], "That chip takes cortex-m0"),
    ],
    ids=["missing", "truncated", "foreign", "operators", "ram", "size", "name", "target", "chip"],
)
def test_bad_input_writes_nothing(tmp_path, data, options, cause):
    model = saved(tmp_path, data) if data else tmp_path / "absent.tflite"
    assert_refused(cause, "compile", model, "-t", "portable", "-o", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_a_failed_write_leaves_the_earlier_build_whole(tmp_path):
    report("compile", SHAPES, "-t", "portable", "-o", tmp_path)
    (tmp_path / "shapes.bin").mkdir()
    before = contents(tmp_path)
    assert_refused("is a folder", "compile", SHAPES, "-t", "portable", "-o", tmp_path, "--weights", "file")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("kws.tflite", "kws"),
        ("My model (1).tflite", "My_model_1"),
        ("96x96.tflite", "model_96x96"),
        ("café.tflite", "cafe"),
        ("模型.tflite", "model_828f662e"),
        ("main.tflite", "main_model"),
        ("class.tflite", "class_model"),
        ("utime.tflite", "utime_model"),
        ("kws_code.tflite", "kws_code_model"),
    ],
)
def test_a_file_gives_a_name_that_a_board_can_import(file, name):
    assert module_name(file) == name == module_name(file, name)
    if file != f"{name}.tflite":
        with pytest.raises(AreniteError, match=f"--name {name}"):
            module_name("other.tflite", file.removesuffix(".tflite"))


def test_plan_reports_the_heads_that_tflm_takes(tmp_path):
    model = saved(tmp_path, bottleneck()[1])
    before = tflm_head_bytes(model.read_bytes())
    planned = tmp_path / "planned.tflite"
    facts = report("plan", model, "-o", planned)
    assert facts["head_bytes_before"] == before > facts["head_bytes"] == tflm_head_bytes(planned.read_bytes())
    assert arenite("verify", planned).status == 0


def test_plan_needs_a_files_name(tmp_path):
    assert_refused("is a folder", "plan", SHAPES, "-o", tmp_path)


def test_names_in_other_scripts_stay_apart():
    assert len({module_name(f"{x}.tflite") for x in ("模型", "音声", "模型1", "音声1", "model")}) == 5


def test_a_target_may_be_spelled_freely():
    assert [find_target(x).name for x in ("ESP32-S3", "Cortex_M4")] == ["esp32s3", "cortex-m4"]


def test_only_earlier_output_is_replaced(tmp_path):
    command = "compile", saved(tmp_path, bottleneck()[1], "imu.tflite"), "-t", "portable", "--weights"
    for number, name in enumerate(
        ["imu.bin", "imu.mpy", "imu_code.mpy", "imu.py", "imu/a", "arenite/arena.mpy"]
    ):
        folder = tmp_path / str(number)
        (folder / name).parent.mkdir(parents=True)
        saved(folder, "mine", name)
        assert_refused("not written by Arenite.*Move it", *command, "file", "-o", folder)
        assert contents(folder) == {name: b"mine"}
    for weights in ("file", "stream", "module", "file"):
        assert report(*command, weights, "-o", tmp_path / "out")["files"] == sorted(
            contents(tmp_path / "out")
        )


def test_no_command_writes_over_its_input(tmp_path):
    model = saved(tmp_path, SHAPES.read_bytes(), "model.bin")
    (tmp_path / "link").symlink_to(model)
    for command, option in [("plan", "-o"), ("inspect", "--html"), ("inspect", "--svg")]:
        assert_refused("would replace", command, tmp_path / "link", option, model)
    assert_refused(
        "would be replaced", "compile", model, "-t", "portable", "--weights", "file", "-o", tmp_path
    )
    assert model.read_bytes() == SHAPES.read_bytes()


def test_ctrl_c_in_a_finaliser_still_stops_the_command():
    script = """
import signal, time
from arenite_host import cli
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts out ignoring it
class Late:
    def __del__(self):
        raise KeyboardInterrupt
def work(*arguments, **options):
    Late()
    for _ in range(1000):
        time.sleep(0.01)
cli.app = work
cli.main()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode and "KeyboardInterrupt" in result.stderr and "ignored" not in result.stderr
