"""The scalar parts of Grassmann, Taksar and Heyman's elimination, which never subtracts."""

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import kernel

_RESCALE_ABOVE = 1e100


@kernel
def eliminate_block(block: Array, outflow: Array) -> bool:
    """Factor a square block of transitions in place; `outflow` is each row's chance to leave it.

    A pivot is the sum of a row's exits, never one minus its self-loop. Afterwards the diagonal
    holds the pivots, the entries above it are divided by them, and those below it are not.
    Returns False if a pivot has underflowed.
    """
    for i in range(len(block)):
        onward, pivot = block[i, i + 1 :], outflow[i]
        for chance in onward:
            pivot += chance
        if pivot < 1e-300:
            return False
        block[i, i] = pivot
        outflow[i] /= pivot
        for k in range(len(onward)):
            onward[k] /= pivot
        for j in range(i + 1, len(block)):
            inward, row = block[j, i], block[j, i + 1 :]
            outflow[j] += inward * outflow[i]
            for k in range(len(onward)):
                row[k] += inward * onward[k]
    return True


@kernel
def unwind_stationary(factors: Array, law: Array) -> None:
    """Fill the zeroed `law`, unnormalised, from the factors of all states but the last."""
    law[-1] = 1.0
    for j in range(len(law) - 1, -1, -1):
        if j < len(law) - 1:
            pivot = factors[j, j]
            if law[j] > _RESCALE_ABOVE * pivot:  # probabilities may exceed a float's range
                scale = pivot / law[j]
                for k in range(len(law)):
                    law[k] *= scale
            law[j] /= pivot
        inward, weight = factors[j], law[j]
        for i in range(j):
            law[i] += weight * inward[i]
