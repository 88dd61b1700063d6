import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastiea as fi
from fastiea.commands.self_test import expect_law
from fastiea.exact import Automaton, StochasticAutomaton

PAPER = Automaton(length=1, size=2, mu=1 / 8)


def random_automaton(random, inputs=2, outputs=2, states=3):
    rows = random.dirichlet(np.ones(outputs * states), (inputs, states))
    return StochasticAutomaton(rows.reshape(inputs, states, outputs, states).swapaxes(1, 2))


def with_a_split_state(automaton):
    """State 0 gains a twin, which takes a third of all that flowed to it."""
    p = automaton.probabilities[:, :, [*range(automaton.states), 0]]
    return StochasticAutomaton(np.concatenate([p[..., :1] * 2 / 3, p[..., 1:], p[..., :1] / 3], 3))


def delay(states, last):
    """Writes 0 until its last state, which writes 1 with probability `last`."""
    p = np.zeros((1, 2, states, states))
    p[0, 0] = np.eye(states, k=1)
    p[0, :, -1, -1] = 1 - last, last
    return StochasticAutomaton(p)


def test_the_three_special_cases(random):
    def kinds(automaton):
        return automaton.is_markov_chain, automaton.is_mealy, automaton.has_deterministic_output

    general = random_automaton(random)
    p = general.probabilities
    assert kinds(general) == (False, False, False)
    assert kinds(StochasticAutomaton(p.sum(1, keepdims=True) * p.sum(3, keepdims=True))) == (
        False,
        True,
        False,
    )
    assert kinds(PAPER.stochastic(output=[0, 1, 1, 2])) == (False, True, True)
    assert kinds(StochasticAutomaton(PAPER.variation_matrix())) == (True, True, True)


def test_a_words_probability_is_the_sum_over_paths(random):
    automaton, inputs, outputs = random_automaton(random), [0, 1, 1], [1, 0, 1]
    paths = ([2, *rest] for rest in itertools.product(range(3), repeat=3))
    total = sum(
        automaton.probabilities[inputs, outputs, path[:-1], path[1:]].prod() for path in paths
    )
    assert_allclose(automaton.output_probability(2, inputs, outputs), total)
    assert automaton.output_probability(2, [], []) == 1
    assert delay(2, 0.5).output_probability(0, [0], [1]) == 0
    assert_allclose(
        delay(1, 0.5).output_probability(0, [0] * 2000, [1] * 2000, log=True), -2000 * np.log(2)
    )


@pytest.mark.parametrize("form", [lambda automaton: automaton, StochasticAutomaton.decompose])
def test_runs_follow_the_joint_law(form, random):
    automaton, start, rng = random_automaton(random), [0.2, 0.3, 0.5], fi.Rng(1)
    runner, p = form(automaton), automaton.probabilities
    runs = [runner.run(start, [1, 0], rng=rng) for _ in range(4000)]
    outcomes = [6 * outputs[0] + 3 * outputs[1] + states[2] for states, outputs in runs]
    expect_law("runs", outcomes, np.einsum("s,yst,ztu->yzu", start, p[1], p[0]))


def test_equivalence_and_reduction(random):
    for _ in range(20):
        automaton = random_automaton(random, states=6)
        larger = with_a_split_state(automaton)
        reduced, classes = larger.reduce()
        assert classes.tolist() == [0, 1, 2, 3, 4, 5, 0]
        assert_allclose(reduced.probabilities, automaton.probabilities)
        assert larger.equivalent(6, automaton, 0)
        word = larger.distinguishing_word(6, automaton, 1)
        assert larger.output_probability(6, *word) != automaton.output_probability(1, *word)


def test_a_difference_that_shows_late_is_found_with_its_shortest_word():
    inputs, outputs = delay(40, 0.5).distinguishing_word(0, delay(40, 0.500001), 0)
    assert (inputs, outputs[:-1]) == ([0] * 40, [0] * 39)
    assert delay(40, 0.5).reduce()[0].states == 40
    assert not delay(3, 1e-17).equivalent(0, delay(3, 2e-17), 0)


def test_labels_keep_states_apart():
    chain = StochasticAutomaton(PAPER.variation_matrix())
    assert chain.reduce()[0].states == 1
    assert chain.reduce(labels=["a", "a", "a", "b"])[1].tolist() == [0, 1, 1, 2]


def test_the_papers_example_needs_seven_symbols():
    source = PAPER.decompose()
    assert (64 * source.probabilities[1]).tolist() == [16, 16, 16, 7, 7, 1, 1]
    assert source.next_state.shape == (3, 7, 4)
    assert np.array_equal(
        source.recompose().probabilities[:, 0], [PAPER.matrix(x) for x in PAPER.inputs()]
    )


@pytest.mark.parametrize("mu", [0, 1e-17, 0.1])
def test_recomposing_gives_back_even_the_tiniest_probability(mu, random):
    for automaton in (
        Automaton(length=2, size=2, chi=0.3, mu=mu).stochastic(),
        random_automaton(random, 3, 4, 5),
    ):
        assert_allclose(
            automaton.decompose().recompose().probabilities, automaton.probabilities, 1e-12
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: StochasticAutomaton([[0.5, 0.4], [0, 1]]), r"\[0, 0\] must sum to 1"),
        (lambda: StochasticAutomaton([[0.5, 0.5]]), "shape"),
        (lambda: delay(2, 1).run(0, [1]), "inputs must be at most 0"),
        (lambda: delay(2, 1).output_probability(0, [0], []), "differ in length"),
        (lambda: delay(2, 1).equivalent(0, PAPER.stochastic(), 0), "alphabets"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
