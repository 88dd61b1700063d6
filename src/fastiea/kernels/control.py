"""What the threads that play runs share: the next run to claim, and flags."""

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import short_kernel
from fastiea.kernels.compiler.scalars import fetch_add

# Indices into the control array. Every claim writes NEXT_RUN, so flags get another cache line.
NEXT_RUN, CANCELLED, SHORTAGE, CONTROL_SIZE = 0, 16, 17, 32


@short_kernel
def claim_runs(control: Array, count: int) -> int:
    """Take the next `count` runs, which no other thread will get, and return the first."""
    return fetch_add(control[NEXT_RUN:], count)
