import json

import numpy as np
import pytest

import fastiea as fi

pytestmark = pytest.mark.bounds

GENES = {
    "hue": fi.Real(0, 360, cyclic=True),
    "cutoff": fi.Real(20, 20_000, log=True),
    "gain": fi.Real(-1.2, 1.2, step=0.1),
    "plain": fi.Real(0.1, 0.7),
    "size": fi.Ordered(["S", "M", "L"]),
    "font": ["serif", "sans"],
}
SPACE = fi.Space(GENES, chromosomes=3, forbid=[{"size": "S", "gain": 0.3}])


def test_values_follow_their_closed_forms(random):
    designs = random.integers(SPACE.alleles, size=(50, *SPACE.shape))
    hue, cutoff, gain, plain, *rest = np.moveaxis(designs, 2, 0)
    last = 2**20 - 1
    expected = [
        360 * hue / 2**20,
        20 * 1000 ** (cutoff / last),
        (gain - 12) / 10,
        0.1 + 0.6 * plain / last,
    ]
    np.testing.assert_allclose(SPACE.values(designs), np.stack([*expected, *rest], 2), 1e-14)
    assert np.array_equal(SPACE.values(designs)[..., 2], (gain - 12) / 10)
    assert np.array_equal(SPACE.encode(SPACE.decode(designs)), designs)
    assert (SPACE.alleles.tolist(), SPACE.kinds.tolist()) == (
        [2**20] * 2 + [25, 2**20, 3, 2],
        [2, 1, 1, 1, 1, 0],
    )


def test_the_ends_are_exact():
    first, last = SPACE.decode([0 * SPACE.alleles, SPACE.alleles - 1])
    assert list(first.values()) == [0, 20, -1.2, 0.1, "S", "serif"]
    assert list(last.values()) == [359.9997, 20_000, 1.2, 0.7, "L", "sans"]


@pytest.mark.parametrize(
    ("gene", "values"),
    [
        (fi.Real(0, 1, step=0.3), [0, 0.3, 0.6, 0.9]),
        (fi.Real(0, 360, step=90, cyclic=True), [0, 90, 180, 270]),
        (fi.Real(0, 1, step=1 / 3), [0, 1 / 3, 2 / 3, 1]),
    ],
)
def test_steps(gene, values):
    assert fi.Space({"g": gene}).labels("g", range(gene.count)) == values


def test_a_cyclic_value_wraps():
    assert [SPACE.locate({"hue": hue}) for hue in (360, -90)] == [[(0, 0)], [(0, 3 * 2**18)]]


def test_a_space_survives_json_and_its_kinds_matter():
    assert fi.Space.from_json(json.loads(json.dumps(SPACE.to_json()))) == SPACE
    assert fi.Space({"g": fi.Ordered(3)}) != fi.Space({"g": 3})


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fi.Real(0, np.nan), ValueError, "finite"),
        (lambda: fi.Real(-np.inf, 0), ValueError, "finite"),
        (lambda: fi.Real(1, 0), ValueError, "less than high"),
        (lambda: fi.Real(-1, 1, log=True), ValueError, "above zero"),
        (lambda: fi.Real(1, 9, log=True, step=1), ValueError, "not both"),
        (lambda: fi.Real(0, 1, step=0), ValueError, "step"),
        (lambda: fi.Real(0, 1, step=2), ValueError, "step"),
        (lambda: fi.Real(0, 1, step=1e-9), ValueError, "step"),
        (lambda: fi.Real(0, 1, step=0.3, cyclic=True), ValueError, "whole number of steps"),
        (lambda: fi.Ordered(["a", "a"]), ValueError, "twice"),
        (lambda: fi.Space({"gain": (-12.0, 12.0)}), TypeError, r"Real\(-12.0, 12.0\).*list"),
        (lambda: SPACE.locate({"gain": 0.25}), ValueError, "steps of 0.1"),
        (lambda: SPACE.locate({"cutoff": 5}), ValueError, "runs from 20"),
        (lambda: fi.Space(GENES, forbid=[{"sise": "S"}]), ValueError, "no gene 'sise'"),
        (lambda: fi.Space(GENES, forbid=[{"size": "XL"}]), ValueError, "no label 'XL'"),
        (lambda: fi.Space(GENES, forbid=[{"hue": 3}]), ValueError, "use allowed="),
        (lambda: fi.Space(GENES, forbid={"size": "S"}), TypeError, "list of dicts"),
        (lambda: fi.Space(GENES, allowed=3), TypeError, "function"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_last_step_allows_for_rounding():
    assert fi.Space([fi.Real(0, 0.3, step=0.1)]).encode({"gene0": 0.1 * 3}).tolist() == [3]


@pytest.mark.parametrize(
    "gene",
    [
        fi.Real(-12, 12),
        fi.Real(20, 20_000, log=True),
        fi.Real(0, 360, cyclic=True),
        fi.Real(0.123456789, 1e-3 + 0.123456789),
        fi.Real(-3e40, 1e41),
    ],
    ids=repr,
)
def test_a_level_decodes_to_its_shortest_decimal(gene, random):
    space = fi.Space({"x": gene})
    for allele in random.integers(1, 2**20 - 1, 300):
        exact, label = space.values([allele])[0], space.decode([allele])["x"]
        decimals = (float(f"{exact:.{digits}e}") for digits in range(17))
        fitting = (each for each in decimals if gene.low <= each <= gene.high)
        assert label == next(each for each in fitting if space.encode({"x": each}) == allele)


@pytest.mark.parametrize(
    ("low", "high", "step", "count"),
    [
        (150_000_000, 150_000_100, 0.01, 10_001),
        (150_000_000.01, 150_000_000.07, 0.01, 7),
        (-1e12, -1e12 + 100, 1 / 3, 301),
    ],
)
def test_steps_far_from_zero_take_their_own_values(low, high, step, count):
    space = fi.Space({"x": fi.Real(low, high, step=step)})
    alleles = np.arange(count)[:, None]
    assert np.array_equal(space.encode(space.decode(alleles)), alleles)
    assert (space.alleles[0], space.decode(alleles[-1])) == (count, {"x": high})
    with pytest.raises(ValueError, match="goes in steps"):
        space.encode({"x": low + step / 2})
