"""Storm's explicit DRN format, for a discrete-time chain."""

import itertools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from fastiea._support import memory
from fastiea._support.aliases import Array
from fastiea._support.files import write_file


def write(
    path: str | os.PathLike[str], matrix: Any, start: int, labels: Mapping[str, Array]
) -> None:
    """Write a chain whose every step earns 1 of the reward "steps". `labels` are named masks."""
    for name in labels:
        identifier = isinstance(name, str) and name.isascii() and name.isidentifier()
        if not identifier or name == "init":
            raise ValueError(f"a label must be an ASCII identifier other than 'init', not {name!r}")
    entries = matrix.nnz if sparse.issparse(matrix) else int(np.count_nonzero(matrix))
    memory.require(100 * entries, "the text of the chain")
    rows = sparse.csr_array(matrix).sorted_indices()
    states = matrix.shape[0]
    masks = {"init": np.arange(states) == start, **labels}
    unused = "".join(f" {name}" for name, mask in labels.items() if not mask.any())
    total = states + bool(unused)
    parts = [
        "@type: DTMC\n@parameters\n\n@reward_models\nsteps\n"
        f"@nr_states\n{total}\n@nr_choices\n{total}\n@model\n"
    ]
    for state, (first, last) in enumerate(itertools.pairwise(rows.indptr.tolist())):
        names = "".join(f" {name}" for name, mask in masks.items() if mask[state])
        moves = zip(rows.indices[first:last].tolist(), rows.data[first:last].tolist(), strict=True)
        steps = (f"\t\t{target} : {chance!r}\n" for target, chance in moves)
        parts.append(f"state {state} [1]{names}\n\taction 0 [0]\n{''.join(steps)}")
    if unused:  # DRN declares labels only on states, so unused ones get an unreachable state
        parts.append(f"state {states} [1]{unused}\n\taction 0 [0]\n\t\t{states} : 1\n")
    write_file(path, "".join(parts).encode())
