"""What each operator of a build costs: arithmetic, memory and code."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from math import prod

from arenite_host.codegen.machine import compile_function
from arenite_host.codegen.source import load_generated
from arenite_host.compiler import Build
from arenite_host.emit.driver import SIGNATURE, write_driver
from arenite_host.emit.mpy import compile_module
from arenite_host.model.graph import Operator
from arenite_host.prepare.steps import Step

from .timeline import live_bytes, operators_by_time


@dataclass(frozen=True)
class LayerFacts:
    subgraph: int
    operator: int  # its index in that subgraph
    kind: str
    tensor: str  # its first output
    shape: tuple[int, ...] | None  # None if it has no output
    macs: int
    live_bytes: int  # the most of the head that is in use during any of its steps
    weight_bytes: int  # with its multipliers and tables
    code_bytes: int  # if compiled alone. Layers share code, so these add up to more than the whole


def layer_facts(build: Build) -> list[LayerFacts]:
    """For the operators that take steps. One that is folded away, or only renames bytes, takes none."""
    plan = build.plan
    home = plan.pieces.program.home
    steps: dict[Operator, list[Step]] = defaultdict(list)
    live: dict[Operator, int] = defaultdict(int)
    times = zip(plan.steps, operators_by_time(plan)[1:], live_bytes(plan)[1:].tolist(), strict=False)
    for step, operator, in_use in times:
        if operator and step.kernel and not step.is_control:
            steps[operator].append(step)
            live[operator] = max(live[operator], in_use)

    @cache
    def code_bytes(source: str) -> int:
        if processor := build.target.processor:
            run = load_generated(source, "<steps of one layer>")["run"]
            return len(compile_function(run, processor=processor, **SIGNATURE))
        return len(compile_module(source, "layer.py"))

    def facts(operator: Operator) -> LayerFacts:
        homes = {home(region.tensor)[0] for step in steps[operator] for region in step.regions}
        constants = {x.data.tobytes() for x in homes if x.data is not None and not x.variable}
        name, shape = next(((x.name, x.shape) for x in operator.outputs), ("", None))
        alone = write_driver(plan, replace(build.constants, steps=steps[operator]))
        sizes = live[operator], sum(map(len, constants)), code_bytes(alone.source)
        return LayerFacts(
            operator.subgraph, operator.index, operator.kind, name, shape, macs(operator), *sizes
        )

    in_order = dict.fromkeys(layer.operator for layer in plan.pieces.program.layers)
    return [facts(operator) for operator in in_order if operator and operator in steps]


def macs(operator: Operator) -> int:
    """Multiply-accumulates by weights, in one run of the operator, padding included."""
    match operator.kind, [x.shape if x else () for x in operator.inputs], operator.outputs:
        case "CONV_2D" | "FULLY_CONNECTED", [_, weights, *_], [out]:
            return out.size * prod(weights[1:])
        case "DEPTHWISE_CONV_2D", [_, weights, *_], [out]:
            return out.size * prod(weights[:-1])
        case "TRANSPOSE_CONV", [_, weights, x, *_], _:
            return prod(x) * prod(weights[:-1])
        case "BATCH_MATMUL", [x, _], [out]:
            return out.size * x[-2 if operator.options.get("adj_x") else -1]
        case "SVDF", [x, feature, time, *_], _:
            return x[0] * (prod(feature) + prod(time))
        case "UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *rest], _:
            return prod(x[:-1]) * sum(prod(weights) for weights in rest[:8] if weights)
    return 0
