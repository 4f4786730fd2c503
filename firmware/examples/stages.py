"""A doorbell whose camera frame, model and sound clip take turns in the same RAM.

    arenite deploy person_detect.tflite --name detector

The camera answers each byte on a UART with a frame of grey pixels. When it shows a person, a second of sound
is saved to `visitor.raw`.
"""

import detector
from machine import I2S, UART, Pin

import arenite
from arenite.image import GREY, Scaler
from arenite.lifetime import LifetimeArena

WIDTH, HEIGHT = 160, 120
RATE = 16000
CAPTURE, SCALE, RUN, DECIDE, RECORD = range(5)

arena = arenite.Arena(32 * 1024)
net = arenite.Interpreter(detector, arena)

# The frame is placed clear of the model's input, since both are in use at SCALE. The clip lies over everything.
stages = LifetimeArena(arena=arena)
stages.add_model(net, SCALE, RUN, DECIDE)
frame = stages.allocate(4, WIDTH * HEIGHT, CAPTURE, SCALE, "frame")
clip = stages.allocate(4, 2 * RATE, RECORD, RECORD, "clip")
stages.commit()

scaler = Scaler(net.input(0), WIDTH, HEIGHT, GREY)
camera = UART(1, 921600, timeout=1000, timeout_char=100)
microphone = I2S(
    0, sck=Pin(32), ws=Pin(25), sd=Pin(33), mode=I2S.RX, bits=16, format=I2S.MONO, rate=RATE, ibuf=4000
)

while True:
    camera.write(b"F")
    if camera.readinto(stages.resolve(frame)) != frame.size:
        raise OSError("the camera sent too little")
    scaler.convert(stages.resolve(frame))
    net.invoke()
    if net.output(0).argmax() == 1:
        microphone.readinto(stages.resolve(clip))
        with open("visitor.raw", "wb") as file:
            file.write(stages.resolve(clip))
        print("recorded a visitor")
