"""Storm's explicit DRN format, for a discrete-time chain."""

import os
from collections.abc import Mapping

import numpy as np

from fastiea._support import memory
from fastiea._support.files import write_atomically
from fastiea.kernels.compiler.jit import Array


def write(
    path: str | os.PathLike[str], matrix: Array, start: int, labels: Mapping[str, Array]
) -> None:
    """Every step earns 1 of the reward "steps". `labels` holds a mask for each name."""
    for name in labels:
        if not (
            isinstance(name, str) and name.isascii() and name.isidentifier() and name != "init"
        ):
            raise ValueError(f"a label must be an ASCII identifier other than 'init', not {name!r}")
    memory.require(80 * int(np.count_nonzero(matrix)), "the text of the chain")
    masks, states = {"init": np.arange(len(matrix)) == start, **labels}, len(matrix)
    parts = [
        "@type: DTMC\n@parameters\n\n@reward_models\nsteps\n"
        f"@nr_states\n{states}\n@nr_choices\n{states}\n@model\n"
    ]
    for state, row in enumerate(matrix):
        names = "".join(f" {name}" for name, mask in masks.items() if mask[state])
        steps = (
            f"\t\t{target} : {chance!r}\n" for target, chance in enumerate(row.tolist()) if chance
        )
        parts.append(f"state {state} [1]{names}\n\taction 0 [0]\n{''.join(steps)}")
    write_atomically(path, "".join(parts).encode())
