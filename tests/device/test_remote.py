from types import SimpleNamespace

import pytest

from arenite_host.device import DeviceError, RemoteBoard, remote


def plug_in(monkeypatch, *boards):
    built_in = SimpleNamespace(device="built-in", vid=None)
    ports = [built_in, *(SimpleNamespace(device=name, vid=0xF055) for name in boards)]
    monkeypatch.setattr(remote, "comports", lambda: ports)


def test_the_only_board_on_usb_is_chosen(monkeypatch):
    plug_in(monkeypatch, "first")
    assert RemoteBoard().port == "first"


@pytest.mark.parametrize(
    ("boards", "message"), [((), "No board"), (("b", "a"), "a, b. Choose one with --port")]
)
def test_no_board_or_several_are_refused(monkeypatch, boards, message):
    plug_in(monkeypatch, *boards)
    with pytest.raises(DeviceError, match=message):
        RemoteBoard()


def test_a_port_that_will_not_open_gives_the_remedy(tmp_path):
    with pytest.raises(DeviceError, match=r"busy.*close any editor"):
        RemoteBoard(str(tmp_path / "port")).execute("pass")
