"""Write fastiea's random words to standard output, for a test battery such as dieharder.

python -m setup_helpers.random_stream calls | dieharder -a -g 200
"""

import argparse
import contextlib
import itertools
import sys

import numpy as np

import fastiea as fi

ROWS, LENGTH = 512, 64 * 64


def coins(rng: fi.Rng | int, ones: fi.PackedBits, zeros: fi.PackedBits) -> np.ndarray:
    """The words of one crossover, block after block, in the order that the kernel uses them."""
    return fi.crossover(ones, zeros, rng=rng, threads=1).words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "order",
        choices=["calls", "neighbours"],
        help="successive calls on one Rng; or, word by word, four consecutive seeds "
        "and four children of one Rng",
    )
    order = parser.parse_args().order
    parents = [fi.pack(np.full((ROWS, LENGTH), bit)) for bit in (True, False)]
    rng = fi.Rng(1)
    with contextlib.suppress(BrokenPipeError):
        for seed in itertools.count(0, 4):
            streams = [rng] if order == "calls" else [*range(seed, seed + 4), *rng.spawn(4)]
            sys.stdout.buffer.write(np.stack([coins(each, *parents) for each in streams], -1))


if __name__ == "__main__":
    main()
