"""Stands in for `machine` on a board. Each bus plays the file of its name, and raises EOFError at its end."""

import io


class _Recording(io.IOBase):
    def __init__(self, *arguments, **options):
        self._file = open(type(self).__name__, "rb")  # noqa: SIM115

    def readinto(self, buffer):
        got = self._file.readinto(buffer)
        if not got:
            raise EOFError
        return got

    def ioctl(self, request, wanted):
        return wanted if request == 3 else -1  # always ready when polled


class I2S(_Recording):
    RX = MONO = 0


class UART(_Recording):
    def write(self, data):
        return len(data)


class I2C(_Recording):
    def writeto_mem(self, address, register, data):
        pass

    def readfrom_mem_into(self, address, register, buffer):
        self.readinto(buffer)


class Pin:
    OUT = 1
    changes = 0

    def __init__(self, *arguments):
        self._level = False

    def value(self, level=None):
        if level is not None:
            self._level = level
            Pin.changes += 1
        return self._level
