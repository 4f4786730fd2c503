"""The public models, TFLM's figures for them, and Arenite's own as `make bench` last recorded them."""

import json
from pathlib import Path
from statistics import geometric_mean

CORE_MODELS = [
    "ad01_int8",
    "kws_ref_int8",
    "resnet8_int8",
    "vww_96_int8",
    "str_ww_int8",
    "person_detect",
    "micro_speech",
]
CONVOLUTIONAL = ["kws_ref_int8", "resnet8_int8", "vww_96_int8", "person_detect"]

RECORD = Path(__file__).parents[1] / "benchmarks" / "recorded.json"


def model_path(shared, name):
    return shared / "models" / f"{name}.tflite"


def model_names(shared):
    return sorted(path.stem for path in (shared / "models").glob("*.tflite"))


def baselines(shared):
    """By model, for those that TFLM runs."""
    return json.loads((shared / "baselines.json").read_text())["models"]


def recorded():
    """By target, then model."""
    return json.loads(RECORD.read_text())


def mean_ratio(numerators, denominators):
    return geometric_mean(a / b for a, b in zip(numerators, denominators, strict=True))
