"""Two models in one arena: one looks for a person, and if there is none, the other says what is there.

    arenite deploy person_detect.tflite --name detector
    arenite deploy resnet8_int8.tflite --name cifar

The camera answers each byte on a UART with a frame of RGB565 pixels.
"""

import cifar
import detector
from machine import UART

import arenite
from arenite.image import RGB565_BE, Scaler

WIDTH, HEIGHT = 96, 96
THINGS = ("airplane", "car", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")

# They share the head, and each adds its own state.
models = detector, cifar
arena = arenite.Arena(max(m.HEAD_BYTES for m in models) + sum(m.ARENA_BYTES - m.HEAD_BYTES for m in models))
people, things = (arenite.Interpreter(model, arena) for model in models)
to_people, to_things = (Scaler(net.input(0), WIDTH, HEIGHT, RGB565_BE) for net in (people, things))

camera = UART(1, 921600, timeout=1000, timeout_char=100)
frame = bytearray(2 * WIDTH * HEIGHT)

while True:
    camera.write(b"F")
    if camera.readinto(frame) != len(frame):
        raise OSError("the camera sent too little")
    # Fill, run and read one model before turning to the other, which overwrites it.
    to_people.convert(frame)
    people.invoke()
    if people.output(0).argmax() == 1:
        print("person")
    else:
        to_things.convert(frame)
        things.invoke()
        print(THINGS[things.output(0).argmax()])
