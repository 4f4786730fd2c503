"""One inference on the board, against the reference."""

from dataclasses import dataclass

import numpy as np

from arenite_host.compiler import Build
from arenite_host.device.connection import Connection
from arenite_host.execution.expecting import expect, seeded_noise
from arenite_host.execution.session import TIMEOUT_S
from arenite_host.execution.verifying import Comparison

from . import on_board

# The input is this much noise over and over, since a full heap has no room to receive more. Being prime, it
# falls differently on every row.
_PATTERN_ELEMENTS = 127


@dataclass(frozen=True)
class Check:
    reference: str
    ok: bool
    exact: bool  # byte for byte
    microseconds: int


def check(line: Connection, build: Build) -> Check:
    noise = seeded_noise(build, 1)[0]
    patterns = [x.ravel()[:_PATTERN_ELEMENTS] for x in noise]
    expected = expect(
        build, [[np.resize(pattern, x.shape) for pattern, x in zip(patterns, noise, strict=True)]]
    )
    line.reset()
    microseconds, *parts = line.call(
        on_board.infer, build.name, [x.tobytes() for x in patterns], timeout=TIMEOUT_S
    )
    found, tensors = b"".join(parts), build.outputs
    offsets = np.cumsum([0, *(x.nbytes for x in tensors)])
    outputs = [np.frombuffer(found, x.dtype, x.size, at) for x, at in zip(tensors, offsets, strict=False)]
    return Check(
        reference=expected.reference.name,
        ok=not any(Comparison(build, expected).of_outputs([outputs])),
        exact=found == b"".join(x.tobytes() for x in expected.outputs[0]),
        microseconds=microseconds,
    )
