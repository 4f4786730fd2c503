"""Layers with int8 weights and float activations, which quantise their input a step at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from arenite.kernels import finish, hybrid
from arenite_host.model.graph import Operator, Tensor

from .steps import Region, RowList, Step, Varying, call, reads, temporary, writes
from .weighted import Weighted

INTS = np.dtype(np.int16)


def is_hybrid(layer: Weighted) -> bool:
    return layer.finish.apply is finish.scale_to_float


class Quantizer:
    """Gives a hybrid layer ints for its floats. `layer` is the one that takes those."""

    def __init__(self, layer: Weighted, operator: Operator, like_litert: bool) -> None:
        """LiteRT cuts a whole input into 8 bits. Rows cannot know its range, so they get all the bits that fit."""
        self.scale = temporary(1, np.float32)
        factors = (*layer.finish.factors, reads(self.scale))
        restoring = layer.finish._replace(start=finish.int_bias, apply=hybrid.restore_float, factors=factors)
        self.layer = replace(layer, finish=restoring, sums=np.dtype(np.int32), zero=0)
        gain = int(np.abs(layer.weights, dtype=np.int32).sum(axis=1).max(initial=1))
        self._one_sided = not (like_litert and operator.options.get("asymmetric_quantize_inputs"))
        wanted = 32767 if not like_litert else 127 if self._one_sided else 255
        self._steps = max(min(wanted, (2**31 - 1) // gain), 1)

    def quantize(self, ints: Tensor, rows: list[Region]) -> Step:
        """The rows, which are of one size, go one after another."""
        listed = RowList(rows[0].tensor, tuple(rows))
        sizes = Varying(len(rows)), rows[0].size // 4, self._steps, self._one_sided
        return call(hybrid.quantize_rows, writes(ints), writes(self.scale), listed, *sizes)


def with_input(
    layer: Weighted,
    x: Tensor,
    operator: Operator,
    product: Callable[[Weighted, Tensor], Iterable[Step]],
) -> Iterator[Step]:
    """The steps of `product(layer, x)`. For a hybrid layer, each first has what it reads of `x` quantised."""
    if not is_hybrid(layer):
        yield from product(layer, x)
        return
    is_vector = x.size == layer.weights.shape[1] and operator.kind == "FULLY_CONNECTED"
    quantizer = Quantizer(layer, operator, like_litert=is_vector)
    stand_in = Tensor(x.name, x.shape, INTS)
    starts: list[int] = []
    for step in product(quantizer.layer, stand_in):
        read = {region.start // 2: region.size // 2 for region in step.regions if region.tensor is stand_in}
        if not read and not starts:  # padding alone, which needs a scale all the same
            read = {0: 1}
        if read and list(read) != starts:
            starts, size = list(read), max(read.values())
            ints = temporary(len(starts) * size, INTS)
            yield quantizer.quantize(ints, [reads(x, start, size) for start in starts])
        places = {2 * start: reads(ints, i * size, size) for i, start in enumerate(starts)}
        arguments = _moved(step.arguments, stand_in, ints, places)
        yield Step(step.kernel, arguments, keeps=(reads(quantizer.scale),))


def _moved(value: Any, old: Tensor, new: Tensor, places: dict[int, Region]) -> Any:
    if isinstance(value, Region) and value.tensor is old:
        return places[value.start]
    if isinstance(value, RowList) and value.tensor is old:
        return RowList(new, _moved(value.rows, old, new, places), value.border)
    return tuple(_moved(item, old, new, places) for item in value) if type(value) is tuple else value
