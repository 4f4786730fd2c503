"""The page of `inspect --html`, in headless Chromium."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from support.builder import Builder
from support.commands import SHAPES, report, saved

HOSTILE = "\"'></svg></td><script>alert(1)</script><img src=x onerror=alert(2)>&amp; $map ]]>"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if not program:
        pytest.skip("the page's tests need the Debian package chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's page. It may fetch nothing, and raise no error or dialog."""
    page, events = browser.new_page(viewport={"width": 1200, "height": 900}), []
    for event in ("request", "pageerror", "dialog"):
        page.on(event, lambda happening: events.append(happening))

    def open_page(model, *options):
        facts = report("inspect", model, "--no-boards", "--html", tmp_path / "page.html", *options)
        page.goto((tmp_path / "page.html").as_uri())
        return page, facts

    yield open_page
    assert len(events) == 1, events
    page.close()


def test_the_map_shows_the_plan(show):
    page, facts = show(SHAPES)
    peak = max(x["live_bytes"] for x in facts["layers"])
    assert f"peak: {peak:,} bytes live, at operator {facts['peak_operator']}" in page.text_content("#peak")
    boxes = np.array(
        page.eval_on_selector_all(
            ".tensor rect", "all => all.map(x => x.getBBox()).map(b => [b.x, b.y, b.width, b.height])"
        )
    )
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    overlaps = (np.minimum(ends[:, None], ends) - np.maximum(starts[:, None], starts) > 0.05).all(-1)
    assert len(boxes) > 48 and not np.triu(overlaps, 1).any()
    # Heights are to scale: the input's share of the plot is its share of the arena.
    image = page.locator(".tensor[data-details*='an input']").evaluate("x => x.getBBox().height")
    assert image / (ends[:, 1].max() - starts[:, 1].min()) == pytest.approx(2304 / facts["arena_bytes"], 0.02)


def test_pointing_gives_details_and_layers_have_bars(show):
    page, facts = show(SHAPES)
    assert page.is_hidden("#details")
    page.locator(".tensor[data-details*='operator 2 '] rect").first.hover()
    details = page.inner_text("#details")
    assert "int8 1x12x12x16, 2,304 bytes\nwritten by operator 2 (MAX_POOL_2D)\n192 bytes at" in details
    row = page.locator("tr[data-details]").nth(1)
    row.hover()
    assert facts["layers"][1]["tensor"] in page.inner_text("#details")
    assert row.locator(".bar").first.evaluate("x => x.style.getPropertyValue('--share')") == "100.0%"
    page.hover("h1")
    assert page.is_hidden("#details")
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_persistent_section_is_marked(show, tmp_path):
    net = Builder()
    x, handle = net.input((1, 64), "float32"), net.handle("last")
    total = net.add(net.read(handle, x), x)
    net.assign(handle, x)
    page, facts = show(saved(tmp_path, net.build(total)))
    page.hover(".persistent")
    assert facts["persistent_bytes"] >= 256
    assert f"persistent section\n{facts['persistent_bytes']} bytes" in page.inner_text("#details")


def test_names_stay_text(show, tmp_path):
    net = Builder()
    y = net.dense(net.input((1, 64), name=HOSTILE), 64)
    y.name = f"{HOSTILE}\0"
    model = saved(tmp_path, net.build(y), "<img src=x onerror=alert(3)>.tflite")
    page, _ = show(model, "--svg", tmp_path / "map.svg")
    assert page.inner_text("h1") == model.name and page.title().startswith(model.name)
    assert page.locator("td", has_text=HOSTILE).count() == 2
    for pointed in (".tensor rect", "tr[data-details]"):
        page.locator(pointed).first.hover()
        assert HOSTILE in page.inner_text("#details")
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    tags = {x.tag.partition("}")[2] for x in ElementTree.parse(tmp_path / "map.svg").iter()}
    assert tags == {"svg", "style", "rect", "path", "text", "g"}
