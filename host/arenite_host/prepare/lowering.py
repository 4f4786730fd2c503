"""Turns a graph's operators into layers of steps, and tracks which tensors share their bytes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from math import prod

from arenite_host.model import limits
from arenite_host.model.graph import Model, Operator, Subgraph, Tensor
from arenite_host.options import Options, Weights
from arenite_host.targets.target import Target

from .missing import FOLDED_OPERATORS, why_missing
from .steps import Fault, Layer, Step

# Each step costs a table entry and some dozens of instructions.
_FEWEST_ROW_BYTES = 128
MOST_BANDS = 64
# Operators that differ only in their scales, beyond which sharing weights and code is worth a little time.
FEW_REPEATS = 3

Prepare = Callable[[Operator, "Lowering"], Iterable[Step]]
OPERATORS: dict[str, Prepare] = {}
OPERATOR_TYPES: dict[str, str] = {}


class Unsupported(Exception):
    """An operator cannot run. The message follows its name, and ends with the remedy."""


def prepares(*kinds: str, types: str = "any") -> Callable[[Prepare], Prepare]:
    """`types` are those of the first input, for the table of operators."""

    def register(function: Prepare) -> Prepare:
        OPERATOR_TYPES.update(dict.fromkeys(kinds, types))
        OPERATORS.update(dict.fromkeys(kinds, function))
        return function

    return register


class Lowering:
    def __init__(
        self, model: Model, target: Target, options: Options, most_pixels: int | None = None
    ) -> None:
        self.model = model
        self.target = target
        self.options = options
        self.most_pixels = most_pixels  # narrower tiles need less scratch and more time
        self.layers: list[Layer] = []
        self.problems: dict[str, None] = {}
        self.resources: dict[tuple[str, str], Tensor] = {}
        self.handles: dict[Tensor, tuple[str, str]] = {}
        self.changing: set[Tensor] = set()  # written more than once, as a loop's state is
        self.early_end = Step()  # where a run goes that has no outputs to give
        self.convolutions = sum(op.kind == "CONV_2D" for graph in model.subgraphs for op in graph.operators)
        self._homes: dict[Tensor, tuple[Tensor, int]] = {}
        self._row_bytes: dict[Tensor, int] = {}
        self._totals: Counter[limits.Limit] = Counter()
        self._constants: set[Tensor] = set()
        self._likenesses = Counter(map(_likeness, model.main.operators))

    @property
    def most_weight_bytes(self) -> int | None:
        """Of one step."""
        return self.options.window_bytes if self.options.weights == Weights.STREAM else None

    def lower(self, operators: Iterable[Operator]) -> None:
        for operator in operators:
            name = f"operator {operator.index} ({operator.kind})"
            try:
                if operator.kind in FOLDED_OPERATORS:
                    raise Unsupported(why_missing(operator.kind))
                if operator.kind in OPERATORS:  # `missing_operators` names the others
                    self.add(operator, OPERATORS[operator.kind](operator, self), name)
            except Unsupported as problem:
                self.problems[f"{name} {problem}"] = None

    def add(self, operator: Operator | None, steps: Iterable[Step], name: str = "") -> None:
        """Jumps and labels get layers of their own, since nothing may move across them."""
        layer = None
        for step in steps:
            if (
                not self.layers
                or layer is not self.layers[-1]
                or step.is_control
                or layer.steps[0].is_control
            ):
                layer = Layer(operator)
                self.layers.append(layer)
            if isinstance(step.outcome, Fault):
                step.outcome = Fault(f"{name}: {step.outcome.message}")
            layer.steps.append(step)
            self._count(step)
            for region in step.regions:
                if self.home(region.tensor)[0] in self.handles:
                    raise Unsupported("takes a variable's handle for a number. Convert the model again.")
                if region.writes:
                    self._row_bytes.setdefault(region.tensor, region.size)

    def _count(self, step: Step) -> None:
        constants = {region.tensor for region in step.regions if region.tensor.data is not None}
        for limit, amount in (
            (limits.STEPS, 1),
            (limits.REGIONS, len(step.regions)),
            (limits.PACKED_BYTES, sum(tensor.nbytes for tensor in constants - self._constants)),
        ):
            self._totals[limit] += amount
            limit.check_so_far(self._totals[limit], self.model.name)
        self._constants |= constants

    def repeats(self, operator: Operator) -> int:
        """How many operators are like this one but for their scales, as in an unrolled recurrent layer."""
        return self._likenesses[_likeness(operator)]

    def inline(self, subgraph: Subgraph, arguments: Iterable[Tensor]) -> list[Tensor]:
        """Lower a fresh copy of a subgraph here, and return its results."""
        copies = dict(zip(subgraph.inputs, arguments, strict=True))

        def own(tensor: Tensor) -> Tensor:
            if tensor.variable or tensor.data is not None:
                return copies.get(tensor, tensor)
            return copies.setdefault(tensor, replace(tensor))

        self.lower(
            replace(op, inputs=tuple(x and own(x) for x in op.inputs), outputs=tuple(map(own, op.outputs)))
            for op in subgraph.operators
        )
        return [own(tensor) for tensor in subgraph.outputs]

    def home(self, tensor: Tensor) -> tuple[Tensor, int]:
        """The tensor that holds this one's bytes, and their offset in it."""
        offset = 0
        while tensor in self._homes:
            tensor, further = self._homes[tensor]
            offset += further
        return tensor, offset

    def view(self, tensor: Tensor, source: Tensor, offset: int = 0) -> bool:
        """Let a new tensor be bytes that `source` already has, if those cannot change under it."""
        home, _ = self.home(source)
        if offset % 4 or home.variable or tensor.variable or tensor.data is not None:
            return False
        self._homes[tensor] = source, offset
        if source in self._row_bytes and offset % max(self._row_bytes[source], 1) == 0:
            self._row_bytes[tensor] = self._row_bytes[source]
        return True

    def embed(self, part: Tensor, whole: Tensor, offset: int) -> bool:
        """Have `part` computed in its place inside a new tensor, if it has no other place to be."""
        home, _ = self.home(part)
        taken = (
            home.variable or home.data is not None or home in self.changing or home in self.model.main.inputs
        )
        if offset % 4 or taken or whole.variable or home is whole or home.nbytes != part.nbytes:
            return False
        self._homes[home] = whole, offset
        self._row_bytes.setdefault(
            whole, self._row_bytes[part] if self.is_made_in_rows(part) else whole.nbytes
        )
        return True

    def is_made_in_rows(self, tensor: Tensor) -> bool:
        return self._row_bytes.get(tensor, tensor.nbytes) < tensor.nbytes

    def row_size(self, tensor: Tensor) -> int:
        """The elements that become ready at a time: as the tensor's producer writes them, or by its shape."""
        if tensor in self._row_bytes:
            return max(min(self._row_bytes[tensor] // tensor.dtype.itemsize, tensor.size), 1)
        line = line_size(tensor)
        lines = max(
            -(-_FEWEST_ROW_BYTES // (line * tensor.dtype.itemsize)), tensor.size // line // MOST_BANDS
        )
        return max(min(line * lines, tensor.size), 1)

    def bands(self, tensor: Tensor, unit: int = 1) -> Iterator[tuple[int, int]]:
        """(start, count) of elements, in whole `unit`s, that keep pace with the tensor's producer."""
        size = -(-self.row_size(tensor) // unit) * unit
        for start in range(0, tensor.size, size):
            yield start, min(size, tensor.size - start)


def _likeness(operator: Operator) -> tuple:
    """Its kind, its shapes, and where its weights lie."""
    weights = operator.inputs[1].data if len(operator.inputs) > 1 and operator.inputs[1] else None
    place = weights.ctypes.data if weights is not None and operator.kind == "FULLY_CONNECTED" else None
    return operator.kind, place, *(x and x.shape for x in operator.inputs[:2])


def line_size(tensor: Tensor) -> int:
    """The elements under one index of the outermost axis that has several."""
    outer = next((axis for axis, length in enumerate(tensor.shape) if length > 1), 0)
    return max(prod(tensor.shape[outer + 1 :]), 1)


def missing_operators(model: Model) -> list[str]:
    """A line for each kind of operator, in any subgraph, that can neither run nor be folded away."""
    places: dict[str, list[str]] = {}
    for number, subgraph in enumerate(model.subgraphs):
        for operator in subgraph.operators:
            if operator.kind not in OPERATORS and operator.kind not in FOLDED_OPERATORS:
                place = f"{operator.index} of subgraph {number}" if number else str(operator.index)
                places.setdefault(operator.kind, []).append(place)
    return [
        f"operator {own[0]} ({kind}{f', and {len(own) - 1} more' * (len(own) > 1)}) {why_missing(kind)}"
        for kind, own in places.items()
    ]
