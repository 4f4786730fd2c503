"""Gives fixed shapes to the lists in which Keras's recurrent layers collect their outputs.

The converter writes `items[i] = item` as the concatenation of `items[:i]`, `item` and `items[i + 1:]`.
"""

from dataclasses import replace

from arenite_host.model.graph import Operator, Subgraph, Tensor

from .graphs import producers, same_quantization

Term = tuple[Tensor | None, int]  # an int: one that is computed, if any, plus a constant
_DEEPEST = 8  # operators between a bound and the loop's counter


def merge_list_updates(subgraph: Subgraph) -> Subgraph:
    made_by = producers(subgraph)
    return replace(subgraph, operators=[_update(op, made_by) or op for op in subgraph.operators])


def _update(join: Operator, made_by: dict[Tensor | None, Operator]) -> Operator | None:
    if (
        join.kind != "CONCATENATION"
        or join.options["axis"]
        or (len(join.inputs), len(join.outputs)) != (3, 1)
    ):
        return None
    head, item, tail = made_by.get(join.inputs[0]), join.inputs[1], made_by.get(join.inputs[2])
    if not (head and item and tail) or any((op.kind, len(op.inputs)) != ("SLICE", 3) for op in (head, tail)):
        return None
    items, out = head.inputs[0], join.outputs[0]
    if not items or items is not tail.inputs[0] or not item.shape or item.shape[1:] != items.shape[1:]:
        return None
    bounds = [_terms(tensor, made_by) for tensor in (*head.inputs[1:], *tail.inputs[1:])]
    index, offset = bounds[1][0] if bounds[1] else (None, 0)
    zeros, rests = ([(None, n)] * len(items.shape) for n in (0, -1))
    wanted = [zeros, [(index, offset), *rests[1:]], [(index, offset + item.shape[0]), *zeros[1:]], rests]
    if not index or bounds != wanted or not all(same_quantization(x, out) for x in (items, item)):
        return None
    # The head's size serves as the start, since a start of -1 is moved up to 0.
    return Operator("DYNAMIC_UPDATE_SLICE", (items, item, head.inputs[2]), (out,), index=join.index)


def _terms(
    tensor: Tensor | None, made_by: dict[Tensor | None, Operator], depth: int = _DEEPEST
) -> list[Term]:
    """One for each element, or none where they cannot be told."""
    if tensor is None or tensor.dtype.kind != "i" or tensor.size > 8:
        return []
    if tensor.data is not None:
        return [(None, n) for n in tensor.data.ravel().tolist()]
    maker = made_by.get(tensor) if depth else None
    if maker and maker.inputs and maker.kind in ("RESHAPE", "EXPAND_DIMS", "SQUEEZE"):
        return _terms(maker.inputs[0], made_by, depth - 1)
    if maker and maker.kind in ("CONCATENATION", "PACK", "ADD") and len(maker.inputs) <= max(tensor.size, 2):
        terms = [term for part in maker.inputs for term in _terms(part, made_by, depth - 1)]
        if maker.kind != "ADD":
            return terms if len(terms) == tensor.size else []
        if tensor.size == 1 and len(terms) == 2 and not (terms[0][0] and terms[1][0]):
            return [(terms[0][0] or terms[1][0], terms[0][1] + terms[1][1])]
    return [(tensor, 0)] if tensor.size == 1 else []
