"""Arrays, raw bytes, sound and folders."""

import io
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from PIL import Image

from arenite_host.errors import AreniteError
from arenite_host.inputs.audio import Audio
from arenite_host.inputs.files import load_inputs
from support.commands import saved
from support.loading import loaded, taking

INT8 = (1, 4), "int8", 0.5, 10


def npy(folder, values, dtype=None):
    np.save(folder / "x.npy", np.asarray(values, dtype))
    return folder / "x.npy"


def test_real_values_are_rounded_away_from_zero_and_clipped(tmp_path):
    (sample,) = load_inputs(taking(*INT8), [npy(tmp_path, [0.25, -0.25, 1000, -np.inf])])
    assert sample.values[0].tolist() == [[11, 9, 127, -128]]
    assert "clipped to -69..58.5" in sample.how[0]


def test_the_inputs_own_type_is_taken_as_it_is(tmp_path):
    assert loaded(taking(*INT8), npy(tmp_path, [[1, 2, 3, 4], [-128, 0, 0, 127]], "int8")) == [
        [1, 2, 3, 4],
        [-128, 0, 0, 127],
    ]
    assert loaded(taking(*INT8), saved(tmp_path, b"\x01\x02\x80\xff", "x.bin")) == [[1, 2, -128, -1]]


def test_byte_order_and_layout_do_not_matter(tmp_path):
    values = np.asfortranarray(np.arange(6).reshape(2, 3).astype(">f4"))
    assert loaded(taking((1, 2, 3)), npy(tmp_path, values)) == [[0, 1, 2, 3, 4, 5]]


def test_whole_numbers_outside_the_range_need_a_scale(tmp_path):
    table = saved(tmp_path, "-100,0,1,100", "x.csv")
    with pytest.raises(AreniteError, match="--scale stored"):
        loaded(taking(*INT8), table)
    assert loaded(taking(*INT8), table, "stored") == [[-100, 0, 1, 100]]
    assert loaded(taking(*INT8), table, "real") == [[-128, 10, 12, 127]]


@pytest.mark.parametrize(
    ("tensor", "values", "cause"),
    [
        (((1, 2, 3),), np.zeros((3, 2)), r"its shape is \[3, 2\]"),
        (INT8, np.zeros(5), "its shape"),
        (INT8, np.zeros((0, 4)), "no sample"),
        (INT8, [0, 1, np.nan, 2], "NaN"),
        (INT8, ["a"] * 4, "not real numbers"),
        (INT8, [{}] * 4, "Python objects"),
        (((1, 4), "int32"), [0, 1, 2.5, 3], "gives 2.5"),
    ],
)
def test_an_unsuitable_array_is_refused(tmp_path, tensor, values, cause):
    with pytest.raises(AreniteError, match=cause):
        loaded(taking(*tensor), npy(tmp_path, values))


def test_raw_bytes_must_fill_the_input(tmp_path):
    with pytest.raises(AreniteError, match=r"has 3 bytes.* takes 4"):
        loaded(taking(*INT8), saved(tmp_path, b"abc", "x.dat"))


@pytest.mark.parametrize(("name", "remedy"), [("x.HEIC", "PNG"), ("x.xlsx", "CSV"), ("x.mp3", "WAV")])
def test_other_formats_do_not_pass_for_raw_bytes(tmp_path, name, remedy):
    with pytest.raises(AreniteError, match=f"not read. Save it as {remedy}"):
        loaded(taking(*INT8), saved(tmp_path, b"abcd", name))


@pytest.mark.parametrize("suffix", ["webp", "gif", "tif"])
def test_more_kinds_of_image(tmp_path, suffix):
    Image.fromarray(np.uint8([[0, 50], [100, 255]])).save(tmp_path / f"x.{suffix}", lossless=True)
    assert loaded(taking((1, 2, 2)), tmp_path, "0..255") == [[0, 50, 100, 255]]


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    (tmp_path / "deeper").mkdir()
    for name in ("10.bin", "2.bin", "deeper/1.bin", "._2.bin", "Thumbs.db", "notes.txt", "Labels.csv"):
        saved(tmp_path, b"abcd", name)
    notes = []
    found = load_inputs(taking(*INT8), [tmp_path], note=notes.append)
    assert notes[0].endswith(": Thumbs.db, notes.txt.")
    assert [x.name for x in found] == [str(tmp_path / name) for name in ("2.bin", "10.bin", "deeper/1.bin")]


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_sound_is_mixed_to_one_channel_and_cut_into_samples(tmp_path, subtype):
    pcm = np.array([100, -200, 300, -32000, 500, 600, 700, 800, 900])
    soundfile.write(tmp_path / "x.wav", np.c_[pcm + 50, pcm - 50] / 32768, 16000, subtype)
    wanted = pcm[:8].reshape(2, 4)
    assert loaded(taking((1, 4), "int16"), tmp_path / "x.wav") == wanted.tolist()
    assert loaded(taking((1, 4)), tmp_path / "x.wav", "-1..1") == (wanted / 32768).tolist()


def test_sound_is_resampled_on_request(tmp_path):
    def tone(rate):
        return np.sin(2 * np.pi * 400 * np.arange(rate // 100) / rate) / 2

    soundfile.write(tmp_path / "x.wav", tone(44100), 44100)
    (clip,) = loaded(taking((1, 160)), tmp_path / "x.wav", None, Audio(rate=16000))
    assert clip == pytest.approx(tone(16000).tolist(), abs=1e-3)


def test_sound_is_not_passed_off_as_a_spectrogram(tmp_path):
    soundfile.write(tmp_path / "x.wav", np.zeros(100), 16000)
    with pytest.raises(AreniteError, match="--frontend"):
        loaded(taking(*INT8), tmp_path / "x.wav")


def intact(suffix):
    pixels, file = np.arange(1, 65, dtype=np.uint8).reshape(8, 8), io.BytesIO()
    if suffix == "npy":
        np.save(file, pixels)
    elif suffix == "wav":
        soundfile.write(file, pixels.ravel() / 100, 16000, format="WAV")
    elif suffix == "csv":
        np.savetxt(file, pixels, "%d", ",")
    else:
        exif = Image.Exif()
        exif[0x112] = 6
        Image.fromarray(pixels).save(file, suffix, exif=exif)
    return file.getvalue()


@pytest.mark.parametrize("suffix", ["png", "jpeg", "bmp", "npy", "wav", "csv"])
def test_a_damaged_file_is_read_or_refused(tmp_path, suffix):
    build, rng, whole = taking((1, 64)), np.random.default_rng(0), intact(suffix)
    assert loaded(build, saved(tmp_path, whole, f"x.{suffix}"), "0..1")
    for _ in range(150):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(0, min(len(data), 128), 2)] = rng.integers(0, 256, 2)
        length = rng.choice([len(data), rng.integers(len(data))], p=[0.8, 0.2])
        with suppress(AreniteError):
            samples = loaded(build, saved(tmp_path, data[:length].tobytes(), f"x.{suffix}"), "0..1")
            assert {len(x) for x in samples} == {64}
