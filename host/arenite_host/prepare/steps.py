"""Steps: calls of kernels, whose arguments say which bytes of which tensors they touch.

This is all that scheduling and planning know of an operator. One that takes a step a row runs by rows;
one that takes a single step runs on whole tensors.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from arenite_host.model.graph import Operator, Tensor


@dataclass(frozen=True, eq=False)
class Region:
    """Bytes of a tensor. The kernel gets a pointer to the first, of the tensor's type."""

    tensor: Tensor
    start: int
    size: int
    reads: bool
    writes: bool


def _region(tensor: Tensor, start: int, count: int | None, reads: bool, writes: bool) -> Region:
    count = tensor.size - start if count is None else count
    if not 0 <= start <= start + count <= tensor.size:
        raise IndexError(f"elements {start} to {start + count} lie outside a tensor of {tensor.size}")
    return Region(
        tensor, int(start) * tensor.dtype.itemsize, int(count) * tensor.dtype.itemsize, reads, writes
    )


def reads(tensor: Tensor, start: int = 0, count: int | None = None) -> Region:
    """`count` elements from `start`, or all the rest."""
    return _region(tensor, start, count, True, False)


def writes(tensor: Tensor, start: int = 0, count: int | None = None) -> Region:
    """Several steps may each write a part of the same region."""
    return _region(tensor, start, count, False, True)


def updates(tensor: Tensor, start: int = 0, count: int | None = None) -> Region:
    return _region(tensor, start, count, True, True)


def temporary(count: int, dtype: Any) -> Tensor:
    """A tensor of an operator's own, which lives from the first step that touches it to the last."""
    return Tensor("scratch", (int(count),), np.dtype(dtype))


def scratch(count: int, dtype: Any) -> Region:
    """Room for one step."""
    return writes(temporary(count, dtype))


def constant(values: np.ndarray) -> Region:
    """A table or packed weights. Equal constants are stored once."""
    return reads(Tensor("constant", (values.size,), values.dtype, data=values.ravel()))


@dataclass(frozen=True, eq=False)
class RowList:
    """Rows of one tensor, each in a place of its own. The kernel gets a `Rows`; None is a row outside."""

    tensor: Tensor
    rows: tuple[Region | None, ...]
    border: Region | None = None


@dataclass(frozen=True)
class Varying:
    """An int that may differ between steps that share their code. Plain arguments are compiled in."""

    value: int


@dataclass(frozen=True)
class Fault:
    """Stops the model and raises in Python."""

    message: str


@dataclass(frozen=True)
class Request:
    """Hands over to Python, which puts `size` bytes from a file or a sensor in place, then resumes."""

    kind: int
    size: int
    source: int = 0


@dataclass(eq=False)
class Step:
    """Without a kernel, a step is a label, or goes straight to its outcome."""

    kernel: Callable | None = None
    arguments: tuple = ()  # regions, row lists, varying ints, constants, and tuples of those
    outcome: "Step | Fault | Request | None" = None  # where to go if the kernel returns true
    keeps: tuple[Region, ...] = ()  # what must still be whole here, though the kernel does not get it

    @cached_property
    def regions(self) -> list[Region]:
        return [*_regions(self.arguments), *self.keeps]

    @property
    def is_control(self) -> bool:
        return isinstance(self.outcome, Step) or (self.kernel is None and self.outcome is None)


def call(kernel: Callable, *arguments: Any, fault: str | None = None) -> Step:
    """With `fault`, the kernel returns true when its data is bad, and Python raises that message."""
    return Step(kernel, arguments, Fault(fault) if fault else None)


def _regions(arguments: tuple) -> Iterator[Region]:
    for argument in arguments:
        if isinstance(argument, Region):
            yield argument
        elif isinstance(argument, RowList):
            yield from filter(None, (*argument.rows, argument.border))
        elif type(argument) is tuple:  # named tuples hold constants only
            yield from _regions(argument)


@dataclass(eq=False)
class Layer:
    """An operator's steps, which keep their order. Steps of other layers may come between them."""

    operator: Operator | None
    steps: list[Step] = field(default_factory=list)
