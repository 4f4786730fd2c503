"""Looks for a person in camera frames that arrive line by line. Neither a frame nor the input is ever whole.

    arenite deploy person_detect.tflite --name detector --feed-rows

The camera here answers each byte on a UART with a frame of grey pixels. Any `readinto` that gives a line will do.
"""

import detector
from machine import UART

import arenite
from arenite.image import GREY, Scaler

WIDTH, HEIGHT = 160, 120
LABELS = ("nobody", "person")

net = arenite.Interpreter(detector)
scaler = Scaler(net.input(0), WIDTH, HEIGHT, GREY)
camera = UART(1, 921600, timeout=1000, timeout_char=100)


def read_line(line: memoryview) -> int:
    return camera.readinto(line) or 0  # a UART gives None when it times out


while True:
    camera.write(b"F")
    net.feed(scaler.rows(read_line))
    print(LABELS[net.output(0).argmax()])
