"""In-place crossover of two float arrays, up to the shorter's end. Each returns True on success."""

from numba import uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import inline, short_kernel
from fastiea.kernels.random.elementary import power
from fastiea.kernels.random.splitmix import to_unit, word_at


@short_kernel
def blend_elements(a: Array, b: Array, alpha: float, key: int) -> bool:
    """Eshelman and Schaffer's BLX-alpha."""
    for k in range(min(len(a), len(b))):
        share = (1.0 + 2.0 * alpha) * to_unit(word_at(key, k)) - alpha
        a[k], b[k] = (1.0 - share) * a[k] + share * b[k], share * a[k] + (1.0 - share) * b[k]
    return True


@inline
def _spread(quantile: float, eta: float) -> float:
    """The children's distance over their parents', in Deb and Agrawal's crossover."""
    return power(2.0 * quantile if quantile <= 0.5 else 0.5 / (1.0 - quantile), 1.0 / (eta + 1.0))


@short_kernel
def spread_elements(a: Array, b: Array, eta: float, key: int) -> bool:
    """Simulated binary crossover."""
    for k in range(min(len(a), len(b))):
        middle, half = (a[k] + b[k]) / 2, (a[k] - b[k]) / 2 * _spread(to_unit(word_at(key, k)), eta)
        a[k], b[k] = middle + half, middle - half
    return True


@inline
def _spread_within(quantile: float, eta: float, room: float, gap: float) -> float:
    """`_spread`, truncated so that the child passes its parent by at most `room`."""
    return _spread(quantile * (1.0 - power(gap / (gap + 2.0 * room), eta + 1.0) / 2), eta)


@short_kernel
def spread_within(a: Array, b: Array, eta: float, low: Array, high: Array, key: int) -> bool:
    """Bounded SBX on half of the genes; False if any is out of bounds (per gene, or shared)."""
    count = min(len(a), len(b))
    for k in range(count):
        least, most = low[min(k, len(low) - 1)], high[min(k, len(high) - 1)]
        if not (least <= a[k] <= most and least <= b[k] <= most and abs(a[k] - b[k]) < 1e300):
            return False
    for k in range(count):
        word = word_at(key, k)
        lower, upper = min(a[k], b[k]), max(a[k], b[k])
        gap, middle = upper - lower, (lower + upper) / 2
        quantile = to_unit(word)
        if word & uint64(1) and gap > 1e-14:  # `to_unit` leaves the low bits unused
            least, most = low[min(k, len(low) - 1)], high[min(k, len(high) - 1)]
            below = middle - gap / 2 * _spread_within(quantile, eta, lower - least, gap)
            above = middle + gap / 2 * _spread_within(quantile, eta, most - upper, gap)
            below, above = max(below, least), min(above, most)
            a[k], b[k] = (above, below) if word & uint64(2) else (below, above)
    return True
