"""Real MicroPython to run on: the unix port, emulated boards, and boards on a serial port."""

from arenite_host.device.base import Device, DeviceError
from arenite_host.device.boards import missing_packages
from arenite_host.device.emulator import serve_emulator, start_emulator
from arenite_host.device.opening import build_image, open_device
from arenite_host.device.remote import RemoteBoard

__all__ = [
    "Device",
    "DeviceError",
    "RemoteBoard",
    "build_image",
    "missing_packages",
    "open_device",
    "serve_emulator",
    "start_emulator",
]
