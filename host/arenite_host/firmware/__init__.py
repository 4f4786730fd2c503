"""Freezes models into a firmware image, and writes that to a board."""

from .flashing import flash, flash_commands
from .making import Firmware, make_firmware

__all__ = ["Firmware", "flash", "flash_commands", "make_firmware"]
