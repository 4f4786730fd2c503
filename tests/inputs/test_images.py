import numpy as np
import pytest
from PIL import ExifTags, Image

from arenite_host.errors import AreniteError
from support.commands import saved
from support.loading import loaded, taking

GREY = np.array([[0, 51, 102], [153, 204, 255]], np.uint8)
COLOUR = np.arange(0, 252, 14, np.uint8).reshape(2, 3, 3)
BYTES = (1, 2, 3, 1), "uint8"


def picture(folder, image, name="x.png", **options):
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(folder / name, **options)
    return folder / name


@pytest.mark.parametrize(
    ("mode", "name"),
    [*((mode, "x.png") for mode in ("L", "LA", "P", "RGB", "RGBA")), ("L", "x.bmp"), ("RGB", "x.BMP")],
)
def test_every_mode_gives_the_same_pixels(tmp_path, mode, name):
    path = picture(tmp_path, Image.fromarray(GREY).convert(mode), name)
    assert loaded(taking(*BYTES), path) == [GREY.ravel().tolist()]
    assert loaded(taking((1, 2, 3, 3), "uint8"), path) == [GREY.repeat(3).tolist()]


def test_sixteen_bits_are_scaled_down(tmp_path):
    assert loaded(taking(*BYTES), picture(tmp_path, GREY.astype(np.uint16) * 257)) == [GREY.ravel().tolist()]


def test_transparent_pixels_are_white(tmp_path):
    ink = np.stack([np.zeros_like(GREY), 255 - GREY], -1)
    assert loaded(taking(*BYTES), picture(tmp_path, ink)) == [GREY.ravel().tolist()]


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_photo_is_turned_upright_and_resized(tmp_path, mode):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # to be turned clockwise
    photo = Image.fromarray(np.rot90(GREY).repeat(64, 0).repeat(64, 1)).convert(mode)
    (pixels,) = loaded(taking(*BYTES), picture(tmp_path, photo, "x.jpg", exif=exif))
    assert pixels == pytest.approx(GREY.ravel().tolist(), abs=32)  # neighbours blend


@pytest.mark.parametrize("shape", [(1, 2, 3, 3), (1, 18), (2, 3, 3)])
def test_colour_keeps_its_order(tmp_path, shape):
    assert loaded(taking(shape, "uint8"), picture(tmp_path, COLOUR)) == [COLOUR.ravel().tolist()]


def test_channels_may_come_first(tmp_path):
    image = COLOUR.repeat(2, 1)
    assert loaded(taking((1, 3, 2, 6), "uint8"), picture(tmp_path, image)) == [
        image.transpose(2, 0, 1).ravel().tolist()
    ]


@pytest.mark.parametrize(
    ("tensor", "scale", "wanted"),
    [
        (("int8", 1 / 255, -128), None, COLOUR - 128.0),
        (("int8", 1 / 128, 0), None, COLOUR - 128.0),
        (("int8", 1.0, -128), None, COLOUR - 128.0),
        (("uint8", 1 / 255, 0), None, COLOUR),
        (("int8", 1 / 255, -128), "stored", COLOUR.view(np.int8)),
        (("int8", 2.0, 0), "0..255", COLOUR / 2),
        (("float32",), "0..1", COLOUR / 255),
        (("float32",), "-1..1", COLOUR / 127.5 - 1),
        (("float32",), "imagenet", (COLOUR / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
    ],
)
def test_pixels_are_scaled_as_the_input_or_the_user_says(tmp_path, tensor, scale, wanted):
    (pixels,) = loaded(taking((1, 2, 3, 3), *tensor), picture(tmp_path, COLOUR), scale)
    assert pixels == pytest.approx(wanted.ravel().tolist(), abs=1e-6)


@pytest.mark.parametrize("tensor", [("float32",), ("int8", 0.0187, -14), ("int8", 2 / 255, -1)])
def test_an_unclear_scale_is_not_guessed(tmp_path, tensor):
    with pytest.raises(AreniteError, match=r"Give one of: .*--scale -1\.\.1"):
        loaded(taking((1, 2, 3, 1), *tensor), picture(tmp_path, GREY))


def test_what_is_no_usable_image_is_refused(tmp_path):
    whole = picture(tmp_path, np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)).read_bytes()
    for data in (b"", b"GIF89a", whole[:2000]):
        with pytest.raises(AreniteError, match=r"cut\.png: it is damaged"):
            loaded(taking(*BYTES), saved(tmp_path, data, "cut.png"))
    with pytest.raises(AreniteError, match="no image's shape"):
        loaded(taking((1, 7)), tmp_path / "x.png")
    with pytest.raises(AreniteError, match="too many pixels"):
        loaded(taking(*BYTES), picture(tmp_path, Image.new("1", (14_000, 14_000))))
