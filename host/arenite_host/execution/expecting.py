"""What a build should compute, tensor by tensor, and how closely."""

from dataclasses import dataclass

import numpy as np

from arenite_host.compiler import Build
from arenite_host.errors import ModelError
from arenite_host.model.graph import Model, Operator, Tensor
from arenite_host.reference import Reference, noise
from arenite_host.reference_parts import closest_reference

from .session import Invocations

# Each is a share of the tensor's largest magnitude or, for a quantised one, of its type's range.
FLOAT_TOLERANCE = 1e-4  # sums in another order
FLOAT_GROWTH = 2e-5  # more for each operator that such a difference passes through
ROUNDING_TOLERANCE = 0.05  # one side has rounded an integer the other way, and later layers spread that

_LOOKUPS = {"GATHER": 0, "EMBEDDING_LOOKUP": 1}  # which input is the table


@dataclass(frozen=True)
class Expectation:
    reference: Reference
    values: list[dict[Tensor, np.ndarray]]  # for each invocation, what the main subgraph's operators write
    outputs: list[list[np.ndarray]]  # for each invocation, as the build gives them
    makers: dict[Tensor, Operator]  # in the order in which they run
    tolerances: dict[Tensor, float]  # 0 for those that must be equal bit for bit


def expect(build: Build, invocations: Invocations) -> Expectation:
    model, program = build.model, build.plan.pieces.program
    if build.may_end_early:
        raise ModelError(
            f"{model.name} has a strided CIRCULAR_BUFFER, so most of its runs give nothing to compare."
            " Try it with `arenite run --keep-state`."
        )
    inputs = [
        [
            _as_filed(x, own, filed)
            for x, own, filed in zip(given, program.inputs, model.main.inputs, strict=True)
        ]
        for given in invocations
    ]
    reference = closest_reference(model, inputs)
    values = [{model.main.tensors[i]: value for i, value in turn.items()} for turn in reference.tensors]
    # With --int8-edges, the build's outputs are inner tensors of the file.
    outputs = [
        [x if x.dtype == own.dtype else inner[own] for x, own in zip(filed, program.outputs, strict=True)]
        for filed, inner in zip(reference.outputs, values, strict=True)
    ]
    parts = {
        x.part.whole: x
        for layer in program.layers
        if layer.operator
        for x in layer.operator.outputs
        if x.part
    }
    makers = {parts.get(x, x): operator for operator in model.main.operators for x in operator.outputs}
    tolerances = {parts.get(x, x): share for x, share in _tolerances(model, reference).items()}
    return Expectation(reference, [_as_stored(turn, parts) for turn in values], outputs, makers, tolerances)


def _as_stored(values: dict[Tensor, np.ndarray], parts: dict[Tensor, Tensor]) -> dict[Tensor, np.ndarray]:
    """Without the channels that the build drops."""
    stored = {parts.get(x, x): value for x, value in values.items()}
    return {x: value[..., x.part.kept] if x.part else value for x, value in stored.items()}


def seeded_noise(build: Build, count: int, seed: int = 0) -> list[list[np.ndarray]]:
    """Plain integers may be indices, so they stay within the model's smallest table."""
    rng = np.random.default_rng(seed)
    rows = [
        table.shape[operator.options.get("axis", 0)]
        for operator in build.model.main.operators
        if operator.kind in _LOOKUPS and (table := operator.inputs[_LOOKUPS[operator.kind]])
    ]

    def value(tensor: Tensor) -> np.ndarray:
        if rows and tensor.dtype.kind == "i" and not tensor.quantization:
            return rng.integers(0, min(rows), tensor.shape).astype(tensor.dtype)
        return noise(tensor, rng)

    return [[value(tensor) for tensor in build.inputs] for _ in range(count)]


def _as_filed(value: np.ndarray, own: Tensor, filed: Tensor) -> np.ndarray:
    """With --int8-edges, the floats that the file's QUANTIZE turns back into this value."""
    if own.dtype == filed.dtype:
        return value
    return np.asarray((value.astype(float) - own.zero_point) * own.scale, filed.dtype)


def _tolerances(model: Model, reference: Reference) -> dict[Tensor, float]:
    """A tensor is as loose as the loosest operator that leads to it."""
    tolerances: dict[Tensor, float] = {}
    for operator in model.main.operators:
        inputs = list(filter(None, operator.inputs))
        inherited = max((tolerances.get(x, 0.0) for x in inputs), default=0.0)
        called = [x for graph in model.subgraphs[1:] for x in graph.tensors] if operator.callees else []
        quantised = any(x.quantization and x.dtype.kind != "f" for x in (*inputs, *called))
        for out in operator.outputs:
            if operator.index in reference.inexact and quantised:
                tolerances[out] = ROUNDING_TOLERANCE
            elif out.dtype.kind == "f":
                grown = min(max(inherited + FLOAT_GROWTH, FLOAT_TOLERANCE), ROUNDING_TOLERANCE)
                tolerances[out] = inherited if operator.kind == "DEQUANTIZE" else grown
            else:
                tolerances[out] = ROUNDING_TOLERANCE if inherited and out.quantization else inherited
    return tolerances
