"""The programs in firmware/examples, unchanged, on the emulated Cortex-M4 with recordings for sensors."""

import wave
import zlib
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from arenite_host.compiler import compile_model
from arenite_host.options import Options
from arenite_host.reference import run_reference
from support.matching import device_with

EXAMPLES = Path(__file__).parents[2] / "firmware/examples"

SCRIPT = """
import sys, recorded_machine
sys.modules["machine"] = recorded_machine
try:
    import example
except EOFError:
    pass
"""


@cache
def compiled(shared, model, name, options=None):
    return compile_model(shared / f"models/{model}.tflite", "cortex-m4", name, options)


def run_example(name, builds, then="", **recordings):
    sources = {
        "example.py": EXAMPLES / name,
        "recorded_machine.py": Path(__file__).with_name("recorded_machine.py"),
    }
    files = {name: path.read_bytes() for name, path in sources.items()} | recordings
    with device_with(*builds, files=files, heap_bytes=600_000) as board:
        return board.execute(SCRIPT + then).splitlines()


def sound(shared, *words):
    def samples(word):
        with wave.open(str(shared / f"inputs/speech/{word}_1000ms.wav")) as file:
            return np.frombuffer(file.readframes(file.getnframes()), "<i2")

    return np.concatenate([samples(word) for word in words])


def grey_frames(shared, *names):
    """Of 160 x 120, with the picture in the middle."""
    pictures = (
        Image.open(shared / f"inputs/person/{name}.bmp").convert("L").resize((120, 120)) for name in names
    )
    return b"".join(np.pad(picture, ((0, 0), (20, 20))).tobytes() for picture in pictures)


def test_gestures(shared):
    """The movements are made up, so TFLM says what they should be called."""
    angle = np.clip((np.arange(400) % 200 - 100) / 45, 0, 1) * 2 * np.pi  # two circles, with rests
    counts = np.stack([12000 * (np.cos(angle) - 1), 0 * angle, 16000 + 12000 * np.sin(angle)], 1).astype(
        ">i2"
    )
    model = (shared / "models/magic_wand_float.tflite").read_bytes()
    windows = np.lib.stride_tricks.sliding_window_view(counts / 16.384, (128, 3))[::8].astype(np.float32)
    scores = run_reference(model, [[window.reshape(1, 128, 3, 1)] for window in windows]).outputs
    expected, at = [], 0
    while at < len(scores):
        score = scores[at][0].ravel()
        is_named = score.argmax() < 3 and score.max() >= 0.8
        expected += [("wing", "ring", "slope")[score.argmax()]] if is_named else []
        at += 16 if is_named else 1
    assert expected
    wand = compiled(shared, "magic_wand_float", "wand")
    assert run_example("gestures.py", [wand], I2C=counts.tobytes()) == expected


def test_keywords(shared):
    builds = compiled(shared, "audio_preprocessor_int8", "front"), compiled(shared, "micro_speech", "speech")
    samples = sound(shared, "silence", "yes", "silence", "no", "silence").astype("<i4") << 16
    *words, blinks = run_example(
        "keywords.py", builds, "print(recorded_machine.Pin.changes)", I2S=samples.tobytes()
    )
    assert words == ["yes", "no"]
    assert int(blinks) > 3


def test_person(shared):
    detector = compiled(shared, "person_detect", "detector", Options(feed_rows=True))
    frames = grey_frames(shared, "person", "no_person", "person")
    assert run_example("person.py", [detector], UART=frames) == ["person", "nobody", "person"]


def test_two_models(shared):
    person = np.asarray(Image.open(shared / "inputs/person/person.bmp").convert("RGB"))
    ship = (np.fromfile(shared / "inputs/cifar/ship.i8", np.uint8) ^ 128).reshape(32, 32, 3)
    pictures = person, ship.repeat(3, 0).repeat(3, 1), person
    frames = ((np.array(pictures, int) >> [3, 2, 3]) @ [1 << 11, 1 << 5, 1]).astype(">u2")
    builds = compiled(shared, "person_detect", "detector"), compiled(shared, "resnet8_int8", "cifar")
    assert run_example("two_models.py", builds, UART=frames.tobytes()) == ["person", "ship", "person"]


def test_stages(shared):
    samples = sound(shared, "yes", "no")
    printed = run_example(
        "stages.py",
        [compiled(shared, "person_detect", "detector")],
        "import binascii; print(binascii.crc32(open('visitor.raw', 'rb').read()))",
        UART=grey_frames(shared, "person", "no_person", "person"),
        I2S=samples.tobytes(),
    )
    assert printed == ["recorded a visitor"] * 2 + [str(zlib.crc32(samples[16000:].tobytes()))]
