"""Names gestures from an MPU-6050 accelerometer on I2C.

    arenite deploy magic_wand.tflite --name wand

The model takes the last 128 readings of x, y and z, in thousandths of g at 25 Hz, as TFLM's magic wand does.
"""

import struct
import time
from array import array

import wand
from machine import I2C

import arenite

LABELS = ("wing", "ring", "slope", None)
CERTAINTY = 0.8
PERIOD_MS = 40
READINGS_PER_RUN = 8

ADDRESS, POWER_REGISTER, ACCELERATION_REGISTER = 0x68, 0x6B, 0x3B
COUNTS_PER_G = 16384

net = arenite.Interpreter(wand)
bus = I2C(0)
bus.writeto_mem(ADDRESS, POWER_REGISTER, b"\0")  # wakes it

# A run overwrites its input, so the window is kept outside the arena.
window = array("f", bytes(4 * net.input(0).size))
reading = bytearray(6)
wanted = len(window) // 3  # readings before the next run
due_ms = time.ticks_ms()

while True:
    due_ms = time.ticks_add(due_ms, PERIOD_MS)
    time.sleep_ms(max(time.ticks_diff(due_ms, time.ticks_ms()), 0))
    bus.readfrom_mem_into(ADDRESS, ACCELERATION_REGISTER, reading)
    window[:-3] = window[3:]
    window[-3:] = array("f", [count * 1000 / COUNTS_PER_G for count in struct.unpack(">3h", reading)])
    wanted -= 1
    if wanted == 0:
        net.input(0).set(window)
        net.invoke()
        label, score = net.output(0).top(1, LABELS)[0]
        wanted = READINGS_PER_RUN
        if label and score >= CERTAINTY:
            print(label)
            wanted = len(window) // 3  # so that it is named once
