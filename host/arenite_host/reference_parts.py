"""A reference for a model that TFLM refuses as a whole: TFLM for each operator that it has, LiteRT for the rest.

One GELU would otherwise hand the whole model to LiteRT, whose rounding differs in many layers. A difference of
one step can then grow, in a layer normalisation for one, until no tolerance tells right from wrong.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .model.graph import Model, Operator, Subgraph, Tensor
from .model.writer import write_model
from .reference import LITERT, TFLM, Reference, Refusal, has_tflm, is_hybrid, run_in_tflm, run_reference
from .simplify.constants import real_values
from .simplify.graphs import touches_state

MIXED = f"{TFLM}, with {LITERT} for what it lacks"

_PRODUCTS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "BATCH_MATMUL", "FULLY_CONNECTED")


def closest_reference(model: Model, invocations: Sequence[Sequence[np.ndarray]]) -> Reference:
    """With the inner tensors."""
    data = bytes(model.file or write_model(model))
    if not has_tflm() or _shares_state(model):
        return run_reference(data, invocations, inner=True)
    try:
        return run_in_tflm(data, invocations, inner=True)
    except Refusal as refusal:
        return _by_operator(model, invocations, str(refusal))


def _by_operator(model: Model, invocations: Sequence[Sequence[np.ndarray]], refusal: str) -> Reference:
    main, turns = model.main, range(len(invocations))
    values = {x: [inputs[i] for inputs in invocations] for i, x in enumerate(main.inputs)}
    constants: dict[Tensor | None, Tensor] = {}  # TFLM wants shapes and weights to be constants
    # It takes 4-bit weights in only some layers, and LiteRT misreads them in others. As int8 they are the same.
    constants |= {
        x: replace(x, stored_as=None) for x in main.tensors if x.stored_as == "INT4" and x.data is not None
    }
    names, inexact = set(), set()
    for operator in main.operators:
        alone = _with_float_weights(
            replace(operator, inputs=tuple(constants.get(x, x) for x in operator.inputs))
        )
        inputs = tuple(dict.fromkeys(x for x in alone.inputs if x and x.data is None and not x.variable))
        graphs = [Subgraph(inputs, alone.outputs, [alone]), *(model.subgraphs[1:] if alone.callees else ())]
        given = [[values[x][turn] for x in inputs] for turn in turns]
        part = run_reference(write_model(Model(model.name, graphs)), given)
        names.add(part.name)
        if is_hybrid(operator) or (part.name != TFLM and _rounds_otherwise(operator)):
            inexact.add(operator.index)
        for i, out in enumerate(operator.outputs):
            values[out] = [outputs[i].reshape(out.shape) for outputs in part.outputs]
            if operator.kind in ("SHAPE", "RANK") or not (inputs or touches_state(operator)):
                constants[out] = replace(out, data=values[out][0])
    written = {i: values[x] for i, x in enumerate(main.tensors) if x in values and x not in main.inputs}
    values |= {x: [x.data] * len(turns) for x in main.outputs if x.data is not None}
    outputs = [[values[x][turn] for x in main.outputs] for turn in turns]
    tensors = [{i: own[turn] for i, own in written.items()} for turn in turns]
    return Reference(MIXED if LITERT in names else TFLM, outputs, tensors, refusal, frozenset(inexact))


def _shares_state(model: Model) -> bool:
    """Or passes on something that is no array, so that its operators cannot run one by one."""
    operators = [operator for subgraph in model.subgraphs for operator in subgraph.operators]
    users = Counter(x for operator in operators for x in {*operator.inputs} if x and x.variable)
    opaque = any(not op.outputs or any(x.stored_as or x.variable for x in op.outputs) for op in operators)
    return opaque or any(x.variable for x in model.main.outputs) or max(users.values(), default=0) > 1


def _with_float_weights(operator: Operator) -> Operator:
    """LiteRT cuts the input of a hybrid product to 8 bits. Arenite does so only for a single vector."""
    weights = operator.inputs[1] if operator.kind in _PRODUCTS and is_hybrid(operator) else None
    if weights is None or weights.data is None:
        return operator
    if operator.kind == "FULLY_CONNECTED" and operator.outputs[0].size == weights.shape[0]:
        return operator
    floats = Tensor(weights.name, weights.shape, np.dtype(np.float32), data=real_values(weights).astype("f4"))
    return replace(operator, inputs=(operator.inputs[0], floats, *operator.inputs[2:]))


def _rounds_otherwise(operator: Operator) -> bool:
    """Arenite follows LiteRT exactly in the integer operators that TFLM lacks, except in those with sums."""
    sums = operator.callees or operator.kind in (*_PRODUCTS, "MEAN", "SUM", "UNIDIRECTIONAL_SEQUENCE_LSTM")
    cut_off = operator.kind in ("SQRT", "SIN", "COS")  # LiteRT truncates these, and Arenite rounds
    return bool(sums) or cut_off or any(x and x.dtype in (np.uint8, np.int16) for x in operator.inputs)
