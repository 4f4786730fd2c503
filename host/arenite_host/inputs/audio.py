"""Sound: as a waveform, or through a front end that makes features of it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from arenite_host.compiler import Build
from arenite_host.errors import AreniteError
from arenite_host.execution.running import run
from arenite_host.model.graph import Tensor

from .scaling import InputError, Sample, Scaler, describe, parse_range, squeezed

FRONTEND_RATE = 16000
_FULL_SCALE = 1 << 15
_MOST_SAMPLES = 1 << 25  # over half an hour at 16 kHz


@dataclass(frozen=True)
class Audio:
    """A front end is a model that turns one window of samples into one frame of features."""

    frontend: Build | None = None
    rate: int | None = None  # in Hz. By default the file's, or FRONTEND_RATE for a front end
    hop_ms: float = 20  # between a front end's windows

    def __post_init__(self) -> None:
        if self.frontend:
            program = self.frontend.plan.pieces.program
            if (len(program.inputs), len(program.outputs)) != (1, 1):
                raise AreniteError(
                    f"{self.frontend.model.name} is no front end. Give a model with one input and one output."
                )


def read_wav(path: Path, scaler: Scaler, audio: Audio) -> list[Sample]:
    """A long recording gives a sample for each stretch that fills the input."""
    sound, rate, how = _decode(path, audio.rate or (FRONTEND_RATE if audio.frontend else None))
    tensor = scaler.tensor
    if audio.frontend:
        hop = max(round(rate * audio.hop_ms / 1000), 1)
        how += f", through {audio.frontend.model.name} every {audio.hop_ms:g} ms"
        return _features(sound, hop, audio.frontend, scaler, how)
    if len(squeezed(tensor.shape)) > 1 or not (scaler.chosen or _is_pcm(tensor) or len(sound) == tensor.size):
        raise InputError(
            f"it has {len(sound):,} samples of sound, and the input is {describe(tensor)}. If that is a"
            " spectrogram, give the model that makes it with --frontend, or the features as .npy."
            " If it is the waveform, give its range, as in --scale -1..1."
        )
    return [_waveform(clip, scaler, how) for clip in _windows(sound, tensor.size, tensor.size, 1)]


def _decode(path: Path, wanted_rate: int | None) -> tuple[np.ndarray, int, str]:
    """One channel, from -1 to 1."""
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            rate = wanted_rate or file.samplerate
            length = file.frames * rate // file.samplerate
            if not 0 < length <= max(length, file.frames * file.channels) <= _MOST_SAMPLES:
                raise InputError(
                    f"it is empty, or has over {_MOST_SAMPLES:,} samples. Give a shorter recording."
                )
            sound = file.read(always_2d=True).mean(axis=1)
            how = f"{rate:,} Hz" + f", {file.channels} channels averaged" * (file.channels > 1)
            if rate != file.samplerate:
                sound = np.fft.irfft(np.fft.rfft(sound), length) * length / len(sound)
                how += f", resampled from {file.samplerate:,} Hz"
    except soundfile.SoundFileError:
        raise InputError("it is damaged, or is no WAV file. Save it again as PCM WAV.") from None
    return sound, rate, how


def _windows(sound: np.ndarray, size: int, hop: int, group: int) -> np.ndarray:
    """Whole groups of windows. Silence fills the first group, and what would not fill another is dropped."""
    sound = np.pad(sound, (0, max(size + (group - 1) * hop - len(sound), 0)))
    windows = np.lib.stride_tricks.sliding_window_view(sound, size)[::hop]
    return windows[: len(windows) // group * group]


def _is_pcm(tensor: Tensor) -> bool:
    return tensor.dtype == np.int16 and not tensor.scale


def _waveform(clip: np.ndarray, scaler: Scaler, how: str) -> Sample:
    ends = parse_range(scaler.chosen or "")
    if not ends and (scaler.chosen or _is_pcm(scaler.tensor)):
        pcm = np.rint(clip * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1)
        return scaler.as_stored(pcm, f"{how}; 16-bit samples as they are")
    low, high = ends or (-1, 1)
    return scaler.store(low + (clip + 1) / 2 * (high - low), f"{how}; samples scaled to {low:g}..{high:g}")


def _features(sound: np.ndarray, hop: int, frontend: Build, scaler: Scaler, how: str) -> list[Sample]:
    program, tensor = frontend.plan.pieces.program, scaler.tensor
    window, frame = program.inputs[0], program.outputs[0]
    same = frame.dtype == tensor.dtype and (not frame.scale or frame.dtype.kind == "f")
    if tensor.size % frame.size or not (same or frame.scale or frame.dtype.kind == "f"):
        raise InputError(
            f"{frontend.model.name} makes frames of {describe(frame)}, which do not fill the input,"
            f" {describe(tensor)}. Give the front end that the model was trained with."
        )
    windows = _windows(sound, window.size, hop, tensor.size // frame.size)
    clips = [[_waveform(clip, Scaler(window, window), "").value] for clip in windows]
    features = np.array([outputs[0] for outputs in run(frontend, clips, keep_state=True)])
    if same:
        return [
            scaler.sample(row, f"{how}; features as they are") for row in features.reshape(-1, tensor.size)
        ]
    real = (features.astype(float) - frame.zero_point) * (frame.scale or 1)
    return [scaler.store(row, f"{how}; features") for row in real.reshape(-1, tensor.size)]
