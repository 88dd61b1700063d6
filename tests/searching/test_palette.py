"""All kinds of gene, a rule and all kinds of steering, together."""

import numpy as np
import pytest
from numba import njit

import fastiea as fi
from fastiea.algorithms import BUILT_IN


@njit
def readable(values):
    background, text = values[0, 2] ** 2.2 + 0.05, values[1, 2] ** 2.2 + 0.05
    return max(background, text) >= 4.5 * min(background, text)


COLOUR = {
    "hue": fi.Real(0, 360, cyclic=True),
    "saturation": fi.Real(0, 1),
    "lightness": fi.Real(0, 1),
    "finish": ["matte", "satin", "gloss"],
}
IDEAL = [(45, 0.3, 0.92, "matte"), (220, 0.5, 0.2, "matte"), (350, 0.8, 0.5, "gloss")]


@pytest.mark.parametrize("kind", BUILT_IN.values())
def test_a_steered_search_finds_a_palette(kind):
    space = fi.Space(COLOUR, chromosomes=3, allowed=readable)
    person = fi.users.IdealPoint(
        space, [dict(zip(COLOUR, each, strict=True)) for each in IDEAL], noise=3
    )
    search, rng = fi.Search(space, kind(), seed=1, repeats=False), fi.Rng(1)
    search.lock({"hue": 350}, chromosomes=[2])
    edited = space.decode(search.ask()[0])
    edited[2] |= {"saturation": 0.8, "finish": "gloss"}
    search.add(edited)
    while search.round <= 25:
        order = np.argsort(-person(search.ask(), fi.users.Context(0, search.round, rng)))
        search.tell(picks=order[:2], dislikes=order[-1:])
    assert person.utility(search.best()) > 70
    assert all(readable(space.values(row["design"])) for row in search.log())
    steering = {"locks": [{}, {}, {"hue": 350}], "initial": edited, "repeats": False}
    result = fi.simulate(space, kind(), person, runs=30, rounds=25, seed=1, **steering)
    assert result.mean_best[-1] > 75
