"""TFLM's speech example: a model that turns samples into features, and one that classifies those."""

import wave

import numpy as np
import pytest

from arenite_host.compiler import compile_model
from support.matching import TARGETS, Case, assert_matches, device_with

pytestmark = pytest.mark.parametrize("target", TARGETS)

LABELS = ["silence", "unknown", "yes", "no"]
FRAME, STEP = 480, 320

# The models share the head, so the features wait outside the arena.
CLASSIFY = """
import arenite, front, speech
state = sum(model.ARENA_BYTES - model.HEAD_BYTES for model in (front, speech))
arena = arenite.Arena(max(front.HEAD_BYTES, speech.HEAD_BYTES) + state)
extractor, classifier = arenite.Interpreter(front, arena), arenite.Interpreter(speech, arena)
for word in {words}:
    extractor.reset()
    features = bytearray()
    with open(word, "rb") as samples:
        for frame in range(49):
            samples.seek(2 * {step} * frame)
            samples.readinto(extractor.input(0).data)
            extractor.invoke()
            features.extend(extractor.output(0).data)
    classifier.input(0).data[:] = features
    classifier.invoke()
    print(bytes(classifier.output(0).data).hex())
"""


def recording(shared, word):
    with wave.open(str(shared / f"inputs/speech/{word}_1000ms.wav")) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)


def test_features_equal_tflms(target, shared):
    loud = np.random.default_rng(0).integers(-32768, 32768, 2 * FRAME, np.int16)
    samples = np.concatenate([recording(shared, "yes")[: 24 * FRAME], loud, np.zeros(FRAME, np.int16)])
    model = (shared / "models/audio_preprocessor_int8.tflite").read_bytes()
    assert_matches(target, Case(model, [[frame] for frame in samples.reshape(-1, 1, FRAME)]))


def test_two_models_in_one_arena_classify_the_recordings(target, shared):
    words = ["yes", "no", "silence"]
    front = compile_model(shared / "models/audio_preprocessor_int8.tflite", target, "front")
    speech = compile_model(shared / "models/micro_speech.tflite", target, "speech")
    files = {word: recording(shared, word).tobytes() for word in words}
    with device_with(front, speech, files=files) as device:
        printed = device.execute(CLASSIFY.format(words=words, step=STEP), timeout=600)
    assert [LABELS[np.frombuffer(bytes.fromhex(line), np.int8).argmax()] for line in printed.split()] == words
