"""How a file's numbers become a tensor's stored values."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from arenite_host.errors import AreniteError
from arenite_host.model.graph import Tensor

STORED, REAL, IMAGENET = "stored", "real", "imagenet"
_RANGE = re.compile(r"(-?\d{1,9}(?:\.\d+)?)\.\.(-?\d{1,9}(?:\.\d+)?)", re.ASCII)

Ask = Callable[[str, Mapping[str, str]], str]  # a question, and each answer with its meaning


class InputError(AreniteError):
    """A file does not suit the input. The message follows the file's name."""


@dataclass(frozen=True)
class Sample:
    value: np.ndarray  # of the tensor's type and shape
    how: str  # it was made from the file


@dataclass
class Scaler:
    """The choice of scale for one input: the user's, or else what the files and the model make plain."""

    tensor: Tensor
    inner: Tensor  # the result of a QUANTIZE that reads a float input, or the input itself
    chosen: str | None = None
    ask: Ask | None = None
    _answers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.chosen not in (None, STORED, REAL, IMAGENET) and not _RANGE.fullmatch(str(self.chosen)):
            raise AreniteError(
                f"--scale {self.chosen} is not a scale. Give a range such as 0..1 or -1..1,"
                f" or {IMAGENET}, {REAL} or {STORED}."
            )

    def settle(self, question: str, answers: Mapping[str, str]) -> str:
        """Each question is asked once."""
        if question not in self._answers:
            if self.ask is None:
                choices = ", ".join(f"--scale {answer} ({meaning})" for answer, meaning in answers.items())
                raise InputError(f"{question} Give one of: {choices}.")
            self._answers[question] = self.ask(question, answers)
        return self._answers[question]

    def store(self, real: np.ndarray, how: str) -> Sample:
        """Quantised as TensorFlow does it: halves round away from zero, and the ends clip."""
        tensor = self.tensor
        if tensor.dtype.kind == "f":
            with np.errstate(over="ignore"):
                return self.sample(real.astype(tensor.dtype), how)
        if not tensor.scale:
            return self.as_stored(real, how)
        if np.isnan(real).any():
            raise InputError("it holds a value that is not a number (NaN). Fill that in.")
        steps = real.astype(float) / tensor.scale
        whole = np.copysign(np.floor(np.abs(steps) + 0.5), steps) + tensor.zero_point
        stored = whole.clip(*stored_range(tensor))
        how += f", quantised with scale {tensor.scale:.6g} and zero point {tensor.zero_point}"
        if (np.abs(stored - whole) > 1).any():
            how += "; some values were clipped to {:.4g}..{:.4g}".format(*real_range(tensor))
        return self.sample(stored.astype(tensor.dtype), how)

    def as_stored(self, values: np.ndarray, how: str) -> Sample:
        if self.tensor.dtype.kind != "f":
            low, high = stored_range(self.tensor)
            wrong = values[~((low <= values) & (values <= high) & (values == np.round(values)))]
            if wrong.size:
                raise InputError(
                    f"it gives {wrong.flat[0]:g}, and the input stores whole numbers from {low} to {high}."
                    " Check the file and --scale."
                )
        return self.sample(values.astype(self.tensor.dtype), how)

    def sample(self, values: np.ndarray, how: str) -> Sample:
        return Sample(values.reshape(self.tensor.shape), how)


def parse_range(scale: str) -> tuple[float, float] | None:
    match = _RANGE.fullmatch(scale)
    return (float(match[1]), float(match[2])) if match else None


def stored_range(tensor: Tensor) -> tuple[int, int]:
    if tensor.dtype.kind == "b":
        return 0, 1
    return np.iinfo(tensor.dtype).min, np.iinfo(tensor.dtype).max


def real_range(tensor: Tensor) -> tuple[float, float]:
    """Of a quantised tensor."""
    low, high = stored_range(tensor)
    return (low - tensor.zero_point) * tensor.scale, (high - tensor.zero_point) * tensor.scale


def describe(tensor: Tensor) -> str:
    return f"{tensor.dtype}{list(tensor.shape)}"


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)
