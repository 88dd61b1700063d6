"""The transition graph: reachability, communicating classes and periods."""

import itertools
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from fastiea._support.aliases import Array


def with_small_indices(matrix: Any) -> Any:
    """A CSR matrix with 32-bit indices, the only kind that SciPy's graph code took before 1.15."""
    rows = sparse.csr_array(matrix)
    indices = (each.astype(np.int32, copy=False) for each in (rows.indices, rows.indptr))
    return sparse.csr_array((rows.data, *indices), rows.shape)


def edges_of(matrix: Any) -> Any:
    """The possible transitions, as a graph."""
    return with_small_indices(matrix > 0)


def reaching(matrix: Any, goals: Array) -> Array:
    """The states that are `goals` or can get to one. Both are masks."""
    backward, starts = edges_of(matrix.T), np.flatnonzero(goals)
    return np.isfinite(csgraph.dijkstra(backward, indices=starts, min_only=True))


def class_labels(matrix: Any) -> tuple[Array, Array]:
    """Each state's communicating class, and for each class whether it is closed."""
    edges = edges_of(matrix).tocoo()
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

    Give each state its depth below a root in its class. Around a cycle the depths cancel, so its
    length is the sum of depth[source] + 1 - depth[target] over its edges.
    """
    edges = edges_of(matrix).tocoo()
    inner = labels[edges.row] == labels[edges.col]
    rows, columns = edges.row[inner], edges.col[inner]
    graph = sparse.csr_array((np.ones(len(rows)), (rows, columns)), edges.shape)
    roots = np.unique(labels, return_index=True)[1]
    depth = csgraph.dijkstra(edges_of(graph), indices=roots, min_only=True).astype(np.int64)
    found = np.zeros(len(roots), np.int64)
    np.gcd.at(found, labels[rows], depth[rows] + 1 - depth[columns])
    return found


def downstream_first(matrix: Any) -> tuple[Array, Array]:
    """The states, in groups that each lead only to earlier ones; and the bounds of the groups."""
    edges = edges_of(matrix).tocoo()
    _, labels = csgraph.connected_components(edges, connection="strong")
    # SciPy numbers the classes in such an order, but does not promise to.
    if (labels[edges.row] < labels[edges.col]).any():
        labels[:] = 0
    return np.argsort(labels, kind="stable"), np.r_[0, np.bincount(labels).cumsum()]
