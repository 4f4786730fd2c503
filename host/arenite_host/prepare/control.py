"""IF, WHILE, CALL_ONCE and resource variables. Subgraphs are written out in their caller's place."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from arenite.kernels import control, copying
from arenite_host.model.graph import Operator, Subgraph, Tensor

from .checks import operands, require
from .lowering import Lowering, prepares
from .reshape import copy_step
from .steps import Step, call, reads, writes


def _callee(operator: Operator, option: str, arguments: Sequence[Tensor], context: Lowering) -> Subgraph:
    subgraph = context.model.subgraphs[operator.options[option]]
    expected, given = ([(x.dtype, x.size) for x in tensors] for tensors in (subgraph.inputs, arguments))
    require(expected == given, "its inputs are not those of its subgraph")
    return subgraph


def _call(operator: Operator, option: str, arguments: Sequence[Tensor], context: Lowering) -> list[Tensor]:
    return context.inline(_callee(operator, option, arguments, context), arguments)


def _copies(targets: Sequence[Tensor], sources: Sequence[Tensor], context: Lowering) -> Iterator[Step]:
    require(len(targets) == len(sources), "its outputs are not those of its subgraph")
    for target, source in zip(targets, sources, strict=True):
        if source in context.handles:
            name = context.handles.setdefault(target, context.handles[source])
            require(name == context.handles[source], "it chooses between resource variables")
        elif target is not source:
            yield copy_step(target, source)


def _jump_unless(condition: Sequence[Tensor], label: Step) -> Step:
    require([(x.dtype, x.size) for x in condition] == [(np.bool_, 1)], "its condition is not one bool")
    return Step(control.is_false, (reads(condition[0]),), label)


@prepares("IF")
def if_(operator: Operator, context: Lowering) -> Iterator[Step]:
    inputs = operands(operator, len(operator.inputs), len(operator.outputs))[: len(operator.inputs)]
    otherwise, end = Step(), Step()
    yield _jump_unless(inputs[:1], otherwise)
    yield from _copies(operator.outputs, _call(operator, "then_subgraph_index", inputs[1:], context), context)
    yield Step(outcome=end)
    yield otherwise
    yield from _copies(operator.outputs, _call(operator, "else_subgraph_index", inputs[1:], context), context)
    yield end


@prepares("WHILE")
def while_(operator: Operator, context: Lowering) -> Iterator[Step]:
    """The loop's state lives in its outputs, except what the body only passes on, which stays where it is."""
    outputs = operator.outputs
    given = operands(operator, len(outputs), len(outputs))[: len(outputs)]
    body = _callee(operator, "body_subgraph_index", outputs, context)
    passed = [a is b and not x.variable for a, b, x in zip(body.inputs, body.outputs, given, strict=True)]
    state = [x if stays else out for x, out, stays in zip(given, outputs, passed, strict=True)]
    context.changing.update(state)
    top, end = Step(), Step()
    yield from _copies(state, given, context)
    yield top
    yield _jump_unless(_call(operator, "cond_subgraph_index", state, context), end)
    results = context.inline(_updating_in_place(body), state)
    # A result that is another part of the old state must be saved before that part changes.
    saved = [
        replace(result)
        if result is not own and result not in context.handles and context.home(result)[0] in state
        else result
        for result, own in zip(results, state, strict=False)
    ]
    yield from _copies(saved, results, context)
    yield from _copies(state, saved, context)
    kept = (x for x in state if x not in context.handles and context.home(x)[0].data is None)
    yield Step(outcome=top, keeps=tuple(map(reads, kept)))
    yield end
    for out, x in zip(outputs, state, strict=True):
        if out is not x and (x in context.handles or out.nbytes != x.nbytes or not context.view(out, x)):
            yield from _copies([out], [x], context)


def _updating_in_place(body: Subgraph) -> Subgraph:
    """A list that a turn only writes an item to needs no second copy."""
    uses = Counter([*(x for op in body.operators for x in op.inputs), *body.outputs])
    turns: set[tuple] = set(zip(body.inputs, body.outputs, strict=True))
    same: dict = {
        op.outputs[0]: op.inputs[0]
        for op in body.operators
        if op.kind == "DYNAMIC_UPDATE_SLICE"
        and (*op.inputs[:1], *op.outputs) in turns
        and uses[op.inputs[0]] == 1
    }
    return body.with_tensors(same)


@prepares("CALL_ONCE")
def call_once(operator: Operator, context: Lowering) -> Iterator[Step]:
    done, end = Tensor("called", (1,), np.dtype(np.int32), variable=True), Step()
    yield Step(control.is_true, (reads(done),), end)
    _call(operator, "init_subgraph_index", [], context)
    yield call(copying.fill, writes(done), 1, 1)
    yield end


@prepares("VAR_HANDLE")
def var_handle(operator: Operator, context: Lowering) -> list[Step]:
    (handle,) = operands(operator, 0)
    context.handles[handle] = operator.options["container"] or "", operator.options["shared_name"] or ""
    return []


def _resource(handle: Tensor, like: Tensor, context: Lowering) -> Tensor:
    require(handle in context.handles, "its variable does not come from a VAR_HANDLE")
    name = context.handles[handle]
    return context.resources.setdefault(name, replace(like, name=name[1], data=None, variable=True))


@prepares("READ_VARIABLE")
def read_variable(operator: Operator, context: Lowering) -> Iterator[Step]:
    handle, out = operands(operator, 1)
    yield copy_step(out, _resource(handle, out, context))


@prepares("ASSIGN_VARIABLE")
def assign_variable(operator: Operator, context: Lowering) -> Iterator[Step]:
    handle, value = operands(operator, 2, outputs=0)
    yield copy_step(_resource(handle, value, context), value)
