"""Holds a build against the reference: its outputs as it runs, and its inner tensors as it is stepped."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from arenite_host.compiler import Build
from arenite_host.errors import AreniteError
from arenite_host.model.graph import Tensor

from .expecting import Expectation, expect, seeded_noise
from .running import outputs_of
from .session import Invocations, Session, open_session, pack_inputs
from .tracing import Tracer


@dataclass(frozen=True)
class Difference:
    invocation: int  # from 0, the noise first
    operator: int | None  # its index in the file; None for an output that no operator writes
    kind: str | None
    tensor: str
    values: int  # that were compared
    differing: int  # by more than is allowed
    largest: float | None  # None where one side is not finite
    allowed: float


@dataclass(frozen=True)
class Verdict:
    reference: str
    tflm_refusal: str | None  # why the reference is not TFLM
    invocations: int
    outputs: int
    inner_tensors: int  # compared in each invocation
    skipped_tensors: int  # folded away, never stored, or written under IF or WHILE
    tolerance: float  # the loosest that any tensor got; 0 is bit for bit
    difference: Difference | None  # the first

    @property
    def ok(self) -> bool:
        return self.difference is None


def verify(
    build: Build,
    inputs: Invocations = (),
    *,
    noise: int = 3,
    seed: int = 0,
    port: str | None = None,
    progress: Callable[[str], None] = lambda stage: None,
) -> Verdict:
    """One interpreter runs `noise` random inputs and then `inputs`, so that state carries over."""
    invocations = [*seeded_noise(build, noise, seed), *inputs]
    if not invocations:
        raise AreniteError("there is nothing to verify with. Give inputs, or --noise above 0.")
    packed = pack_inputs(build, invocations)
    progress("Running the reference")
    expected = expect(build, invocations)
    outputs = build.outputs
    tracer = Tracer(build, [x for x in expected.makers if x in expected.values[0]])
    comparison = Comparison(build, expected)
    progress("Running the build")
    with open_session(build, {"inputs": packed, "watches": tracer.file}, port) as session:
        differences = list(comparison.of_outputs(outputs_of(session, len(invocations), keep_state=True)))
        progress("Stepping through the build")
        differences += comparison.of_inner_tensors(tracer, session)
    inner = set(expected.values[0]) - {*outputs, *build.model.main.outputs}
    compared = inner.intersection(tracer.tensors)
    return Verdict(
        reference=expected.reference.name,
        tflm_refusal=expected.reference.refusal,
        invocations=len(invocations),
        outputs=len(outputs),
        inner_tensors=len(compared),
        skipped_tensors=len(inner - compared),
        tolerance=max(expected.tolerances.get(tensor, 0.0) for tensor in (*compared, *outputs)),
        difference=min(differences, key=lambda found: (found.invocation, found.operator or 0), default=None),
    )


class Comparison:
    def __init__(self, build: Build, expected: Expectation) -> None:
        self._build = build
        self._expected = expected

    def of_outputs(self, found: list[list[np.ndarray]]) -> Iterator[Difference]:
        tensors = self._build.outputs
        for turn, (own, wanted) in enumerate(zip(found, self._expected.outputs, strict=True)):
            for tensor, value, right in zip(tensors, own, wanted, strict=True):
                yield from self._compare(turn, tensor, value.tobytes(), right.tobytes())

    def of_inner_tensors(self, tracer: Tracer, session: Session) -> Iterator[Difference]:
        values = self._expected.values
        whole = {tensor for tensor in tracer.tensors if self._expected.tolerances[tensor]}
        traces = tracer.trace(session, len(values), whole)
        failed = (
            (turn, tensor)
            for turn, trace in enumerate(traces)
            for tensor, found in trace.items()
            if tensor not in whole and found != tracer.checksum(tensor, values[turn][tensor])
        )
        if first := next(failed, None):
            # A checksum does not say by how much, so go again for that tensor's bytes.
            traces = tracer.trace(session, first[0] + 1, {*whole, first[1]})
        for turn, trace in enumerate(traces):
            for tensor, found in trace.items():
                if isinstance(found, bytes):
                    yield from self._compare(
                        turn, tensor, found, tracer.watched_bytes(tensor, values[turn][tensor])
                    )

    def _compare(self, turn: int, tensor: Tensor, found: bytes, wanted: bytes) -> Iterator[Difference]:
        if found == wanted:
            return
        own, right = (np.frombuffer(data, tensor.dtype) for data in (found, wanted))
        if tensor.quantization and tensor.dtype.kind in "iu" and tensor.dtype.itemsize <= 2:
            span = float(1 << 8 * tensor.dtype.itemsize)
        else:
            span = float(np.abs(right[np.isfinite(right)].astype(float)).max(initial=1))
        allowed = self._expected.tolerances.get(tensor, 0.0) * span
        with np.errstate(invalid="ignore"):
            distance = np.abs(own.astype(float) - right.astype(float))
        equal = (own == right) | ((own != own) & (right != right))  # NaN stands for NaN
        wrong = ~equal & ~(distance <= allowed) if allowed else ~equal
        if wrong.any():
            largest = float(distance[wrong].max())
            maker = self._expected.makers.get(tensor)
            yield Difference(
                invocation=turn,
                operator=maker.index if maker else None,
                kind=maker.kind if maker else None,
                tensor=tensor.name,
                values=own.size,
                differing=int(wrong.sum()),
                largest=largest if np.isfinite(largest) else None,
                allowed=allowed,
            )
