"""Whatever a public call is given, it works or raises one of the documented errors."""

import json
import traceback
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import fastiea as fi
from fastiea import exact
from tests.outside import RELEASED

pytestmark = pytest.mark.bounds

DOCUMENTED = (ValueError, TypeError, MemoryError, FloatingPointError, exact.ConvergenceError)
ODD = [
    None,
    True,
    -1,
    0,
    1,
    2,
    3,
    10**30,
    -(10**30),
    0.5,
    -0.0,
    1e-320,
    1e308,
    np.nan,
    np.inf,
    "",
    "a",
    b"",
    1j,
]
anything = st.one_of(
    st.sampled_from(ODD),
    st.recursive(st.sampled_from(ODD), lambda inner: st.lists(inner, max_size=3), max_leaves=6),
    st.dictionaries(st.sampled_from(["a", 0]), st.sampled_from(ODD), max_size=2),
    st.builds(
        lambda values, dtype: values.astype(dtype),
        arrays.arrays(
            np.int8,
            arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3),
            elements=st.integers(-1, 3),
        ),
        st.sampled_from(["?", "i1", "u8", "f8"]),
    ),
    st.builds(fi.PackedBits.random, st.integers(1, 3), st.sampled_from([2, 3, 65]), rng=st.just(1)),
)

S, RATES = [[0, 1, 1], [1, 0, 1]], {"chi": 0.3, "mu": 0.1}
SHARED = {"alleles": None, "out": None, "threads": 1, "rng": 1}
SPACE, TABLE = fi.Space([2, 3], chromosomes=2), np.ones((2, 2, 3))
AUTOMATON, COIN = exact.Automaton(length=1, size=2, mu=0.1), [[0.5, 0.5], [0.2, 0.8]]


def played(algorithm, **options):
    search = fi.Search(SPACE, algorithm, **options)
    search.ask()
    search.tell([0])
    search.ask()
    return search


def judged(user):
    return fi.simulate(SPACE, fi.SGA(), user, runs=1, rounds=2)


def array():
    return fi.AppearanceArray([2, 3, 2], alpha=1)


CALLS = {
    "Rng": (lambda seed, count: fi.Rng(seed).spawn(count), {"seed": 1, "count": 2}),
    "integers": (fi.Rng(1).integers, {"low": 0, "high": 5, "size": 2}),
    "normal": (fi.Rng(1).normal, {"loc": 0, "scale": 1, "size": 2}),
    "pack": (lambda bits, dtype: fi.pack(bits).unpack(dtype), {"bits": S, "dtype": bool}),
    "PackedBits": (
        lambda **a: fi.PackedBits(**a).count(),
        {"words": np.uint64([[1]]), "length": 3},
    ),
    "random": (fi.PackedBits.random, {"size": 2, "length": 3, "rng": 1}),
    "dot": (fi.pack(S).dot, {"weights": [1, 2, 3]}),
    "crossover": (fi.crossover, {"a": S, "b": S, "chi": 0.5} | SHARED),
    "mutate": (fi.mutate, {"x": S, "mu": 0.5} | SHARED),
    "reproduce": (
        fi.reproduce,
        {"s": S, "selection": None, "size": None, "parents": None} | RATES | SHARED,
    ),
    "offspring_probability": (fi.offspring_probability, {"i": S, "j": S, "h": S} | RATES),
    "offspring_distribution": (fi.offspring_distribution, {"s": S, "selection": None} | RATES),
    "transition_probability": (
        fi.transition_probability,
        {"s": S, "t": S, "selection": None} | RATES,
    ),
    "transition_matrix": (fi.transition_matrix, {"length": 1, "size": 2, "threads": 1} | RATES),
    "AppearanceArray": (
        lambda **a: fi.AppearanceArray(**a).sample(300),
        {"alleles": [2], "alpha": 1},
    ),
    "update": (lambda cells: array().update(cells), {"cells": S}),
    "probability": (array().probability, {"cells": S}),
    "sample": (array().sample, {"count": 2, "rng": 1}),
    "marginal": (array().marginal, {"gene": 0}),
    "oriented": (array().mutate, {"x": S, "mu": 0.5, "uniform": 0.5}),
    "Space": (
        lambda **a: fi.Search(fi.Space(**a), fi.CAPM()).ask(),
        {"genes": [2], "chromosomes": 1},
    ),
    "Real": (
        lambda **a: fi.Space({"g": fi.Real(**a)}).decode([0]),
        {"low": 1, "high": 2, "log": False, "step": None, "cyclic": False},
    ),
    "Ordered": (fi.Ordered, {"labels": [1, 2], "cyclic": False}),
    "forbid": (lambda **a: fi.Space({"a": 2}, **a), {"forbid": [{"a": 0}], "allowed": None}),
    "values": (SPACE.values, {"designs": [0, 0]}),
    "lock": (lambda **a: played(fi.SGA()).lock(**a), {"labels": {"gene0": 0}, "chromosomes": None}),
    "unlock": (lambda **a: played(fi.SGA()).unlock(**a), {"genes": "gene0", "chromosomes": None}),
    "add": (lambda design: played(fi.SGA()).add(design), {"design": [[0, 0], [0, 0]]}),
    "dislikes": (lambda dislikes: played(fi.SGA()).tell(dislikes=dislikes), {"dislikes": [0]}),
    "IdealPoint": (
        lambda **a: judged(fi.users.IdealPoint(SPACE, **a)),
        {"ideal": [[0, 0], [0, 0]], "weights": None, "noise": 0},
    ),
    "decode": (SPACE.decode, {"design": [0, 0]}),
    "encode": (SPACE.encode, {"labels": {"gene0": 0, "gene1": 0}}),
    "SGA": (lambda **a: played(fi.SGA(**a)), {"mu": 0.1, "size": 3, "picks": 2}),
    "FPGA": (lambda **a: played(fi.FPGA(**a)), {"size": 3, "population": 5}),
    "PBIL": (lambda **a: played(fi.PBIL(**a)), {"alpha": 0.1, "shift": 0.1, "shared": True}),
    "CAPM": (lambda **a: played(fi.CAPM(**a)), {"alpha": 1, "uniform": 0, "size": 3, "picks": 1}),
    "learner": (lambda **a: played(fi.PreferenceLearner(**a)), {"size": 3, "picks": 1}),
    "Search": (played, {"algorithm": fi.SGA(), "seed": 1, "initial": None}),
    "tell": (lambda **a: played(fi.SGA(size=3)).tell(**a), {"picks": [0], "scores": None}),
    "scores": (lambda scores: played(fi.SGA(size=3)).tell(scores=scores), {"scores": [1, 2, 3]}),
    "favourite": (lambda **a: played(fi.SGA()).choose_favourite(**a), {"showing": 1, "place": 0}),
    "Utility": (
        lambda **a: judged(fi.users.Utility(**a)),
        {"table": TABLE, "pairs": None, "noise": 0},
    ),
    "Drifting": (
        lambda **a: judged(fi.users.Drifting(**a)),
        {"first": TABLE, "last": TABLE, "until": 2},
    ),
    "Fluctuating": (
        lambda **a: judged(fi.users.Fluctuating(**a)),
        {"tables": [TABLE], "chances": [1]},
    ),
    "a user's call": (fi.users.Utility(TABLE), {"shown": np.zeros((1, 2, 2))}),
    "a user's answer": (lambda answer: judged(lambda *_: answer), {"answer": [1] * 10}),
    "simulate": (
        fi.simulate,
        {
            "space": SPACE,
            "algorithm": fi.CAPM(),
            "user": fi.users.Utility(TABLE),
            "runs": 2,
            "rounds": 2,
        }
        | {
            "seed": 1,
            "target": 1,
            "initial": None,
            "threads": 1,
            "locks": None,
            "repeats": True,
            "answers": "picks",
            "executor": None,
            "keep_populations": True,
        },
    ),
    "compare": (
        lambda algorithms, targets: fi.compare(
            SPACE, algorithms, fi.users.Utility(TABLE), runs=2
        ).summary(targets=targets),
        {"algorithms": [fi.SGA()], "targets": [1]},
    ),
    "Automaton": (lambda **a: exact.Automaton(**a).dobrushin(), {"length": 1, "size": 2} | RATES),
    "matrix": (AUTOMATON.matrix, {"word": [(1, 1)]}),
    "expectation": (AUTOMATON.expectation, {"f": [0, 1, 1, 2], "p": 0, "word": [(1, 1)]}),
    "limit": (AUTOMATON.limit, {"f": [0, 1, 1, 2], "p": 0, "word": [(1, 1)]}),
    "state": (AUTOMATON.state, {"population": [[0], [1]]}),
    "stochastic": (AUTOMATON.stochastic, {"output": [0, 1, 1, 0]}),
    "Best": (
        lambda **a: AUTOMATON.chain(exact.Best(**a)).rounds_to_optimum(),
        {"fitness": [0, 1], "picks": 1, "elitism": True},
    ),
    "Proportional": (
        lambda fitness: AUTOMATON.chain(exact.Proportional(fitness)).stationary(),
        {"fitness": [0, 1]},
    ),
    "optimal": (
        lambda fitness, rounds: AUTOMATON.optimal(fitness).expected_best(rounds),
        {"fitness": [0, 1], "rounds": 2},
    ),
    "Chain": (
        lambda matrix, targets: exact.Chain(matrix).hitting_time(targets),
        {"matrix": COIN, "targets": [0]},
    ),
    "StochasticAutomaton": (
        lambda probabilities, labels, **a: (
            exact.StochasticAutomaton(probabilities).reduce(labels)[0].run(**a)
        ),
        {"probabilities": COIN, "labels": [0, 1], "start": 0, "inputs": [0]},
    ),
}


def is_deliberate(error):
    """Whether a `raise` of fastiea's made it, and not NumPy or Python in passing."""
    *_, last = traceback.extract_tb(error.__traceback__)
    return Path(fi.__file__).parent in Path(last.filename).parents and last.line.startswith("raise")


@pytest.mark.parametrize(("call", "valid"), CALLS.values(), ids=CALLS)
@given(data=st.data())
def test_any_arguments(call, valid, data):
    call(**valid)
    changes = data.draw(
        st.dictionaries(st.sampled_from(list(valid)), anything, min_size=1, max_size=2)
    )
    try:
        call(**valid | changes)
    except DOCUMENTED as error:
        assert is_deliberate(error), f"an accident, not a refusal: {error!r}"  # noqa: PT017


SAVE = (RELEASED / "undone-and-skipped.json").read_bytes()


def plays_on_or_is_refused(path):
    try:
        search = fi.Search.load(path)
    except (ValueError, MemoryError) as error:
        assert str(path) in str(error) or isinstance(error, MemoryError)  # noqa: PT017
        return
    search.log()
    for shown in (search.ask(), search.skip(), search.undo()):
        assert ((shown >= 0) & (shown < search.space.alleles)).all()
    search.tell([0])


def places(node):
    """Every (container, key) of some JSON data."""
    for key in (
        node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    ):
        yield node, key
        yield from places(node[key])


@settings(max_examples=1500)
@given(
    st.integers(0, len(list(places(json.loads(SAVE)))) - 1),
    st.sampled_from(["delete", *ODD[:-2], 99, [], {}, [0], [[0]], "told", "pending"]),
)
def test_an_edited_save(tmp_path, which, value):
    saved = json.loads(SAVE)
    container, key = list(places(saved))[which]
    container[key] = value
    if value == "delete":
        del container[key]
    (tmp_path / "s.json").write_text(json.dumps(saved))
    plays_on_or_is_refused(tmp_path / "s.json")


@settings(max_examples=500)
@given(
    st.integers(0, len(SAVE)),
    st.integers(0, 5),
    st.binary(max_size=3) | st.sampled_from([b"9", b"-", b"]"]),
)
def test_a_damaged_save(tmp_path, at, lost, junk):
    (tmp_path / "s.json").write_bytes(SAVE[:at] + junk + SAVE[at + lost :])
    plays_on_or_is_refused(tmp_path / "s.json")
