"""The lowest and highest value that each channel of an int8 tensor can hold, whatever the model's input."""

from dataclasses import dataclass

import numpy as np

from arenite_host.model.graph import Operator, Subgraph, Tensor
from arenite_host.prepare.scales import activation_range
from arenite_host.prepare.weighted import biases_of, rescaling_of, sums_of

from .graphs import RESHAPES

DEPTHWISE = "DEPTHWISE_CONV_2D"
POOLS = ("AVERAGE_POOL_2D", "MAX_POOL_2D")

_ANY = np.array([[-128], [127]])


@dataclass(frozen=True)
class Product:
    """A plain int8 layer with weights. Its terms, and its outputs, run through their channels again and again."""

    operator: Operator
    x: Tensor
    filters: Tensor
    out: Tensor

    @property
    def is_depthwise(self) -> bool:
        return self.operator.kind == DEPTHWISE

    @property
    def weights(self) -> np.ndarray:
        """By output channel and term."""
        assert self.filters.data is not None
        channels = self.out.shape[-1]
        return (
            self.filters.data.reshape(-1, channels).T
            if self.is_depthwise
            else self.filters.data.reshape(channels, -1)
        )

    @property
    def is_padded(self) -> bool:
        padding = self.operator.options.get("padding", "VALID")
        return padding != "VALID" and (padding != "SAME" or self.filters.shape[1:3] != (1, 1))


def is_plain(tensor: Tensor) -> bool:
    one_scale = tensor.quantization is not None and len(tensor.quantization.scales) == 1
    return (
        tensor.dtype == np.int8 and one_scale and bool(tensor.shape and tensor.size) and not tensor.variable
    )


def product_of(operator: Operator) -> Product | None:
    if operator.kind not in ("CONV_2D", DEPTHWISE, "FULLY_CONNECTED"):
        return None
    (x, filters, *bias), out = operator.inputs, operator.outputs[0]
    assert x and filters
    fixed = all(own.data is not None and not own.variable for own in filter(None, (filters, *bias)))
    if not (fixed and is_plain(x) and is_plain(out)) or filters.zero_point or x.data is not None:
        return None
    # Groups and depth multipliers tie channels together, and a dense layer's output may come in any shape.
    channels = filters.shape[-1 if operator.kind == DEPTHWISE else 0]
    whole = filters.shape[-1] % x.shape[-1] == 0 and channels == out.shape[-1]
    return (
        Product(operator, x, filters, out)
        if whole and (operator.kind != DEPTHWISE or channels == x.shape[-1])
        else None
    )


class Ranges:
    """Each range is an array of two rows, the lowest values and the highest."""

    def __init__(self, graph: Subgraph) -> None:
        self._known: dict[Tensor | None, np.ndarray] = {}
        for operator in graph.operators:
            if product := product_of(operator):
                self._known[product.out] = self._of_output(product)
            elif (
                operator.kind in (*POOLS, *RESHAPES)
                and (source := self._known.get(operator.inputs[0])) is not None
            ):
                out = operator.outputs[0]
                if out.shape and out.shape[-1] % source.shape[1] == 0:
                    self._known[out] = source.clip(*activation_range(operator, out))

    def of_terms(self, product: Product) -> np.ndarray:
        """To broadcast against its weights. Padding is the input's zero point."""
        ends = self._known.get(product.x, _ANY)
        if product.is_padded:
            zero = product.x.zero_point
            ends = np.array([np.minimum(ends[0], zero), np.maximum(ends[1], zero)])
        count = product.weights.shape[0 if product.is_depthwise else 1]
        return np.expand_dims(np.tile(ends, count // ends.shape[1]), 2 if product.is_depthwise else 1)

    def varies(self, product: Product) -> np.ndarray:
        """By output channel."""
        return np.not_equal(*self._known[product.out])

    def _of_output(self, product: Product) -> np.ndarray:
        operator, weights = product.operator, product.weights
        biases = biases_of(operator, len(weights))
        sums = sums_of(weights, biases, product.x.dtype, product.x.zero_point, self.of_terms(product))
        return np.array(rescaling_of(operator, len(weights)).output_ranges(sums)).T
