"""What follows from which transitions are possible."""

import itertools
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from fastiea._support.aliases import Array


def class_labels(matrix: Any) -> tuple[Array, Array]:
    """Each state's communicating class, and for each class whether it is closed."""
    edges = sparse.coo_array(matrix > 0)
    count, labels = csgraph.connected_components(edges, connection="strong")
    sources = labels[edges.row]
    return labels, np.bincount(sources[sources != labels[edges.col]], minlength=count) == 0


def grouped(labels: Array, wanted: Array | None = None) -> list[Array]:
    """The states of each class, or of the `wanted` ones, in the order of their first states."""
    states = np.arange(len(labels)) if wanted is None else np.flatnonzero(wanted[labels])
    _, first, numbers = np.unique(labels[states], return_index=True, return_inverse=True)
    order = np.argsort(first[numbers], kind="stable")
    bounds = np.flatnonzero(np.diff(numbers[order], prepend=-1, append=-1)).tolist()
    states = states[order]
    return [states[start:stop] for start, stop in itertools.pairwise(bounds)]


def periods(matrix: Any, labels: Array) -> Array:
    """The period of each class, or 0 for a state that cannot return.

    Number the states by their distance from one in their class. Around a cycle those numbers
    cancel, so its length is the sum of what each of its edges fails to gain.
    """
    edges = sparse.coo_array(matrix > 0)
    inner = labels[edges.row] == labels[edges.col]
    rows, columns = edges.row[inner], edges.col[inner]
    graph = sparse.csr_array((np.ones(len(rows)), (rows, columns)), edges.shape)
    roots = np.unique(labels, return_index=True)[1]
    depth = csgraph.dijkstra(graph, indices=roots, min_only=True).astype(np.int64)
    found = np.zeros(len(roots), np.int64)
    np.gcd.at(found, labels[rows], depth[rows] + 1 - depth[columns])
    return found


def downstream_first(matrix: Any) -> tuple[Array, Array]:
    """The states, in groups that each lead only to earlier ones; and the bounds of the groups."""
    edges = sparse.coo_array(matrix)
    _, labels = csgraph.connected_components(matrix, connection="strong")
    if (
        labels[edges.row] < labels[edges.col]
    ).any():  # SciPy numbers them so, but does not promise to
        labels[:] = 0
    return np.argsort(labels, kind="stable"), np.r_[0, np.bincount(labels).cumsum()]
