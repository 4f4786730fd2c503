import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from arenite_host.device import DeviceError
from arenite_host.device.cache import cached, run_tool
from arenite_host.device.sources import micropython_source


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("ARENITE_CACHE", str(tmp_path))


def test_rivals_fill_a_folder_once_and_all_see_it_whole():
    fills = []

    def fill(folder):
        fills.append(folder)
        time.sleep(0.1)
        (folder / "result").touch()

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda _: (cached("thing", fill) / "result").exists(), range(3)))
    assert len(fills) == 1


def test_a_failed_fill_leaves_nothing_for_the_next():
    with pytest.raises(DeviceError, match="sh failed"):
        cached("thing", lambda folder: run_tool("sh", "-c", "touch half; false", cwd=folder))
    assert not (cached("thing", lambda folder: None) / "half").exists()


def test_micropy_dir_must_be_a_checkout(monkeypatch, tmp_path):
    monkeypatch.setenv("MICROPY_DIR", str(tmp_path))
    with pytest.raises(DeviceError, match="no MicroPython checkout"):
        micropython_source()
