"""Converts the networks in every usual way. It runs in an environment of its own, which has TensorFlow.

python convert.py FOLDER
"""

import sys
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from networks import NETWORKS

OPS = tf.lite.OpsSet
MODES = ("float", "default", "int8", "int16x8", "float16")
BROKEN_IN_INT16 = (
    "activations",
    "arithmetic",
    "attention",
    "causal_attention",
    "embedding",
    "masked_embedding",
    "unrolled",
)


def samples(model, count):
    """Smooth values with some noise, of varying strength, so that pooling leaves them distinct."""
    rng = np.random.default_rng(0)
    shape = (count, *model.input.shape[1:])
    if model.input.dtype == "int32":
        return rng.integers(-20, 100, shape, np.int32).clip(0)
    ramps = np.sin(np.indices(shape).sum(axis=0) / 5)
    return ((ramps + rng.normal(0, 0.5, shape)).T * rng.uniform(0.3, 1, count)).T.astype(np.float32)


def as_if_trained(model):
    """Fresh weights have no biases and no statistics, which would hide faults and fade in deep networks."""
    rng = np.random.default_rng(0)
    for weight in model.weights:
        if weight.name in ("bias", "beta", "alpha"):
            weight.assign(weight + rng.normal(0, 0.1, weight.shape).astype(np.float32))
    norms = [x for x in model._flatten_layers() if isinstance(x, keras.layers.BatchNormalization)]
    for layer in norms:
        layer.momentum = 0.0
    if norms:
        model(samples(model, 8), training=True)
    return model


def convert(model, mode):
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if mode != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if mode in ("int8", "int16x8"):
        converter.representative_dataset = lambda: ([x[None]] for x in samples(model, 8))
    if mode == "int8":
        converter.target_spec.supported_ops = [OPS.TFLITE_BUILTINS_INT8]
        converter.inference_output_type = tf.int8
        if model.input.dtype == "float32":
            converter.inference_input_type = tf.int8
    if mode == "int16x8":
        wide = OPS.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [wide, OPS.TFLITE_BUILTINS]
    return converter.convert()


def can_convert(name, mode):
    """For these the converter itself fails, or writes scales or types that make no sense or that LiteRT cannot run."""
    return mode != "int16x8" or name not in BROKEN_IN_INT16


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, build in NETWORKS.items():
        for mode in filter(partial(can_convert, name), MODES):
            keras.backend.clear_session()
            keras.utils.set_random_seed(0)
            model = as_if_trained(build(unroll=mode.startswith("int")))
            (folder / f"{name}-{mode}.tflite").write_bytes(convert(model, mode))
        np.save(folder / f"{name}.npy", samples(model, 2))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
