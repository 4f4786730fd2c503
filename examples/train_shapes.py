"""Trains shapes.tflite on drawings that it makes itself, and writes the labels and samples beside it.

It needs TensorFlow, which Arenite does not: pip install tensorflow pillow
"""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from PIL import Image, ImageDraw

HERE = Path(__file__).parent
SIDE = 48  # of the model's input
PAPER = 192  # the side of a drawing

# The distance of each corner from the centre.
SHAPES = {"circle": [1] * 20, "square": [1] * 4, "star": [1, 0.42] * 5, "triangle": [1] * 3}


def draw(radii: list[float], rng: np.random.Generator) -> Image.Image:
    """In outline or filled, by an unsteady hand."""
    angles = rng.uniform(0, 2 * np.pi) + np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) * np.c_[radii] * rng.uniform(0.85, 1, 2)
    corners += rng.normal(0, 0.2 / len(radii), corners.shape)
    size = rng.uniform(0.22, 0.5)
    points = [tuple(x) for x in PAPER * (size * corners + rng.uniform(size, 1 - size, 2))]
    ink, paper = int(rng.integers(0, 110)), min(int(rng.integers(190, 300)), 255)
    image = Image.new("L", (PAPER, PAPER), paper)
    pen = ImageDraw.Draw(image)
    if rng.random() < 0.25:
        pen.polygon(points, ink)
    pen.line(points + points[:2], ink, int(rng.integers(2, 12)), joint="curve")
    return image


def examples(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    classes = rng.integers(0, len(SHAPES), count)
    drawings = (draw(list(SHAPES.values())[number], rng) for number in classes)
    pixels = np.array([x.resize((SIDE, SIDE), Image.Resampling.BILINEAR) for x in drawings], np.float32)
    return pixels[..., None] / 255, classes


def network() -> keras.Model:
    layers = keras.layers
    x = image = keras.Input((SIDE, SIDE, 1), name="drawing")
    for channels, stride, pooled in [(8, 2, False), (16, 1, True), (24, 1, True), (32, 1, False)]:
        x = layers.Conv2D(channels, 3, stride, "same", use_bias=False)(x)
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
        x = layers.MaxPooling2D()(x) if pooled else x
    x = layers.GlobalAveragePooling2D()(x)
    return keras.Model(image, layers.Dense(len(SHAPES), activation="softmax")(x))


def to_int8(model: keras.Model, samples: np.ndarray) -> bytes:
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([x[None]] for x in samples)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


def main() -> None:
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    pixels, classes = examples(8000, rng)
    model, epochs, batch = network(), 8, 32
    rate = keras.optimizers.schedules.CosineDecay(0.01, epochs * len(pixels) // batch)
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(pixels, classes, batch, epochs, verbose=2, validation_data=examples(1000, rng))

    (HERE / "shapes.tflite").write_bytes(to_int8(model, pixels[:300]))
    (HERE / "labels.txt").write_text("".join(f"{name}\n" for name in SHAPES))
    (HERE / "drawings").mkdir(exist_ok=True)
    for name, radii in SHAPES.items():
        draw(radii, rng).save(HERE / "drawings" / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
