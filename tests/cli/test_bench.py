"""`bench`, and the commands on a board that `emulate` starts."""

import re
import subprocess

import pytest

from arenite_host.device import RemoteBoard
from arenite_host.device.boards import board_build
from support.commands import EXAMPLES, PROGRAM, SHAPES, arenite, assert_refused, report, saved
from support.devices import require
from support.sample_models import classifier


def test_the_unix_port_is_timed():
    measured = report("bench", SHAPES, "--layers")
    assert measured["microseconds"] > 0 and measured["instructions"] is None
    assert [x["operator"] for x in measured["layers"]] == [*range(9), None]
    assert re.search(r"arena bytes +[\d,]+\n", arenite("bench", SHAPES).out)


@pytest.mark.parametrize("target", ["cortex-m4", "esp32", "esp32c3"])
def test_an_emulated_board_counts_instructions(target):
    require(target)
    measured = report("bench", SHAPES, "--target", target, "--layers")
    layers = [x["instructions"] for x in measured["layers"]]
    assert sum(layers) == pytest.approx(measured["instructions"], rel=0.01)
    assert layers.index(max(layers)) == 1  # which has the most MACs
    assert 0 < measured["stack_bytes"] < 2048
    assert measured["microseconds"] is None
    if target == "cortex-m4":
        assert 1 < measured["cycles_estimate"] / measured["instructions"] < 2


def test_feeding_rows_and_loading_weights_count_beside_the_layers():
    require("cortex-m4")
    options = "--layers", "--no-cycles", "--feed-rows", "--weights", "stream"
    *layers, rest = report("bench", SHAPES, "-t", "cortex-m4", *options)["layers"]
    assert all(x["instructions"] for x in layers) and rest["instructions"] > 48 * 100


def test_freezing_takes_the_model_off_the_heap():
    require("cortex-m4")
    frozen, imported = (
        report("bench", SHAPES, "-t", "cortex-m4", "--no-cycles", *option) for option in (["--frozen"], [])
    )
    assert frozen["heap_bytes"] <= 3072 < imported["code_bytes"] < imported["heap_bytes"]


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    require("cortex-m4")
    disk = tmp_path_factory.mktemp("disk")
    saved(disk, "print('mine')", "model.py")
    command = [*PROGRAM, "emulate", "--target", "cortex-m4", "--files", disk]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield re.search(r"socket://127.0.0.1:\d+", process.stdout.readline())[0]
        process.terminate()


def test_commands_reach_a_board_by_its_port_and_leave_its_files_alone(port, tmp_path):
    model = saved(tmp_path, classifier()[1])
    ran = report("run", SHAPES, EXAMPLES / "drawings/star.png", "--port", port)
    assert (ran["target"], ran["results"][0]["class"]) == ("cortex-m4", 2)
    assert report("verify", model, "--port", port)["inner_tensors"] > 0
    measured = report("bench", model, "--port", port)
    assert measured["instructions"] > 0 and measured["microseconds"] is None
    assert RemoteBoard(port).execute("import os, model; print(os.listdir())") == "mine\n['model.py']\n"


def test_what_a_board_cannot_do_is_refused(port):
    assert_refused("cannot run esp32.*cortex-m4", "verify", SHAPES, "--port", port, "--target", "esp32")
    assert_refused("does not go with --port", "bench", SHAPES, "--port", port, "--frozen")
    assert_refused("cannot listen", "emulate", "--target", "cortex-m4", "--listen", port.rpartition(":")[2])
    assert_refused("cortex-m4", "emulate", "--target", "unix")
    image = board_build("cortex-m4").stock_image()
    assert_refused("cortex_m code.*--board esp32", "emulate", "--target", "ESP32", "--image", image)
    assert_refused("no emulated board's image", "emulate", "--target", "cortex-m4", "--image", SHAPES)
