"""A report as tables, which the terminal and the page both show."""

from dataclasses import dataclass

from arenite_host.text import kind_text

from .report import Report

_MEMORY_ROWS = {
    "arena_bytes": "Arena",
    "persistent_bytes": "  of which persistent",
    "frozen_heap_bytes": "Other heap, frozen (estimated)",
    "deployed_heap_bytes": "Other heap, deployed (estimated)",
    "flash_bytes": "Flash, with the runtime",
    "code_bytes": "  of which code",
    "weight_bytes": "  of which weights",
}


@dataclass(frozen=True)
class Table:
    title: str
    headings: tuple[str, ...]
    rows: list[tuple]
    footnote: str = ""


def shape_text(shape: tuple[int, ...] | None) -> str:
    return "" if shape is None else "x".join(map(str, shape)) or "scalar"


def edges_table(report: Report) -> Table:
    rows = [
        (f"{role} {number}", edge.name, edge.dtype, shape_text(edge.shape), edge.scale, edge.zero_point)
        for role, edges in (("input", report.inputs), ("output", report.outputs))
        for number, edge in enumerate(edges)
    ]
    return Table("Inputs and outputs", ("", "Name", "Type", "Shape", "Scale", "Zero point"), rows)


def layers_table(report: Report) -> Table:
    rows = [
        (
            x.operator,
            kind_text(x.kind, x.subgraph),
            shape_text(x.shape),
            x.macs,
            x.live_bytes,
            x.weight_bytes,
            x.code_bytes,
        )
        for x in report.layers
    ]
    peak = "the inputs or outputs" if report.peak_operator is None else f"operator {report.peak_operator}"
    footnote = (
        f"{report.macs:,} MACs in all. The peak is at {peak}. Sizes are in bytes."
        " Code is each layer's when compiled alone; together they share some."
    )
    return Table("Layers", ("#", "Kind", "Output", "MACs", "Live", "Weights", "Code"), rows, footnote)


def memory_table(report: Report) -> Table:
    rows = [
        (title, getattr(report.memory, key), getattr(report.whole_tensors, key))
        for key, title in _MEMORY_ROWS.items()
    ]
    footnote = f"TFLM's arena has a head of {report.tflm_head_bytes:,} bytes, and a tail besides."
    return Table(f"Memory on {report.target}", ("Bytes", "This plan", "Whole tensors"), rows, footnote)


def boards_table(report: Report) -> Table:
    def verdict(shortages: list[str]) -> str:
        return f"no: needs {shortages[0]}" if shortages else "yes"

    rows = [
        (
            x.board,
            x.target,
            verdict(x.frozen),
            "streamed" if x.deployed and not x.streamed else verdict(x.deployed and x.streamed),
        )
        for x in report.boards
    ]
    footnote = "Judged from each board's memory layout. Streamed means that it fits with --weights stream."
    return Table("Boards that it fits", ("Board", "Target", "Frozen", "Deployed"), rows, footnote)


def all_tables(report: Report) -> list[Table]:
    tables = edges_table(report), layers_table(report), memory_table(report), boards_table(report)
    return [table for table in tables if table.rows]
