"""The Trademark Finder (the comparative study, section 3): a word whose letters are styled.

The paper gives neither its alleles nor its users' tables. These are ours, from its description.
"""

import numpy as np

from fastiea._support.aliases import Array
from fastiea.spaces.space import Space
from fastiea.users import Fluctuating, Utility

# Neighbouring colours and sizes look alike, which the FPGA's distance relies on.
GENES: dict[str, list[str] | list[int]] = {
    "color": [
        "darkred", "crimson", "tomato", "darkorange", "goldenrod", "olive", "yellowgreen",
        "forestgreen", "teal", "darkturquoise", "dodgerblue", "mediumblue", "navy", "indigo",
        "darkviolet", "deeppink", "sienna", "slategray", "black", "white",
    ],
    "font": [
        "sans", "sans bold", "sans italic", "sans outline", "serif", "serif bold", "serif italic",
        "serif outline", "mono", "mono bold italic",
    ],
    "size": [36, 42, 48, 54, 60, 66, 72, 78, 84, 90],
    "background": [
        "white", "gainsboro", "cornsilk", "gold", "lightsalmon", "pink", "lightskyblue",
        "palegreen", "midnightblue", "black",
    ],
}  # fmt: skip
LETTERS = 5

# Each gene's alleles, from the favourite down.
_RANKINGS = [
    [1, 0, 2, 15, 3, 16, 12, 18, 13, 11, 14, 4, 8, 10, 7, 17, 9, 5, 6, 19],
    [5, 1, 4, 0, 6, 9, 2, 7, 8, 3],
    [6, 7, 5, 8, 4, 9, 3, 2, 1, 0],
    [2, 0, 1, 3, 6, 5, 7, 4, 8, 9],
]
_BACKGROUND = 3
_POINTS_PER_GENE = 5.0


def space(letters: int = LETTERS) -> Space:
    """One chromosome for each letter: its colour, font, size and background."""
    return Space(GENES, chromosomes=letters)


def ranking_user() -> Utility:
    """Ranks each gene's alleles, alike for all letters. The best design scores 100.

    An allele earns 5 r**3 points, where r runs evenly from 0 for the last to 1 for the favourite.
    """
    return Utility(_table(_RANKINGS))


def fluctuating_user() -> Fluctuating:
    """Judges each round by one of two rule sets, drawn 70 to 30. The best design scores 100.

    For colour, font and size, the first set is the ranking user's; the second shares its
    favourites and reverses the order of all other alleles. Backgrounds earn the last 25 points:
    13 if the first and last letters' match, and 2 for each middle letter and end that differ.
    """
    styles = _RANKINGS[:_BACKGROUND]
    opposed = [[favourite, *reversed(others)] for favourite, *others in styles]
    same, first, last = np.eye(10), (0, _BACKGROUND), (LETTERS - 1, _BACKGROUND)
    pairs = {(first, last): 13 * same}
    for middle in range(1, LETTERS - 1):
        pairs |= {(end, (middle, _BACKGROUND)): 2 * (1 - same) for end in (first, last)}
    return Fluctuating([_table(styles), _table(opposed)], chances=[0.7, 0.3], pairs=pairs)


def _table(rankings: list[list[int]]) -> Array:
    table = np.zeros((LETTERS, len(GENES), max(map(len, GENES.values()))))
    for gene, ranking in enumerate(rankings):
        r = np.linspace(1, 0, len(ranking))
        table[:, gene, ranking] = _POINTS_PER_GENE * (r * r * r)  # NumPy's `**` varies by CPU
    return table
