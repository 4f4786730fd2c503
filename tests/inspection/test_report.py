import pytest

from arenite_host.catalog import all_boards
from arenite_host.model.reader import read_model
from support.builder import Builder
from support.commands import SHAPES, arenite, assert_refused, report, saved
from support.sample_models import control_flow


def test_the_figures_are_those_of_the_builds(tmp_path):
    facts = report("inspect", SHAPES, "--no-boards")
    for memory, options in [(facts, []), (facts["whole_tensors"], ["--whole-tensors"])]:
        built = report("compile", SHAPES, "-t", "cortex-m4", "-o", tmp_path, *options)
        assert all(memory[key] == built[key] for key in ("arena_bytes", "code_bytes", "flash_bytes"))
    (image,) = facts["inputs"]
    assert (image["shape"], image["dtype"], image["zero_point"]) == ([1, 48, 48, 1], "int8", -128)
    assert image["scale"] == pytest.approx(1 / 255)
    layers = facts["layers"]
    assert [x["macs"] for x in layers[:3]] == [24 * 24 * 8 * 9, 24 * 24 * 16 * 9 * 8, 0]
    assert layers[1]["weight_bytes"] >= 16 * 9 * 8 and all(x["code_bytes"] for x in layers)
    peak = max(layers, key=lambda x: x["live_bytes"])
    assert peak["operator"] == facts["peak_operator"]
    assert 0.9 * facts["arena_bytes"] < peak["live_bytes"] <= facts["arena_bytes"]


def test_each_board_is_judged_frozen_and_deployed(tmp_path):
    net = Builder()
    model = saved(tmp_path, net.build(net.dense(net.input((1, 1000)), 300)))
    boards = {x["board"]: x for x in report("inspect", model)["boards"]}
    assert sorted(boards) == sorted(board.name for board in all_boards())
    roomy, short_of_heap, small = boards["NUCLEO_H743ZI"], boards["ESP32_GENERIC"], boards["NUCLEO_F411RE"]
    assert not roomy["frozen"]
    assert "heap" in short_of_heap["deployed"][0] and not short_of_heap["streamed"]
    assert "flash" in small["frozen"][0] and "flash" in small["streamed"][0]


def test_subgraphs_and_state_are_shown(tmp_path):
    model = saved(tmp_path, control_flow()[1])
    facts = report("inspect", model, "--no-boards", "--target", "portable")
    assert facts["persistent_bytes"] >= 16 * 4
    subgraphs = read_model(model).subgraphs
    assert {x["subgraph"] for x in facts["layers"]} == set(range(len(subgraphs)))
    assert all(subgraphs[x["subgraph"]].operators[x["operator"]].kind == x["kind"] for x in facts["layers"])


def test_names_stay_text_in_the_terminal(tmp_path):
    net = Builder()
    x = net.input((1, 4), name="[red]:smile:\x1b]0;title\x07\n\u202e")
    out = arenite("inspect", saved(tmp_path, net.build(net.dense(x, 2)), "\x1b[2J.tflite"), "--no-boards").out
    assert r"[red]:smile:\x1b]0;title\x07\n\u202e" in out and out.startswith(r"\x1b[2J.tflite")
    assert out.replace("\n", "").isprintable()


def test_a_failure_leaves_the_earlier_page(tmp_path):
    page = saved(tmp_path, "earlier", "page.html")
    assert_refused("limit is 100", "inspect", SHAPES, "--ram", "100", "--html", page)
    assert page.read_text() == "earlier"
