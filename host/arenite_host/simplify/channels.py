"""Drops the channels of int8 tensors that are constant or that nothing reads. Training leaves many such."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import gcd

import numpy as np

from arenite_host.model.graph import Model, Operator, Part, Subgraph, Tensor
from arenite_host.prepare.weighted import biases_of

from .graphs import RESHAPES
from .ranges import POOLS, Product, Ranges, is_plain, product_of

_UNARY = (*POOLS, *RESHAPES, "RELU", "RELU6", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC", "TANH")
_BINARY = ("ADD", "SUB", "MUL")

_WORD_CHANNELS = 4  # kernels are quickest on whole words


@dataclass(eq=False)
class _Bundle:
    """Tensors that keep the same channels. A flattened one has them several times along its last axis."""

    tensors: list[Tensor]
    kept: np.ndarray = field(init=False)

    def over(self, length: int) -> np.ndarray:
        return np.resize(self.kept, length)

    def round_up(self) -> None:
        count = int(self.kept.sum())
        self.kept[np.flatnonzero(~self.kept)[: -count % _WORD_CHANNELS if count else _WORD_CHANNELS]] = True


def drop_dead_channels(model: Model) -> Model:
    """The model itself, if it has none. Its operators must have been prepared, so that their shapes are sound."""
    graph = model.main
    products = {op: product for op in graph.operators if (product := product_of(op))}
    ranges, bundles = Ranges(graph), _bundles(graph, products)
    _mark_needed([product for product in products.values() if not product.is_depthwise], ranges, bundles)
    narrow = {
        x: _narrowed(x, bundle.over(x.shape[-1])) for x, bundle in bundles.items() if not bundle.kept.all()
    }
    if not narrow:
        return model

    def rebuilt(operator: Operator) -> Operator:
        inputs = [x and narrow.get(x, x) for x in operator.inputs]
        if (product := products.get(operator)) and (product.x in narrow or product.out in narrow):
            inputs[1:] = _narrowed_constants(product, ranges, bundles)
        return replace(
            operator, inputs=tuple(inputs), outputs=tuple(narrow.get(x, x) for x in operator.outputs)
        )

    main = replace(graph, operators=list(map(rebuilt, graph.operators)))
    return replace(model, subgraphs=[main, *model.subgraphs[1:]])


def _bundles(graph: Subgraph, products: dict[Operator, Product]) -> dict[Tensor, _Bundle]:
    """With no channel kept yet, unless something needs them all."""
    bundles: dict[Tensor, _Bundle] = {}
    whole = {*graph.inputs, *graph.outputs}
    unflattened = set()
    for operator in graph.operators:
        groups = list(_tied(operator, products.get(operator)))
        whole |= {*filter(None, operator.inputs), *operator.outputs}.difference(*groups)
        if groups and operator.kind not in RESHAPES:
            unflattened.add(operator.outputs[0])
        for group in groups:
            first, *others = dict.fromkeys(bundles.setdefault(x, _Bundle([x])) for x in group)
            for other in others:
                first.tensors += other.tensors
                bundles.update(dict.fromkeys(other.tensors, first))
    for bundle in set(bundles.values()):
        channels = gcd(*(x.shape[-1] for x in bundle.tensors))
        needs_all = any(x in whole or (x in unflattened and x.shape[-1] != channels) for x in bundle.tensors)
        bundle.kept = np.full(channels, needs_all)
    return bundles


def _tied(operator: Operator, product: Product | None) -> Iterator[list[Tensor]]:
    """The operator's tensors that can lose channels, grouped by those that must lose the same."""
    if product:
        yield from [[product.x, product.out]] if product.is_depthwise else [[product.x], [product.out]]
    elif operator.kind in (*_UNARY, *_BINARY, "MEAN"):
        out, sources = (
            operator.outputs[0],
            list(filter(None, operator.inputs[: 1 + (operator.kind in _BINARY)])),
        )
        if operator.kind in _BINARY:  # one with a single channel is broadcast, and stays as it is
            sources = [x for x in sources if x.shape[-1:] == out.shape[-1:]]
        if all(map(is_plain, (out, *sources))) and not (
            operator.kind == "MEAN" and _mixes_channels(operator)
        ):
            yield [out, *sources]


def _mixes_channels(mean: Operator) -> bool:
    x, axes = mean.inputs[:2]
    assert x and axes and axes.data is not None
    return len(x.shape) - 1 in axes.data.ravel() % len(x.shape)


def _mark_needed(mixing: list[Product], ranges: Ranges, bundles: dict[Tensor, _Bundle]) -> None:
    """Backwards from the outputs, and again while residual sums bring more channels into use."""
    before = None
    while (count := sum(bundle.kept.sum() for bundle in set(bundles.values()))) != before:
        before = count
        for product in reversed(mixing):
            source, made = bundles[product.x], bundles[product.out]
            made.round_up()
            read = product.weights[made.over(len(product.weights)) & ranges.varies(product)].any(axis=0)
            needed = read & np.not_equal(*ranges.of_terms(product))
            source.kept |= needed.reshape(-1, len(source.kept)).any(axis=0)
    for bundle in bundles.values():  # those that no layer makes must not end up empty either
        bundle.round_up()


def _narrowed(x: Tensor, kept: np.ndarray) -> Tensor:
    data = None if x.data is None else x.data[..., kept]
    return replace(x, shape=(*x.shape[:-1], int(kept.sum())), data=data, part=Part(x, kept))


def _narrowed_constants(product: Product, ranges: Ranges, bundles: dict[Tensor, _Bundle]) -> list[Tensor]:
    """Its filter and its bias. What constant inputs added to each sum goes into the bias, and wraps as sums do."""
    filters, outputs = product.filters, bundles[product.out].over(product.out.shape[-1])
    assert filters.data is not None and filters.quantization
    biases = biases_of(product.operator, len(outputs)).astype(np.int64)
    if product.is_depthwise:
        data = filters.data[..., outputs]
    else:
        source = bundles[product.x]
        data = filters.data[outputs][..., source.over(filters.shape[-1])]
        if not product.is_padded:  # or else only channels that hold the zero point count as constant
            dropped = ~source.over(product.weights.shape[1])
            biases += product.weights @ ((ranges.of_terms(product)[0, 0] - product.x.zero_point) * dropped)
    scales = filters.quantization
    if len(scales.scales) > 1:
        scales = replace(scales, scales=scales.scales[outputs], zero_points=scales.zero_points[outputs])
    bias = biases[outputs].astype(np.int32)
    return [
        replace(filters, shape=data.shape, data=data, quantization=scales),
        Tensor("bias", bias.shape, bias.dtype, data=bias),
    ]
