"""Hears "yes" and "no" through an I2S microphone, while another asyncio task blinks an LED.

    arenite deploy audio_preprocessor_int8.tflite --name front
    arenite deploy micro_speech.tflite --name speech

Both models are from TFLM's micro_speech. The first turns 30 ms of sound into a row of features, and the second
names a second of those.
"""

import asyncio

import front
import speech
from machine import I2S, Pin

import arenite
from arenite.audio import Window

LABELS = (None, None, "yes", "no")  # after silence and other words
CERTAINTY = 0.8
HOP = 320  # samples from one row to the next
ROWS_PER_RUN = 5
ROWS_AFTER_A_WORD = 75  # by when it has left the window, so that it is named once


async def listen(microphone: I2S) -> None:
    extractor, classifier = arenite.Interpreter(front), arenite.Interpreter(speech)
    window = Window(extractor.input(0).size, HOP, bits=32)
    stream, chunk = asyncio.StreamReader(microphone), bytearray(1024)
    row = extractor.output(0).size
    features = memoryview(bytearray(classifier.input(0).size))
    wanted = len(features) // row  # rows before the next run
    last = None
    while True:
        window.push(chunk, await stream.readinto(chunk))
        while window.pull(extractor.input(0)):
            extractor.invoke()
            features[:-row] = features[row:]
            features[-row:] = extractor.output(0).data
            wanted -= 1
            if wanted == 0:
                classifier.input(0).data[:] = features
                await classifier.invoke_async(slice_us=2000)
                label, score = classifier.output(0).top(1, LABELS)[0]
                wanted = ROWS_PER_RUN
                heard = label if score >= CERTAINTY else None
                if heard and heard == last:  # one run alone may have heard half a word
                    print(heard)
                    heard, wanted = None, ROWS_AFTER_A_WORD
                last = heard


async def blink(led: Pin) -> None:
    while True:
        led.value(not led.value())
        await asyncio.sleep_ms(100)


async def main() -> None:
    # The pins are an ESP32's. The buffer holds the sound that arrives during a run.
    microphone = I2S(
        0, sck=Pin(32), ws=Pin(25), sd=Pin(33), mode=I2S.RX, bits=32, format=I2S.MONO, rate=16000, ibuf=8000
    )
    await asyncio.gather(listen(microphone), blink(Pin(2, Pin.OUT)))


asyncio.run(main())
