"""Order statistics for a user who keeps the best k of a round, with ties broken uniformly.

Suppose that the user keeps given elites and m given children, and that the worst of them is on
fitness level b. Then all other children are on or below that level, and those on it lost the draw.
If a child has chance Q to be on the level and G to be below it, this has the probability

    sum over u of  C(n - m, u) Q**u G**(n - m - u) / C(rivals + u, places),

where `places` of the kept are on the level, drawn from `rivals` elites and kept children and u
other children. Every term is positive, so nothing cancels.
"""

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import kernel


@kernel
def threshold_chances(
    on_level: Array, below: Array, elites: Array, kept: Array, tied: int, terms: Array, out: Array
) -> None:
    """Set `out[level, source]` to the sum above, if the `tied` worst kept children are on `level`.

    `elites[source]` holds the elites' levels, and `kept` says which stay. `terms[rivals, places]`
    holds the sum's coefficients. With `tied` 0, no child is kept and `level` does not matter.
    """
    levels, sources = on_level.shape
    for child_level in range(len(out)):
        for source in range(sources):
            level = child_level if tied else levels
            for k in range(len(kept)):
                if kept[k]:
                    level = min(level, elites[source, k])
            rivals = places = tied if level == child_level else 0
            possible = True
            for k in range(len(kept)):
                rivals += elites[source, k] == level
                places += kept[k] and elites[source, k] == level
                possible &= kept[k] or elites[source, k] <= level
            total, power = 0.0, 1.0
            if possible:
                for term in terms[rivals, places]:
                    total = total * below[level, source] + term * power
                    power *= on_level[level, source]
            out[child_level, source] = total
