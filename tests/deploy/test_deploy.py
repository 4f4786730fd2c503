"""`arenite deploy`, onto boards with 100 KB of heap and nothing of Arenite in their firmware."""

import json
import subprocess
import sys

import pytest
from mpremote.romfs import VfsRomWriter

from arenite_host import Options, Weights, bench, compile_model
from arenite_host.deploy import checking
from arenite_host.device.connection import connect
from support.commands import SHAPES, arenite, assert_refused, on_terminal, report
from support.deploying import answer_on, board_with, dense_model, files_on, posing_as, right_answer
from support.devices import require


def deployed(board, *arguments):
    done = report("deploy", *arguments, "--port", board.port)
    assert all(model["check"]["ok"] for model in done["models"])
    return done


def pasted(printed):
    return printed[printed.index("import arenite") :]


@pytest.mark.parametrize(
    ("target", "weights"),
    [
        ("cortex-m4", {"vww_96_int8": "stream"}),
        ("esp32", {"kws_ref_int8": "heap", "resnet8_int8": "stream"}),
        ("esp32c3", {"ad01_int8": "stream", "micro_speech": "heap"}),
    ],
)
def test_core_models_give_tflms_bytes(shared, tmp_path, target, weights):
    paths = [shared / "models" / f"{name}.tflite" for name in weights]
    with board_with(tmp_path, target=target) as board:
        done = deployed(board, *paths)
        assert [answer_on(board, name) for name in weights] == list(map(right_answer, paths))
    assert done["target"] == target
    assert {model["name"]: model["weights"] for model in done["models"]} == weights
    assert all(model["check"]["exact"] and model["check"]["reference"] == "TFLM" for model in done["models"])


def test_streaming_costs_at_most_a_quarter_more(shared):
    """The Cortex-M4 is the quickest at the model itself, so the reads weigh most there."""
    require("cortex-m4")
    path = shared / "models" / "vww_96_int8.tflite"
    held, streamed = (
        compile_model(path, "cortex-m4", options=Options(weights=x)) for x in (Weights.FILE, Weights.STREAM)
    )
    assert bench(streamed, cycles=False).instructions <= 1.25 * bench(held, cycles=False).instructions
    assert streamed.arena_bytes <= 1.1 * held.arena_bytes


def test_the_printed_lines_run_and_only_changes_are_copied(tmp_path):
    with board_with(tmp_path) as board:
        first = on_terminal("deploy", SHAPES, "--port", board.port)
        assert first.status == 0 and "gave TFLM's bytes" in first.out
        assert "Copying" in first.err and "%" in first.err
        assert board.execute(pasted(first.out)).startswith("array(")

        before = files_on(board)
        assert deployed(board, SHAPES)["copied_bytes"] == 0
        board.execute("open('lib/shapes.bin', 'ab').write(b'damage'); import gc; gc.collect()")
        repaired = deployed(board, SHAPES)
        assert repaired["copied_bytes"] > 0 and repaired["unchanged_files"] > 15
        assert files_on(board) == before

        fed = arenite("deploy", SHAPES, "--port", board.port, "--feed-rows", "--weights", "stream")
        assert "streamed" in fed.out and "gave TFLM's bytes" in fed.out
        assert board.execute(pasted(fed.out)).startswith("array(")


def test_names_are_usable_and_the_users_files_stay(tmp_path):
    own = {
        "main.py": "while True: pass",
        "kws.py": "x = 1",
        "lib/log.bin": "mine",
        "lib/Tilt_code.py": "",
        "data/a": "",
    }
    names = {
        "2 fast-2 furious": "model_2_fast_2_furious",
        "time": "time_model",
        "kws": "kws_model",
        "log": "log_model",
        "tilt": "tilt_model",
        "data": "data_model",
    }
    paths = [dense_model(tmp_path, name, seed=seed) for seed, name in enumerate(names)]
    paths.append(dense_model(tmp_path / "other", "kws", seed=9))
    with board_with(tmp_path, own) as board:
        before = files_on(board)
        done = deployed(board, *paths)
        assert [model["name"] for model in done["models"]] == [*names.values(), "kws_model2"]
        assert "The name kws is taken, so kws.tflite is kws_model." in done["notes"]
        assert answer_on(board, "kws_model") == right_answer(paths[2])
        assert answer_on(board, "kws_model2") == right_answer(paths[-1])
        assert deployed(board, paths[2])["copied_bytes"] == 0
        assert_refused("Use --name kws_model", "deploy", paths[0], "--name", "kws", "--port", board.port)
        after = files_on(board)
    assert before.items() <= after.items()
    assert all(path.startswith("/lib/") for path in after.keys() - before.keys())


def test_several_models_are_fitted_to_run_in_one_program(tmp_path):
    paths = [dense_model(tmp_path, name, units) for name, units in (("small", 550), ("large", 700))]
    with board_with(tmp_path, target="esp32c3") as board:
        assert deployed(board, paths[1])["models"][0]["weights"] == "heap"
        result = arenite("deploy", *paths, "--port", board.port)
        assert "small: " in result.out.split("held on the heap")[0] and "streamed" in result.out
        assert len(board.execute(pasted(result.out)).splitlines()) == 2
        assert not deployed(board, *paths, "--weights", "file")["together"]


def test_portable_is_used_where_machine_code_cannot_load(tmp_path):
    path = dense_model(tmp_path, "tiny")
    with board_with(tmp_path, {"boot.py": posing_as(_mpy=0x306)}) as board:
        done = deployed(board, path)
        assert answer_on(board, "tiny") == right_answer(path)
        assert_refused("one of portable", "deploy", path, "--target", "cortex-m4", "--port", board.port)
    assert done["target"] == "portable" and "cannot load" in done["notes"][0]


def test_a_wrong_result_exits_1_and_disables_the_model(tmp_path, monkeypatch):
    other = compile_model(dense_model(tmp_path, "other", seed=1), "portable")
    expect = checking.expect
    monkeypatch.setattr(checking, "expect", lambda build, inputs: expect(other, inputs))
    with board_with(tmp_path) as board:
        result = arenite("deploy", dense_model(tmp_path, "tiny"), "--port", board.port)
        assert result.status == 1 and "differs from TFLM's" in result.out
        assert "wrong results" in board.execute("try: import tiny\nexcept ImportError as error: print(error)")


def test_romfs_holds_weights_that_the_heap_cannot(tmp_path):
    large, odd, spilt = (dense_model(tmp_path, *x) for x in (("large", 1000), ("odd", 5), ("spilt", 900)))
    with board_with(tmp_path, target="esp32c3", heap_bytes=60_000, rom_bytes=96 << 10) as board:
        assert deployed(board, odd, "--no-romfs")["models"][0]["weights"] == "heap"
        assert deployed(board, odd)["models"][0]["weights"] == "romfs"
        assert [model["weights"] for model in deployed(board, large, spilt)["models"]] == ["romfs", "stream"]
        assert deployed(board, large)["copied_bytes"] == 0
        assert board.execute("import os; print(os.listdir('/rom'), 'odd.bin' in os.listdir('lib'))") == (
            "['odd.bin', 'large.bin'] False\n"
        )
        for path in (large, odd, spilt):
            assert answer_on(board, path.stem) == right_answer(path)


def test_the_users_romfs_is_left_alone(tmp_path):
    writer = VfsRomWriter()
    writer.mkfile("font.bin", b"mine")
    with board_with(tmp_path, rom_bytes=64 << 10) as board:
        with connect(board.port) as line:
            line.write_romfs(bytes(writer.finalise()), lambda size: None)
        done = deployed(board, dense_model(tmp_path, "tiny"))
        assert board.execute("print(open('/rom/font.bin').read())") == "mine\n"
    assert done["models"][0]["weights"] == "heap" and "ROMFS holds other files" in done["notes"][0]


def test_a_runtime_from_mip_is_used_and_left_alone(tmp_path, pytestconfig):
    """Mip is slow, so it installs the first files, and the disk starts with the others."""
    root = pytestconfig.rootpath
    package = json.loads((root / "package.json").read_text())
    (tmp_path / "package.json").write_text(json.dumps(package | {"urls": package["urls"][:2]}))
    (tmp_path / "firmware").symlink_to(root / "firmware")
    others = {f"lib/{path}": (root / url).read_bytes() for path, url in package["urls"][2:]}
    with board_with(tmp_path, others) as board:
        mip = [sys.executable, "-m", "mpremote", "connect", board.port, "mip", "install", "./package.json"]
        subprocess.run(mip, cwd=tmp_path, check=True, capture_output=True)
        before = files_on(board)
        result = arenite("deploy", dense_model(tmp_path, "tiny"), "--port", board.port)
        assert result.status == 0 and "its own copy of the runtime" in result.err
        assert {path for path, _ in files_on(board).items() ^ before.items()} == {
            *("/lib/tiny.mpy", "/lib/tiny_code.mpy", "/lib/tiny.bin"),
            *("/lib/.arenite", "/lib/.arenite/files-1.txt"),
        }
        assert board.execute(pasted(result.out)).startswith("array(")
