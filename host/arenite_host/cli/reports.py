"""The results of `run`, `verify` and `bench`, for people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from arenite_host.text import kind_text

from .terminal import print_table, say

if TYPE_CHECKING:
    from arenite_host.execution.measuring import Measurement
    from arenite_host.execution.verifying import Verdict

_MOST_VALUES_SHOWN = 12


def show_predictions(results: list[dict]) -> None:
    for result in results:
        name, outputs = result["input"], result["outputs"]
        if "label" in result:
            say(f"{name}: {result['label']} (class {result['class']}, score {_real(result['score'])})")
        elif len(outputs) == 1:
            best = f"class {result['class']}, from " if "class" in result else ""
            largest = f" (largest at {result['argmax']})" if "argmax" in result and not best else ""
            say(f"{name}: {best}{_values(outputs[0])}{largest}")
        else:
            say(f"{name}:")
        for output in outputs if len(outputs) > 1 else ():
            say(f"  {output['name']}: {_values(output)}")


def _values(output: dict) -> str:
    values = output["values"]
    shown = " ".join(map(_real, values[:_MOST_VALUES_SHOWN]))
    if len(values) > _MOST_VALUES_SHOWN:
        return f"{shown} ... (shape {output['shape']}; --json gives all)"
    return shown


def _real(value: float | None) -> str:
    return "not-finite" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def show_verdict(verdict: "Verdict", subject: str, invocations: Sequence[str]) -> None:
    if found := verdict.difference:
        layer = "an output" if found.operator is None else f"operator {found.operator} ({found.kind})"
        amount = "" if found.largest is None else f" by up to {found.largest:g}"
        allowed = f", where {found.allowed:.3g} is allowed" if found.allowed else ""
        say(f"{subject} DIFFERS from {verdict.reference}.")
        say(f"The first layer that differs is {layer}, in tensor '{found.tensor}',")
        say(
            f"on {invocations[found.invocation]}: {found.differing:,} of {found.values:,} values{amount}{allowed}."
        )
    elif verdict.tolerance:
        say(f"{subject} matches {verdict.reference}, within {verdict.tolerance:g} of each tensor's range.")
    else:
        say(f"{subject} matches {verdict.reference} bit for bit.")
    say(
        f"Compared: outputs {verdict.outputs}, inner tensors {verdict.inner_tensors},"
        f" consecutive invocations {verdict.invocations}."
    )
    if verdict.skipped_tensors:
        say(
            f"Inner tensors that the build folds away or writes under IF or WHILE: {verdict.skipped_tensors}."
        )
    if verdict.tflm_refusal:
        say(f"TFLM did not run the whole model: {verdict.tflm_refusal}")


def show_measurement(measured: "Measurement", subject: str, frozen: bool) -> None:
    rows = [
        ("instructions", measured.instructions, "for invoke() from Python; instructions are not cycles"),
        ("cycles", measured.cycles_estimate, "estimated from the trace, with no wait states"),
        ("microseconds", measured.microseconds, "for invoke() from Python, the median"),
        ("arena bytes", measured.arena_bytes, ""),
        (
            "heap bytes",
            measured.heap_bytes,
            f"beside the arena, {'frozen' if frozen else 'imported from files'}",
        ),
        ("stack bytes", measured.stack_bytes, "the deepest that invoke() reached"),
        ("code bytes", measured.code_bytes, ""),
        ("flash bytes", measured.flash_bytes, "all files, with the runtime"),
    ]
    say(subject)
    print_table(("Measure", "Value", "Note"), (row for row in rows if row[1] is not None))
    if measured.layers:
        costs = [layer.instructions or layer.microseconds or 0 for layer in measured.layers]
        total = max(sum(costs), 1)
        shares = [
            (x.operator, kind_text(x.kind or "(the rest)", x.subgraph), cost, round(100 * cost / total))
            for x, cost in zip(measured.layers, costs, strict=True)
        ]
        unit = "Microseconds" if measured.instructions is None else "Instructions"
        say()
        print_table(("Operator", "Kind", unit, "Percent"), shares)
