"""Camera frames into inputs, against numpy and Pillow."""

import numpy as np
import pytest
from PIL import Image

from arenite_host.compiler import compile_model
from arenite_host.options import Options
from runtime.scripts import check, convolutional, edges

FORMATS = ["GREY", "RGB888", "RGB565_BE", "RGB565_LE"]

# Each input, the scaler's options for it, and the stored value of a level.
INPUTS = [
    (((1, 6, 8, 1), "int8", 1 / 255, -128), {}, lambda level: level - 128),
    (((1, 9, 5, 3), "uint8", 1 / 255, 0), {}, lambda level: level),
    (((1, 4, 4, 3), "int16", 1 / 32768, 0), {}, lambda level: 257 * level - 32768),
    (((1, 7, 6, 3), "float32"), {"span": (-255, 255)}, lambda level: 2 * level - 255),
    (((1, 5, 7), "int8", 1.0, 0), {"span": (0, 255)}, lambda level: np.minimum(level, 127)),
    (((1, 3, 3, 1), "int8", 1.0, 0), {"levels": bytes(range(255, -1, -1))}, lambda level: 255 - level),
]


def build(target):
    return compile_model(edges(*(given for given, _, _ in INPUTS)), target, "m")


def random_frame(rng, width, height, pixel_format):
    """Its bytes, and its pixels as RGB."""
    if pixel_format in ("GREY", "RGB888"):
        pixels = rng.integers(0, 256, (height, width, 1 if pixel_format == "GREY" else 3), np.uint8)
        return pixels.tobytes(), np.broadcast_to(pixels, (height, width, 3))
    red, green, blue = (rng.integers(0, levels, (height, width)) for levels in (32, 64, 32))
    packed = (red << 11 | green << 5 | blue).astype(">u2" if pixel_format.endswith("BE") else "<u2")
    return packed.tobytes(), np.stack(
        [red << 3 | red >> 2, green << 2 | green >> 4, blue << 3 | blue >> 2], -1
    )


def resized(pixels, rows, columns, channels):
    for axis, parts in enumerate((rows, columns)):
        length = pixels.shape[axis]
        if length < parts:
            pixels = pixels.take((2 * np.arange(parts) + 1) * length // (2 * parts), axis)
    sums = np.dstack([pixels, np.ones(pixels.shape[:2], int)])
    for axis, parts in enumerate((rows, columns)):
        sums = np.add.reduceat(sums, np.arange(parts) * sums.shape[axis] // parts, axis)
    means = (sums[..., :3] + sums[..., 3:] // 2) // sums[..., 3:]
    return means if channels == 3 else (means @ [77, 150, 29] + 128) >> 8


@pytest.mark.parametrize("target", ["unix", "portable", "cortex-m4", "cortex-m0", "esp32", "esp32c3"])
def test_whole_frames_and_lines_equal_numpys(target):
    rng = np.random.default_rng(0)
    cases, files, expected = [], {}, []
    for number in range(48):
        index, pixel_format = number % 6, FORMATS[number // 6 % 4]
        (shape, dtype, *_), options, stored = INPUTS[index]
        width, height = rng.integers(1, 30, 2).tolist()
        left, top = rng.integers([width, height]).tolist()
        wide, high = rng.integers(1, [width - left + 1, height - top + 1]).tolist()
        if number % 5:
            left, top, wide, high = left // 4, top // 4, width - left // 2, height - top // 2
        files[f"f{number}"], pixels = random_frame(rng, width, height, pixel_format)
        cases.append((index, width, height, pixel_format, {"crop": (left, top, wide, high), **options}))
        levels = resized(pixels[top : top + high, left : left + wide], *(*shape, 1)[1:4])
        expected += [stored(levels).astype(dtype).tobytes().hex()] * 2
    printed = check(
        """
        from arenite import image
        net = arenite.Interpreter(m)
        for number, (index, width, height, pixel_format, options) in enumerate(eval(open("cases").read())):
            x = net.input(index)
            scaler = image.Scaler(x, width, height, getattr(image, pixel_format), **options)
            with open("f%d" % number, "rb") as file:
                scaler.convert(memoryview(b"." + file.read())[1:])
                print(bytes(x.data).hex())
                x.data[:] = bytes(len(x.data))
                file.seek(0)
                scaler.read(file.readinto)
                print(bytes(x.data).hex())
                assert not file.read()
        """,
        more=[build(target)],
        files=files | {"cases": repr(cases).encode()},
        heap_bytes=400_000,
    )
    assert printed.split() == expected


def test_the_middle_of_a_frame_shrinks_as_in_pillow():
    frame, pixels = random_frame(np.random.default_rng(1), 40, 24, "RGB888")
    printed = check(
        """
        from arenite.image import RGB888, Scaler
        x = arenite.Interpreter(m).input(0)
        Scaler(x, 40, 24, RGB888).convert(open("frame", "rb").read())
        print(bytes(x.data).hex())
        """,
        more=[build("unix")],
        files={"frame": frame},
    )
    wanted = np.asarray(Image.fromarray(pixels.copy()).crop((4, 0, 36, 24)).reduce(4).convert("L"), int)
    assert np.abs(np.frombuffer(bytes.fromhex(printed), np.int8) - (wanted.ravel() - 128)).max() <= 1


@pytest.mark.parametrize("target", ["unix", "cortex-m4"])
def test_frames_and_fed_rows_allocate_nothing(target):
    check(
        """
        import io
        from arenite.image import RGB565_BE, Scaler
        whole, by_rows = arenite.Interpreter(cnn), arenite.Interpreter(fed)
        scalers = [Scaler(net.input(0), 20, 31, RGB565_BE) for net in (whole, by_rows)]
        frames = [bytearray(pattern(20 * 31 * 2, seed)) for seed in (0, 1)]
        read_line = io.BytesIO(b"".join(frames * 2)).readinto
        def both():
            for frame in frames:
                scalers[0].convert(frame)
                whole.invoke()
                by_rows.feed(scalers[1].rows(read_line))
                assert whole.output(0).data == by_rows.output(0).data
        both()
        micropython.heap_lock()
        both()
        micropython.heap_unlock()
        """,
        "cnn",
        target=target,
        more=[compile_model(convolutional(), target, "fed", Options(feed_rows=True))],
    )


def test_bad_arguments_raise():
    check(
        """
        import io
        from array import array
        from arenite.image import GREY, Scaler
        net = arenite.Interpreter(m)
        x = net.input(0)
        raises(ValueError, lambda: Scaler(net.output(0), 8, 8, GREY), "shape")
        raises(ValueError, lambda: Scaler(x, 8, 8, 9), "RGB565_BE")
        raises(ValueError, lambda: Scaler(net.input(3), 8, 8, GREY), "span")
        raises(ValueError, lambda: Scaler(x, 8, 8, GREY, levels=range(255)), "256")
        for crop in ((1, 0, 8, 8), (0, -1, 8, 8), (0, 0, 0, 8), (0, 4, 8, 5)):
            raises(ValueError, lambda: Scaler(x, 8, 8, GREY, crop), "crop")
        raises(ValueError, lambda: Scaler(x, 8000, 6000, GREY), "megapixels")

        scaler, frame = Scaler(x, 8, 8, GREY), bytearray(64)
        scaler.convert(frame)
        frame.append(0)
        raises(ValueError, lambda: scaler.convert(frame), "64", "65")
        raises(TypeError, lambda: scaler.convert(array("H", range(64))), "wider")
        raises(ValueError, lambda: scaler.read(io.BytesIO(bytes(63)).readinto), "8", "7")
        raises(ValueError, lambda: scaler.rows(print)(memoryview(bytearray(7))), "not this input's")
        """,
        more=[build("unix")],
    )
