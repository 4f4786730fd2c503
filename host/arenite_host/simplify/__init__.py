"""Passes from a graph to an equal one that is cheaper to run. None changes the graph that it is given.

A tensor that keeps its meaning keeps its identity, so that `verify` can find it in the file.
"""

from dataclasses import replace

from arenite_host.model.graph import Model
from arenite_host.options import Options

from .constants import fold_constants
from .edges import strip_float_edges
from .graphs import drop_unused
from .lists import merge_list_updates
from .volumes import split_volumes
from .windows import fold_pads, merge_dilations


def simplify(model: Model, options: Options) -> Model:
    subgraphs = list(model.subgraphs)
    if options.int8_edges:
        subgraphs[0] = strip_float_edges(model)
    for change in (
        fold_constants,
        split_volumes,
        merge_list_updates,
        merge_dilations,
        fold_pads,
        drop_unused,
    ):
        subgraphs = [change(subgraph) for subgraph in subgraphs]
    numbered = [
        replace(graph, operators=[replace(operator, subgraph=number) for operator in graph.operators])
        for number, graph in enumerate(subgraphs)
    ]
    return replace(model, subgraphs=numbered)
