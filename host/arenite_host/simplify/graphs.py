"""What the passes share."""

from collections import defaultdict
from dataclasses import replace

from arenite_host.model.graph import Operator, Subgraph, Tensor

RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")

_STATEFUL_OPERATORS = {"VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "CIRCULAR_BUFFER"}


def producers(subgraph: Subgraph) -> dict[Tensor | None, Operator]:
    return {tensor: operator for operator in subgraph.operators for tensor in operator.outputs}


def consumers(subgraph: Subgraph) -> dict[Tensor, list[Operator]]:
    users = defaultdict(list)
    for operator in subgraph.operators:
        for tensor in filter(None, operator.inputs):
            users[tensor].append(operator)
    return users


def touches_state(operator: Operator) -> bool:
    """Custom operators may keep state of their own."""
    variables = any(tensor.variable for tensor in (*filter(None, operator.inputs), *operator.outputs))
    return (
        variables
        or bool(operator.callees)
        or operator.kind in _STATEFUL_OPERATORS
        or not operator.kind.isupper()
    )


def same_quantization(a: Tensor, b: Tensor) -> bool:
    return (a.dtype, a.scale, a.zero_point) == (b.dtype, b.scale, b.zero_point)


def drop_unused(subgraph: Subgraph) -> Subgraph:
    wanted = set(subgraph.outputs)
    kept = []
    for operator in reversed(subgraph.operators):
        if touches_state(operator) or wanted.intersection(operator.outputs):
            kept.append(operator)
            wanted.update(filter(None, operator.inputs))
    return replace(subgraph, operators=kept[::-1])
