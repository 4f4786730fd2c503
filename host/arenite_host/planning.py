"""Chooses among plans: the smallest that costs little speed, or the fastest within a budget."""

from dataclasses import replace
from functools import cache
from operator import itemgetter

from .errors import ModelError
from .memory.constants import Constants, lay_out_constants
from .memory.plan import MemoryPlan, plan_memory, state_layout
from .model.graph import Model
from .options import Options, Weights
from .prepare.program import prepare_program
from .schedule.pieces import Pieces
from .schedule.runs import Runs
from .simplify.channels import drop_dead_channels
from .simplify.order import leaner_order
from .targets.target import Target

MOST_ARENA_BYTES = 1 << 28

# From the fastest down: narrower tiles need less scratch and shorter bands.
_PIXEL_LIMITS = (None, 2, 1)


def plan_model(model: Model, target: Target, options: Options) -> tuple[MemoryPlan, Constants]:
    window = options.window_bytes if options.weights == Weights.STREAM else None
    budget = options.ram or MOST_ARENA_BYTES
    prepare = cache(lambda model, most_pixels: prepare_program(model, target, options, most_pixels))
    prepare(model, None)  # which refuses what is unsound, so that no later pass has to
    model = drop_dead_channels(model)
    # What is best for whole tensors may be worse for rows, so the file's own order competes.
    leaner = leaner_order(model.main)
    orders = [model, replace(model, subgraphs=[leaner, *model.subgraphs[1:]])] if leaner else [model]
    refused = []
    for most_pixels in _PIXEL_LIMITS if options.ram else _PIXEL_LIMITS[:1]:
        programs = (prepare(ordered, most_pixels) for ordered in orders)
        searches = (Runs(Pieces(program, whole_tensors=not options.rows), window) for program in programs)
        least, runs = min(((runs.least_peak(), runs) for runs in searches), key=itemgetter(0))
        program = runs.pieces.program
        # Placement lands a little above the live bytes, so a budget is aimed at from a little below.
        room = (budget - state_layout(program.variables)[1] - (window or 0)) * 19 // 20
        for limit in [room, least] if options.ram and room > least else [least]:
            plan = plan_memory(runs, limit)
            constants = lay_out_constants(plan, window)
            needed = plan.head_bytes + constants.extra_bytes + plan.state_bytes
            if needed <= budget:
                return plan, constants
        refused.append((needed, _peak_layers(runs, plan)))
    needed, layers = min(refused)
    advice = "" if options.feed_rows else " --feed-rows keeps the input out of the arena."
    raise ModelError(
        f"{model.name} needs an arena of at least {needed:,} bytes, and the limit is {budget:,}."
        f" {layers} Raise --ram, or make those layers smaller.{advice}"
    )


def _peak_layers(runs: Runs, plan: MemoryPlan) -> str:
    if not plan.runs:
        return "Its inputs and outputs set that."
    first, end = max(plan.runs, key=lambda run: runs.peak(*run))
    operators = dict.fromkeys(
        layer.operator for layer in plan.pieces.program.layers[first:end] if layer.operator
    )
    names = ", ".join(f"{operator.index} ({operator.kind})" for operator in operators)
    return f"The peak is at operator{'s' * (len(operators) > 1)} {names}." if names else "Its edges set that."
