"""A build's outputs for given inputs."""

import io
from collections.abc import Callable

import numpy as np

from arenite_host.compiler import Build

from .session import Invocations, Session, open_session, pack_inputs

# Of inputs on the device at a time. A real board's filesystem is small.
_BATCH_BYTES = 1 << 20
_BOARD_BATCH_BYTES = 16 << 10


def run(
    build: Build,
    invocations: Invocations,
    *,
    port: str | None = None,
    keep_state: bool = False,
    progress: Callable[[str], None] = lambda stage: None,
) -> list[list[np.ndarray]]:
    """The outputs of each invocation, as stored. Each starts from a fresh state, unless `keep_state`."""
    each = max(sum(tensor.nbytes for tensor in build.inputs), 1)
    count = len(invocations) if keep_state else (_BOARD_BATCH_BYTES if port else _BATCH_BYTES) // each
    count = max(count, 1)
    outputs: list[list[np.ndarray]] = []
    with open_session(build, {"inputs": pack_inputs(build, invocations[:count])}, port) as session:
        for start in range(0, len(invocations), count):
            progress(f"Running input {start + 1:,} of {len(invocations):,}")
            batch = invocations[start : start + count]
            if start:
                session.put({"inputs": pack_inputs(build, batch)})
            outputs += outputs_of(session, len(batch), keep_state)
    return outputs


def outputs_of(session: Session, count: int, keep_state: bool) -> list[list[np.ndarray]]:
    """For the inputs that the session holds."""
    sent = io.BytesIO(session.call("run", f"{count}, {keep_state}"))
    tensors = session.build.outputs
    return [
        [np.frombuffer(sent.read(x.nbytes), x.dtype).reshape(x.shape) for x in tensors] for _ in range(count)
    ]
