"""What the adapters share: choosing and swapping genes in ordinary arrays of any dtype."""

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.kernels.foreign.containers import choose_sites, swap_elements


def sites(rates: Array, length: int, key: int) -> Array:
    """The flat indices of random genes. Each gene of row k is chosen if `random() < rates[k]`."""
    chosen = np.empty(len(rates) * length, np.int64)
    return chosen[: choose_sites(rates, length, key, chosen)]


def is_plain(genes: Array) -> bool:
    """Whether genes can be moved as raw bits."""
    return genes.dtype.kind in "biuf" and genes.itemsize <= 8


def swap_half(a: Array, b: Array, key: int) -> None:
    """Swap each gene between two C-contiguous arrays of one shape and dtype, with chance 1/2."""
    first, second = a.reshape(-1), b.reshape(-1)
    if is_plain(a):
        swap_elements(checks.unsigned(first), checks.unsigned(second), 0.5, key)
    else:
        at = sites(np.array([0.5]), len(first), key)
        first[at], second[at] = second[at], first[at]
