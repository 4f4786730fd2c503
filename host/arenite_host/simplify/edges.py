"""Takes the conversions off a model that has float edges around an integer body."""

from dataclasses import replace

from arenite_host.errors import ModelError
from arenite_host.model.graph import Model, Subgraph, Tensor

from .graphs import consumers, producers


def strip_float_edges(model: Model) -> Subgraph:
    main = model.main
    made_by, used_by = producers(main), consumers(main)

    def refuse(tensor: Tensor, kind: str) -> ModelError:
        return ModelError(
            f"{model.name}: {tensor.name!r} is float, with no single {kind} beside it to take off."
            " Leave out --int8-edges, or convert the model to full int8."
        )

    def inner_input(tensor: Tensor) -> Tensor:
        if [user.kind for user in used_by[tensor]] != ["QUANTIZE"] or len(used_by[tensor][0].outputs) != 1:
            raise refuse(tensor, "QUANTIZE")
        return used_by[tensor][0].outputs[0]

    def inner_output(tensor: Tensor) -> Tensor:
        operator = made_by.get(tensor)
        if (
            operator is None
            or operator.kind != "DEQUANTIZE"
            or not operator.inputs
            or operator.inputs[0] is None
        ):
            raise refuse(tensor, "DEQUANTIZE")
        return operator.inputs[0]

    inputs = tuple(inner_input(x) if x.dtype.kind == "f" else x for x in main.inputs)
    outputs = tuple(inner_output(x) if x.dtype.kind == "f" else x for x in main.outputs)
    operators = [operator for operator in main.operators if not set(operator.outputs) & set(inputs)]
    return replace(main, inputs=inputs, outputs=outputs, operators=operators)
