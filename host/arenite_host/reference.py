"""What a model should compute: TFLM's answer, or that of LiteRT's reference kernels where TFLM has none."""

import atexit
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from arenite_host.errors import AreniteError, ModelError
from arenite_host.model.graph import Model, Operator, Tensor
from arenite_host.model.metadata import with_metadata
from arenite_host.model.offline import METADATA_NAME, trusted_plan
from arenite_host.model.reader import read_model

TFLM = "TFLM"
LITERT = "LiteRT BUILTIN_REF"

# Pages that TFLM does not touch cost nothing, so its arena can be generous.
_SPARE_ARENA_BYTES = 64 << 20


@dataclass(frozen=True)
class Reference:
    name: str  # of what ran: TFLM or LITERT
    outputs: list[list[np.ndarray]]  # for each invocation
    tensors: list[dict[int, np.ndarray]]  # for each invocation, by index in the main subgraph, if asked for
    refusal: str | None = None  # why TFLM did not run it
    inexact: frozenset[int] = frozenset()  # the main subgraph's operators that may round otherwise in Arenite


class Refusal(Exception):
    """An interpreter raised an error or crashed."""


def run_reference(
    model_bytes: bytes, invocations: Sequence[Sequence[np.ndarray]], inner: bool = False
) -> Reference:
    """Invoke one fresh interpreter on each list of inputs in turn, so that state carries over.

    With `inner`, the result also holds what every operator of the main subgraph wrote.
    """
    try:
        return run_in_tflm(model_bytes, invocations, inner)
    except Refusal as error:
        refusal = str(error)
    model = read_model(model_bytes)
    try:
        outputs, tensors = _worker.call("run_litert", *_job(model, invocations, inner))
    except Refusal as error:
        raise ModelError(f"no reference can run this model. TFLM: {refusal} LiteRT: {error}") from None
    return Reference(LITERT, outputs, tensors, refusal, frozenset(op.index for op in model.main.operators))


def run_in_tflm(model_bytes: bytes, invocations: Sequence[Sequence[np.ndarray]], inner: bool) -> Reference:
    """The same, or Refusal where TFLM cannot run the model."""
    model = read_model(model_bytes)
    for inputs in invocations:
        _check_inputs(model, inputs)
    _refuse_what_tflm_misreads(model)
    return Reference(TFLM, *_call_tflm("run_tflm", model, *_job(model, invocations, inner)))


def _job(model: Model, invocations: Sequence[Sequence[np.ndarray]], inner: bool) -> tuple:
    data = bytes(model.file or b"")
    # TFLM follows even a faulty offline plan, and cannot keep inner tensors under any.
    if METADATA_NAME in model.metadata and (inner or trusted_plan(model) is None):
        data = with_metadata(data, METADATA_NAME, None)
    written = {tensor for operator in model.main.operators for tensor in operator.outputs}
    wanted = [i for i, t in enumerate(model.main.tensors) if inner and t in written and not t.stored_as]
    return data, invocations, len(model.main.outputs), wanted


def tflm_head_bytes(model_bytes: bytes) -> int | None:
    """The head of the arena as TFLM itself reports it, or None where TFLM cannot load the model."""
    try:
        _call_tflm("log_tflm_arena", read_model(model_bytes), bytes(model_bytes))
    except Refusal:
        return None
    return int(re.findall(r"Arena allocation head (\d+) bytes", _worker.log())[0])


def litert_shapes(model_bytes: bytes, inputs: Sequence[tuple[int, ...]]) -> list[dict[int, tuple[int, ...]]]:
    """By subgraph and index, the tensors' shapes after a run on inputs of those shapes. May raise Refusal."""
    return _worker.call("find_shapes", model_bytes, inputs)


def noise(tensor: Tensor, rng: np.random.Generator) -> np.ndarray:
    """A random value for a tensor: integers over the type's whole range, floats between -1 and 1."""
    if tensor.dtype.kind in "iu":
        bounds = np.iinfo(tensor.dtype)
        return rng.integers(bounds.min, bounds.max, tensor.shape, tensor.dtype, endpoint=True)
    values = rng.uniform(-1, 1, tensor.shape)
    return np.asarray(values > 0 if tensor.dtype.kind == "b" else values, tensor.dtype)


def _check_inputs(model: Model, inputs: Sequence[np.ndarray]) -> None:
    """A wrong input is the caller's fault, and must not pass for TFLM refusing the model."""
    given = [f"{value.dtype}{list(value.shape)}" for value in inputs]
    needed = [f"{tensor.dtype}{list(tensor.shape)}" for tensor in model.main.inputs]
    if given != needed:
        raise AreniteError(f"the model takes {', '.join(needed)}, but was given {', '.join(given)}.")


def has_tflm() -> bool:
    return find_spec("tflite_micro") is not None


def is_hybrid(operator: Operator) -> bool:
    """It has int8 weights and float results."""
    weights = operator.inputs[1] if len(operator.inputs) > 1 else None
    return bool(weights and weights.dtype == np.int8 and any(x.dtype.kind == "f" for x in operator.outputs))


def _refuse_what_tflm_misreads(model: Model) -> None:
    for operator in (operator for subgraph in model.subgraphs for operator in subgraph.operators):
        if operator.kind == "UNIDIRECTIONAL_SEQUENCE_LSTM" and is_hybrid(operator):
            raise Refusal("It would read a hybrid LSTM's int8 weights as floats.")
        if operator.kind == "GREATER" and any(x and x.dtype == np.int16 for x in operator.inputs):
            raise Refusal("Its GREATER scales int16 values by factors that it never sets.")
        if operator.kind == "SPACE_TO_BATCH_ND" and len(operator.inputs) == 3:
            x, _, margins = operator.inputs
            if x and x.zero_point and margins and np.any(margins.data):
                raise Refusal("Its SPACE_TO_BATCH_ND pads with a value that it never sets.")
    called = (operator for subgraph in model.subgraphs[1:] for operator in subgraph.operators)
    if any(op.kind == "SLICE" and any(x.dynamic_axes[1:] for x in op.outputs) for op in called):
        raise Refusal("It would overrun a slice whose shape changes as a loop turns.")


def _call_tflm(function: str, model: Model, *arguments: Any) -> Any:
    if not has_tflm():
        raise Refusal("tflite-micro is not installed; it exists only for Linux on x86-64.")
    tensor_bytes = sum(tensor.nbytes for subgraph in model.subgraphs for tensor in subgraph.tensors)
    # Scratch buffers hold up to 8 bytes for each element of a tensor.
    return _worker.call(function, _SPARE_ARENA_BYTES + 8 * tensor_bytes, *arguments)


class _Worker:
    """The interpreters log to stderr and abort on some models, so they run in a process of their own."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._stop)

    def call(self, function: str, *arguments: Any) -> Any:
        process = self._process or self._start()
        assert process.stdin and process.stdout
        self._log.seek(0)
        self._log.truncate()
        try:
            process.stdin.write(pickle.dumps((function, arguments)))
            process.stdin.flush()
            error, result = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            message = f"{self.log()} It crashed."
            self._stop()
            raise Refusal(message.strip()) from None
        except BaseException:  # such as Ctrl-C during a WHILE that never ends
            self._stop()
            raise
        if error:
            raise Refusal(f"{self.log()} {error}".strip())
        return result

    def log(self) -> str:
        """What the last call printed, on one line."""
        self._log.seek(0)
        return " ".join(self._log.read().decode(errors="replace").split())

    def _start(self) -> "subprocess.Popen[bytes]":
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives as long as the process
        command = [sys.executable, "-P", "-m", "arenite_host.reference_worker"]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
        )
        return self._process

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._log.close()
            self._process = None


_worker = _Worker()
