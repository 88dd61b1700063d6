"""log m_ij(h) and log m_ss' (Rudolph, section 2.2).

With the Hamming distances a = d(i, h), b = d(j, h) and c = d(i, j), log m_ij(h) is linear in a, b
and c. The sum over pairs of parents is therefore a quadratic form, u·K·v. Where that underflows
or cancels, the sum is taken in logs from exact counts instead. Children go eight at a time, one
to a vector lane.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import helper, inline, kernel, short_kernel
from fastiea.kernels.compiler.simd import (
    LANES,
    load,
    maximum,
    multiply_add,
    popcount,
    splat,
    store,
)
from fastiea.kernels.compiler.views import flat_view, retyped, rows_view, stack_array
from fastiea.kernels.random.elementary import as_floats

_IMPOSSIBLE = -1e30  # stands for log 0, since a count of zero times -inf would be NaN
_DECAY_CUTOFF = 345.0  # factors below 1e-150 become zero, so no product of two is subnormal
_SMALLEST_FORM = 1e-110  # above this, the factors that became zero are negligible
_MOST_CANCELLATION = 1e4  # leaves a relative error near 1e-12
_DECAY_SLOTS = 3 * 1024  # a table for each of a, b and c


class GeneLogs(NamedTuple):
    """The log chance of a child's gene, by which of its parents have the same gene."""

    both: float
    first: float
    second: float
    neither: float


class _Workspace(NamedTuple):
    """Scratch for up to n distinct parents, n a multiple of eight, with rows of w words."""

    prepared: Array  # (2,): which set of parents the next four fields describe; its largest c
    shares: Array  # (n,): r_i(s)
    log_shares: Array  # (n,)
    distances: Array  # (n, n): c
    coupling: Array  # (n, n): K
    strings: Array  # (w, 8): eight rows, transposed
    to_child: Array  # (n, 8): a, which is also b
    left: Array  # (n, 8): u
    right: Array  # (n, 8): v


@short_kernel
def workspace_size(parents: int, width: int) -> int:
    """How many floats of scratch are needed for this many distinct parents."""
    n = (parents + LANES - 1) & -LANES
    return 2 + width * LANES + n * (2 + 3 * LANES + 2 * n)


@inline
def _carve(floats: Array, parents: int, width: int) -> _Workspace:
    n = (parents + LANES - 1) & -LANES
    vectors = 2 + width * LANES
    shares = vectors + 3 * n * LANES
    return _Workspace(
        prepared=retyped(flat_view(floats, 0, 2), np.int64),
        strings=rows_view(retyped(floats, np.uint64), 2, width, LANES),
        to_child=rows_view(floats, vectors, n, LANES),
        left=rows_view(floats, vectors + n * LANES, n, LANES),
        right=rows_view(floats, vectors + 2 * n * LANES, n, LANES),
        shares=flat_view(floats, shares, n),
        log_shares=flat_view(floats, shares + n, n),
        distances=rows_view(floats, shares + 2 * n, n, n),
        coupling=rows_view(floats, shares + n * (2 + n), n, n),
    )


@inline
def _log_chance(chance: float, complement: float) -> float:
    if chance == 0.0:
        return _IMPOSSIBLE
    return math.log(chance) if chance < 0.5 else math.log1p(-complement)


@helper
def _gene_logs(chi: float, mu: float) -> GeneLogs:
    first = chi * (1.0 - mu) + (1.0 - chi) * mu
    second = chi * mu + (1.0 - chi) * (1.0 - mu)
    return GeneLogs(
        both=_log_chance(1.0 - mu, mu),
        first=_log_chance(first, second),
        second=_log_chance(second, first),
        neither=_log_chance(mu, 1.0 - mu),
    )


@inline
def _log_mass(a: float, b: float, c: float, length: float, logs: GeneLogs) -> float:
    """log m_ij(h), on scalars or vectors. The counts are exact and no terms cancel."""
    neither = (a + b - c) * 0.5
    first, second = b - neither, a - neither
    both = length - a - first
    return both * logs.both + first * logs.first + second * logs.second + neither * logs.neither


@inline
def _finish(log_mass: float) -> float:
    return min(log_mass, 0.0) if log_mass > _IMPOSSIBLE / 2 else -np.inf


@inline
def _distance(x: Array, y: Array) -> float:
    distance = 0
    for k in range(len(x)):
        distance += popcount(x[k] ^ y[k])
    return float(distance)


@inline
def _log_offspring(i: Array, j: Array, h: Array, length: int, logs: GeneLogs) -> float:
    return _finish(
        _log_mass(_distance(i, h), _distance(j, h), _distance(i, j), float(length), logs)
    )


@inline
def log_offspring_probability(
    i: Array, j: Array, h: Array, length: int, chi: float, mu: float
) -> float:
    """log m_ij(h) for three packed rows."""
    return _log_offspring(i, j, h, length, _gene_logs(chi, mu))


@kernel
def log_offspring(
    i: Array, j: Array, h: Array, rows: Array, length: int, chi: float, mu: float, out: Array
) -> None:
    """log m_ij(h) for the rows of `i`, `j` and `h` that each column of `rows` names."""
    logs = _gene_logs(chi, mu)
    for k in range(len(out)):
        out[k] = _log_offspring(i[rows[0, k]], j[rows[1, k]], h[rows[2, k]], length, logs)


@helper
def _distances_to_eight(
    parents: Array, rows: Array, first: int, strings: Array, out: Array, at: int
) -> None:
    """Write each parent's distances to eight rows from `first` into `out[parent, at:]`."""
    width = parents.shape[1]
    for lane in range(LANES):
        row = min(first + lane, len(rows) - 1)
        for w in range(width):
            strings[w, lane] = rows[row, w]
    for i in range(len(parents)):
        distances = splat(uint64(0))
        for w in range(width):
            distances += popcount(load(strings, w * LANES) ^ parents[i, w])
        store(out, i * out.shape[1] + at, as_floats(distances))


@inline
def _decay(table: Array, rate: float, steps: float) -> float:
    """exp(-|rate * steps|) for whole steps, memoised in `table`."""
    exponent = abs(rate * steps)
    k = uint64(int64(abs(steps)))
    if k < uint64(len(table)) and table[k] >= 0.0:
        return table[k]
    value = math.exp(-exponent) if exponent < _DECAY_CUTOFF else 0.0
    if k < uint64(len(table)):
        table[k] = value
    return value


@inline
def _slopes(logs: GeneLogs) -> tuple[float, float, float]:
    """The coefficients of a, b and c in `_log_mass`. The last is never negative."""
    rare, skew = logs.neither - logs.both, logs.second - logs.first
    spread = (logs.first - logs.neither) + (logs.second - logs.both)
    return (rare + skew) / 2, (rare - skew) / 2, max(spread, 0.0) / 2


@helper
def _prepare(parents: Array, weights: Array, slope: float, table: Array, work: _Workspace) -> None:
    count, total, farthest = len(parents), 0.0, 0
    for i in range(count):
        total += weights[i]
    for i in range(count):
        share = work.shares[i] = weights[i] / total
        tiny = share < 1e-300
        work.log_shares[i] = math.log(weights[i]) - math.log(total) if tiny else math.log(share)
    for first in range(0, count, LANES):
        _distances_to_eight(parents, parents, first, work.strings, work.distances, first)
    for i in range(count):
        for j in range(i):
            farthest = max(farthest, int64(work.distances[i, j]))
    for i in range(count):
        for j in range(count):
            work.coupling[i, j] = _decay(table, slope, farthest - work.distances[i, j])
    work.prepared[1] = farthest


@inline
def _factors(
    count: int, slope: float, peaks: Array, table: Array, work: _Workspace, out: Array
) -> None:
    """r_i * exp(slope * (a_i - peak)), for each parent and child."""
    for i in range(count):
        for lane in range(LANES):
            steps = work.to_child[i, lane] - peaks[lane]
            out[i, lane] = work.shares[i] * _decay(table, slope, steps)


@inline
def _quadratic_forms(count: int, work: _Workspace, out: Array) -> None:
    """u·K·v for each lane, four rows of K at a time."""
    coupling, total = work.coupling, splat(0.0)
    for quad in range((count + 3) // 4):
        i = 4 * quad
        row0 = row1 = row2 = row3 = splat(0.0)
        for j in range(count):
            right = load(work.right, j * LANES)
            row0 = multiply_add(splat(coupling[i, j]), right, row0)
            row1 = multiply_add(splat(coupling[i + 1, j]), right, row1)
            row2 = multiply_add(splat(coupling[i + 2, j]), right, row2)
            row3 = multiply_add(splat(coupling[i + 3, j]), right, row3)
        for k, row in enumerate((row0, row1, row2, row3)):
            if i + k < count:
                total = multiply_add(load(work.left, (i + k) * LANES), row, total)
    store(out, 0, total)


@helper
def _sums_by_form(
    count: int, length: int, logs: GeneLogs, tables: Array, work: _Workspace, out: Array
) -> None:
    """Each lane's log sum over parent pairs by u·K·v, or NaN where that underflows or cancels."""
    slope_a, slope_b, slope_c = _slopes(logs)
    nearest, farthest = stack_array(LANES, np.float64), stack_array(LANES, np.float64)
    low, high = splat(-np.inf), splat(0.0)
    for i in range(count):
        distances = load(work.to_child, i * LANES)
        low, high = maximum(low, 0.0 - distances), maximum(high, distances)
    store(nearest, 0, 0.0 - low)
    store(farthest, 0, high)
    peak_a, peak_b = nearest if slope_a < 0 else farthest, nearest if slope_b < 0 else farthest
    _factors(count, slope_a, peak_a, tables[0], work, work.left)
    _factors(count, slope_b, peak_b, tables[1], work, work.right)
    _quadratic_forms(count, work, out)

    peak_c = work.prepared[1]
    magnitude = -(logs.both + logs.first + logs.second + logs.neither)
    for lane in range(LANES):
        scale = slope_a * peak_a[lane] + slope_b * peak_b[lane] + slope_c * peak_c
        value = length * logs.both + scale + math.log(out[lane])
        cancelled = magnitude * (2 * farthest[lane] + peak_c) > _MOST_CANCELLATION * -value
        out[lane] = np.nan if cancelled or out[lane] < _SMALLEST_FORM else value


@helper
def _sums_in_logs(count: int, length: float, logs: GeneLogs, work: _Workspace, out: Array) -> None:
    """Replace each NaN in `out` by a log-sum-exp that skips negligible terms."""
    to_child, log_shares, row_peaks = work.to_child, work.log_shares, work.left
    peaks, peak = stack_array(LANES, np.float64), splat(-np.inf)
    for i in range(count):
        a, row_peak = load(to_child, i * LANES), splat(-np.inf)
        for j in range(count):
            term = _log_mass(a, load(to_child, j * LANES), work.distances[i, j], length, logs)
            row_peak = maximum(row_peak, term + log_shares[j])
        store(row_peaks, i * LANES, row_peak + log_shares[i])
        peak = maximum(peak, row_peak + log_shares[i])
    store(peaks, 0, peak)

    negligible = -37.0 - 2.0 * math.log(count)  # all such terms together are below an ulp
    for lane in range(LANES):
        if not math.isnan(out[lane]):
            continue
        total = 0.0
        for i in range(count):
            if peaks[lane] > _IMPOSSIBLE / 2 and row_peaks[i, lane] - peaks[lane] > negligible:
                for j in range(count):
                    a, b, c = to_child[i, lane], to_child[j, lane], work.distances[i, j]
                    term = _log_mass(a, b, c, length, logs) + log_shares[j] + log_shares[i]
                    if term - peaks[lane] > negligible:
                        total += math.exp(term - peaks[lane])
        out[lane] = peaks[lane] + math.log(total)


@kernel
def add_log_transitions(
    parents: Array,
    weights: Array,
    counts: Array,
    children: Array,
    pairs: Array,
    length: int,
    chi: float,
    mu: float,
    scratch: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """Add to `out[k]` the log chances of `children[pairs[1, k]]` from `parents[pairs[0, k]]`.

    A set of parents has `counts` distinct rows, all of positive weight. The work is counted in
    groups of eight children, through the pairs in order; `scratch` carries over between calls.
    """
    most = 0
    for count in counts:
        most = max(most, count)
    logs = _gene_logs(chi, mu)
    work = _carve(scratch, most, parents.shape[2])
    if start == 0:
        work.prepared[0] = -1
    finite = min(logs.both, logs.first, logs.second, logs.neither) > _IMPOSSIBLE
    decays = stack_array(_DECAY_SLOTS, np.float64)
    entries = min(_DECAY_SLOTS // 3, length + 1)
    for k in range(3 * entries):
        decays[k] = -1.0
    tables = rows_view(decays, 0, 3, entries)
    sums = stack_array(LANES, np.float64)
    size = children.shape[1]
    for unit in range(start, stop):
        pair, group = divmod(unit, (size + LANES - 1) // LANES)
        source, first = pairs[0, pair], group * LANES
        count = counts[source]
        rows = parents[source][:count]
        if work.prepared[0] != source:
            _prepare(rows, weights[source], _slopes(logs)[2], tables[2], work)
            work.prepared[0] = source
        _distances_to_eight(
            rows, children[pairs[1, pair]], first, work.strings, work.to_child, int64(0)
        )
        store(sums, 0, splat(np.nan))
        if finite:
            _sums_by_form(count, length, logs, tables, work, sums)
        total = 0.0
        for lane in range(min(LANES, size - first)):
            if math.isnan(sums[lane]):
                _sums_in_logs(count, float(length), logs, work, sums)
            total += _finish(sums[lane])
        out[pair] += total
