"""Between a design and its place in the model: a cell for each label, a level for each scale."""

import math
from typing import Any

from numba import uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import helper
from fastiea.kernels.compiler.simd import LANES, load, store
from fastiea.kernels.compiler.views import each_row, rows_view
from fastiea.kernels.designs.decoding import fill_values, has_conditions, levels_at
from fastiea.kernels.designs.kinds import CYCLIC, onto_scale
from fastiea.kernels.designs.rules import FREE, gene_of
from fastiea.kernels.learning.model import ABSENT, Model


@helper
def measure(model: Model, design: Array, cells: Array, levels: Array) -> None:
    """Write a design's cells, and any levels that are wanted: NaN where a gene does not apply."""
    conditional = has_conditions(model)
    if conditional or len(levels):
        fill_values(model, rows_view(design, 0, 1, len(design)), model.values)
    for k, label in enumerate(each_row(model.labels)):
        absent = conditional and math.isnan(model.values[uint64(label[0])])
        cells[k] = ABSENT if absent else label[1] + LANES * design[uint64(label[0])]
    for k in range(len(levels)):
        levels[k] = model.values[uint64(model.positions[k])] * model.units[k] - model.middles[k]


@helper
def place(model: Model, rules: Any, levels: Array, design: Array) -> None:
    """Move a design's ordered genes to these levels, as far as their bounds and locks allow."""
    values = model.values
    for k, at in enumerate(model.positions):
        values[uint64(at)] = (levels[k] + model.middles[k]) / model.units[k]
    if model.head.curved:
        for at in range(0, len(design), LANES):
            store(values, at, levels_at(model.scales, at, load(values, at)))
    for at in model.positions:
        if rules.locks[at] == FREE:
            count, kind = gene_of(rules, at)
            level = values[at] if kind == CYCLIC else min(max(values[at], 0.0), count - 1.0)
            design[at] = onto_scale(level, count, kind)
