"""`arenite flash`. dfu-util and st-flash are only asked for their help: run, they would write to any board."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import esptool
import pytest

from arenite_host.catalog import all_boards, find_board
from arenite_host.device.sources import micropython_source
from arenite_host.firmware.record import record_file
from arenite_host.output import write_files
from support.commands import SHAPES, arenite, assert_refused, report

ESP32S = [pytest.param(board, id=board.name) for board in all_boards() if board.port == "esp32"]
STM32S = [pytest.param(board, id=board.name) for board in all_boards() if board.port == "stm32"]


def built(folder, board, size=1000):
    images = dict.fromkeys(board.flashing.images, bytes(size))
    write_files(folder, images | record_file(board.name, list(images)))
    return folder


def commands(*arguments):
    result = arenite("flash", *arguments, "--dry-run")
    assert result.status == 0, result.err
    return list(map(shlex.split, result.out.splitlines()))


def board_folder(board):
    return micropython_source() / "ports" / board.port / "boards" / board.name


@pytest.mark.parametrize("board", ESP32S)
@pytest.mark.parametrize("erase", [False, True])
def test_esptool_parses_its_command(tmp_path, board, erase):
    port = str(tmp_path / "port")
    [command] = commands(built(tmp_path, board), "--port", port, *["--erase"] * erase)
    assert command[:3] == [sys.executable, "-m", "esptool"]
    # It checks every word before it opens the port, which does not exist.
    with pytest.raises(esptool.FatalError, match="Could not open"):
        esptool.main(command[3:])
    with pytest.raises(SystemExit, match="2"):
        esptool.main([*command[3:], "--erase-most"])
    facts = json.loads((board_folder(board) / "board.json").read_text())
    assert command[command.index("--chip") + 1] == facts["mcu"]
    assert int(command[-2], 0) == int(facts["deploy_options"]["flash_offset"], 0)
    assert ("--erase-all" in command) == erase


@pytest.mark.parametrize("board", STM32S)
@pytest.mark.parametrize("erase", [False, True])
def test_an_stm32s_commands_use_the_tools_own_words(tmp_path, board, erase):
    tool = board.flashing.tool
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    usage = subprocess.run(
        [tool, "--help"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout
    found = commands(built(tmp_path, board), *["--erase"] * erase)
    words = [word for command in found for argument in command for word in argument.split(":")]
    assert {x for x in words if re.fullmatch("[a-z-]+", x)} <= set(re.findall("[a-z-]+", usage))
    assert any("erase" in word for word in words if "/" not in word) == erase
    written = [(re.search(r"firmware\d?\.bin", x), re.search("0x[0-9a-f]+", x)) for x in map(" ".join, found)]
    assert {name[0]: int(address[0], 0) for name, address in written if name} == board.flashing.images


@pytest.mark.parametrize("board", STM32S)
def test_an_stm32s_addresses_are_micropythons(tmp_path, board):
    query = "all:;@echo $(firstword $(LD_FILES)) $(or $(TEXT0_ADDR),0x08000000) $(TEXT1_ADDR)"
    (tmp_path / "Makefile").write_text(f"include {board_folder(board)}/mpconfigboard.mk\n{query}")
    script, *addresses = subprocess.check_output(["make", "-s"], cwd=tmp_path, text=True).split()
    assert list(board.flashing.images.values()) == [int(address, 0) for address in addresses]
    regions = (board_folder(board).parents[1] / script).read_text()
    assert board.flashing.disk_address == int(re.search(r"FLASH_FS .*ORIGIN = (\w+)", regions)[1], 0)


def test_the_tool_is_run_for_each_image_and_stops_at_a_failure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    built(tmp_path / "build/firmware", find_board("PYBV11"))
    assert_refused("dfu-util is not on PATH.*apt-get install dfu-util", "flash")
    tool, log = tmp_path / "dfu-util", tmp_path / "log"
    tool.write_text('#!/bin/sh\necho "$6" >> log\n')
    tool.chmod(0o755)
    assert arenite("flash").status == 0
    assert log.read_text().split() == ["0x8000000", "0x8020000:leave"]
    tool.write_text('#!/bin/sh\necho "$6" >> log\nexit 74\n')
    assert_refused("DFU mode", "flash")
    assert len(log.read_text().split()) == 3


def test_what_would_harm_the_board_is_refused(tmp_path):
    esp32, port = find_board("ESP32_GENERIC"), ["--port", tmp_path / "port"]
    folder = built(tmp_path / "large", esp32, 2 << 20)
    assert_refused("filesystem starts after 2,093,056.*--erase", "flash", folder, *port, "--dry-run")
    assert commands(folder, *port, "--erase")
    assert_refused("is for ESP32_GENERIC", "flash", folder, "--board", "PYBV11", "--dry-run")
    assert_refused("Run `arenite firmware` first", "flash", tmp_path, "--dry-run")
    assert_refused("firmware0.bin is missing", "flash", tmp_path, "--board", "PYBV11", "--dry-run")
    # The image of an earlier build is still in the folder.
    report("firmware", SHAPES, "--board", esp32.name, "--manifest-only", "-o", folder)
    assert_refused("only a manifest", "flash", folder, *port, "--dry-run")
    (folder / "firmware.json").unlink()
    assert commands(folder, *port, "--erase", "--board", esp32.name)


def test_make_passes_its_variables_on(pytestconfig):
    def make(*words):
        command = ["make", "--dry-run", "--silent", "--old-file=.venv/installed", *words]
        return subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True).split()[1:]

    assert make("firmware", "BOARD=B", "MODEL=a b") == ["firmware", "a", "b", "--board", "B"]
    assert make("flash", "PORT=P", "ERASE=0") == ["flash", "--port", "P"]
    assert make("flash", "PORT=P", "ERASE=1") == ["flash", "--port", "P", "--erase"]
