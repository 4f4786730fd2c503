"""Orders independent operators so that fewer tensors are alive at once."""

from dataclasses import dataclass, replace

from arenite_host.model.graph import Subgraph

from .graphs import touches_state

# Partial orders that are kept at each length, and the most operators for which that is quick.
_BEAM = 16
_MOST_OPERATORS = 1000


@dataclass(frozen=True)
class _Partial:
    peak: int
    live: int
    order: tuple[int, ...]
    done: int  # a bit for each operator


def leaner_order(subgraph: Subgraph) -> Subgraph | None:
    """An order with a lower peak of whole tensors than the file's, if a beam search finds one."""
    operators = subgraph.operators
    if len(operators) > _MOST_OPERATORS:
        return None
    maker = {
        tensor: 1 << i
        for i, operator in enumerate(operators)
        for tensor in operator.outputs
        if not tensor.variable
    }
    users = dict.fromkeys((*subgraph.inputs, *maker), 0) | dict.fromkeys(
        subgraph.outputs, 1 << len(operators)
    )
    inputs = [[x for x in dict.fromkeys(operator.inputs) if x and x in users] for operator in operators]
    waits, last_stateful = [], 0
    for i, operator in enumerate(operators):
        waits.append(last_stateful if touches_state(operator) else 0)
        last_stateful = 1 << i if touches_state(operator) else last_stateful
        for tensor in inputs[i]:
            users[tensor] |= 1 << i
            waits[i] |= maker.get(tensor, 0)

    def extended(partial: _Partial, i: int) -> _Partial:
        during, done = partial.live + sum(x.nbytes for x in operators[i].outputs), partial.done | 1 << i
        freed = sum(x.nbytes for x in (*inputs[i], *operators[i].outputs) if not users.get(x, -1) & ~done)
        return _Partial(max(partial.peak, during), during - freed, (*partial.order, i), done)

    as_filed = _Partial(0, sum(x.nbytes for x in subgraph.inputs), (), 0)
    beam = [as_filed]
    for position in range(len(operators)):
        as_filed = extended(as_filed, position)
        longer = []
        for partial in beam:
            ready = (
                i for i, needs in enumerate(waits) if not (partial.done >> i & 1 or needs & ~partial.done)
            )
            longer += [extended(partial, i) for i, _ in zip(ready, range(_BEAM), strict=False)]
        longer.sort(key=lambda partial: (partial.peak, partial.live, partial.order))
        best: dict[int, _Partial] = {}
        for partial in longer:
            best.setdefault(partial.done, partial)
        beam = list(best.values())[:_BEAM]
    if beam[0].peak >= as_filed.peak:
        return None
    return replace(subgraph, operators=[operators[i] for i in beam[0].order])
