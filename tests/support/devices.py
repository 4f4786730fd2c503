"""Real MicroPython for tests, in one line."""

import pytest

from arenite_host.device import missing_packages, open_device
from arenite_host.device.boards import CHIPS

EMULATED_TARGETS = list(CHIPS)
ONE_TARGET_PER_INSTRUCTION_SET = ["cortex-m4", "esp32", "esp32c3"]


def require(target):
    """Skip the test if this machine cannot run the target."""
    if missing := missing_packages(target):
        pytest.skip(f"the {target} emulator needs the Debian packages {' '.join(missing)}")


def device_for(target, **options):
    """`open_device`, or a skip: `with device_for("esp32", files=folder) as device:`."""
    require(target)
    return open_device(target, **options)


def run_on(target, script, **options):
    """What the script prints on a new device: `run_on("cortex-m4", "import model", files=folder)`."""
    with device_for(target, **options) as device:
        return device.execute(script)
