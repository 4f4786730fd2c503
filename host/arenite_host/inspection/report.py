"""All that `inspect` says of a model."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace

from arenite_host.catalog.fit import deployed_needs, frozen_needs
from arenite_host.compiler import Build, compile_model
from arenite_host.model.graph import Tensor
from arenite_host.model.offline import head_bytes
from arenite_host.options import Options, Weights

from .boards import BoardFit, judging_boards
from .layers import LayerFacts, layer_facts
from .timeline import live_bytes, operators_by_time


@dataclass(frozen=True)
class Edge:
    name: str
    dtype: str
    shape: tuple[int, ...]
    scale: float | None
    zero_point: int | None


@dataclass(frozen=True)
class Memory:
    """The heap is estimated, and is beside the arena. `bench` measures it."""

    arena_bytes: int
    persistent_bytes: int  # of the arena
    frozen_heap_bytes: int
    deployed_heap_bytes: int
    code_bytes: int
    weight_bytes: int
    flash_bytes: int


@dataclass(frozen=True)
class Report:
    model: str
    target: str
    inputs: list[Edge]
    outputs: list[Edge]
    layers: list[LayerFacts]
    macs: int
    peak_operator: int | None  # None where the inputs or the outputs alone set the peak
    memory: Memory
    whole_tensors: Memory
    tflm_head_bytes: int  # TFLM's activations and scratch, to which it adds a tail
    boards: list[BoardFit]


def inspect_build(
    build: Build, options: Options, boards: bool = True, progress: Callable[[str], None] = lambda stage: None
) -> Report:
    """`options` are those that it was built with."""
    with judging_boards(build, options) if boards else nullcontext(list) as board_fits:
        progress("Compiling each layer")
        layers = layer_facts(build)
        progress("Planning whole tensors")
        whole = compile_model(build.model, build.target.name, options=replace(options, rows=False, ram=None))
        progress("Compiling for each board")
        fits = board_fits()
    program = build.plan.pieces.program
    peak = operators_by_time(build.plan)[int(live_bytes(build.plan).argmax())]
    return Report(
        model=build.model.name,
        target=build.target.name,
        inputs=list(map(_edge, build.input_names, program.inputs)),
        outputs=list(map(_edge, build.output_names, program.outputs)),
        layers=layers,
        macs=sum(layer.macs for layer in layers),
        peak_operator=peak.index if peak else None,
        memory=_memory(build, options),
        whole_tensors=_memory(whole, options),
        tflm_head_bytes=head_bytes(build.model),
        boards=fits,
    )


def _edge(name: str, tensor: Tensor) -> Edge:
    scale, zero_point = (tensor.scale, tensor.zero_point) if tensor.scale else (None, None)
    return Edge(name, tensor.dtype.name, tensor.shape, scale, zero_point)


def _memory(build: Build, options: Options) -> Memory:
    return Memory(
        arena_bytes=build.arena_bytes,
        persistent_bytes=build.plan.state_bytes,
        frozen_heap_bytes=frozen_needs([build]).heap - build.arena_bytes,
        deployed_heap_bytes=deployed_needs([build], options.weights == Weights.STREAM).heap
        - build.arena_bytes,
        code_bytes=build.code_bytes,
        weight_bytes=len(build.constants.data),
        flash_bytes=build.flash_bytes,
    )
