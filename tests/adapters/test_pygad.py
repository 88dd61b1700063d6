import numpy as np
import pygad
import pytest
from scipy import stats

from fastiea.adapters.pygad import bit_flip_mutation, uniform_crossover

pytestmark = pytest.mark.bounds


def make(**options):
    settings = {
        "num_generations": 30,
        "num_parents_mating": 4,
        "sol_per_pop": 20,
        "num_genes": 4,
        "fitness_func": lambda ga, solution, index: float(sum(solution)),
        "gene_type": int,
        "random_seed": 1,
        "suppress_warnings": True,
    }
    return pygad.GA(**settings | options)


def same_law(ours, theirs):
    assert ours.dtype == theirs.dtype
    rows = [repr(row) for row in np.concatenate([ours, theirs]).tolist()]
    table = stats.contingency.crosstab(np.arange(len(rows)) < len(ours), rows).count
    assert stats.chi2_contingency(table).pvalue > 1e-4


@pytest.mark.parametrize("probability", [None, 0, 0.3, 1])
@pytest.mark.parametrize("count", [1, 3])
def test_crossover_agrees_with_the_host_in_law(probability, count):
    ga = make(crossover_probability=probability, num_genes=3)
    parents = np.arange(count).repeat(3).reshape(count, 3)
    ours, theirs = (
        uniform_crossover(parents, (4000, 3), ga),
        ga.uniform_crossover(parents, (4000, 3)),
    )
    same_law(ours[::3], theirs[::3])
    same_law(ours, theirs)


@pytest.mark.parametrize(
    "options",
    [
        {"gene_space": [0, 1], "mutation_probability": 0.3},
        {"gene_space": [1, 0], "gene_type": float, "mutation_num_genes": 2},
        {"gene_space": range(1, 4), "mutation_percent_genes": 25},
        {"gene_space": {"low": -2, "high": 2, "step": 0.5}, "mutation_num_genes": 1},
        {"gene_space": range(2046, 2053), "gene_type": np.float16, "mutation_num_genes": 1},
        {
            "mutation_by_replacement": True,
            "random_mutation_min_val": 0,
            "random_mutation_max_val": 2,
            "mutation_probability": 0.4,
        },
        {
            "mutation_by_replacement": True,
            "random_mutation_min_val": [0.0, 3, -2, 0],
            "random_mutation_max_val": [2.0, 1, 2, 5],
            "mutation_num_genes": 2,
        },
        {"gene_space": {"low": 0, "high": 3}, "mutation_probability": 0.2},
        {
            "gene_space": [[5, 7], 0, np.array([0, 1, 1.2]), {"low": -1, "high": 1, "step": 1}],
            "mutation_probability": 0.5,
        },
        {
            "gene_space": [0, 0.26],
            "gene_type": [int, [float, 1], np.float32, np.int8],
            "mutation_probability": 0.5,
        },
    ],
    ids=str,
)
def test_mutation_agrees_with_the_host_in_law(options):
    ga = make(**options)
    zeros = ga.change_population_dtype_and_round(np.zeros((2500, 4)))
    ours = zeros.copy()
    assert bit_flip_mutation(ours, ga) is ours
    same_law(
        *(ga.change_population_dtype_and_round(each) for each in (ours, ga.random_mutation(zeros)))
    )


def test_without_a_gene_space_bits_flip_and_a_later_one_is_noticed():
    ga = make(mutation_probability=1)
    assert bit_flip_mutation(np.array([[0, 1, 1, 0]]), ga).tolist() == [[1, 0, 0, 1]]
    ga.gene_space = [0, 9]
    assert bit_flip_mutation(np.array([[0, 9, 9, 0]]), ga).tolist() == [[9, 0, 0, 9]]


def test_a_whole_run_repeats_under_its_seed():
    def run(seed):
        operators = {"crossover_type": uniform_crossover, "mutation_type": bit_flip_mutation}
        ga = make(
            num_genes=30,
            gene_space=[0, 1],
            mutation_probability=0.03,
            random_seed=seed,
            **operators,
        )
        ga.run()
        return ga.population

    assert np.array_equal(run(1), run(1))
    assert not np.array_equal(run(1), run(2))
    assert run(1).sum(1).max() == 30


@pytest.mark.parametrize(
    ("options", "setting"),
    [
        ({"gene_space": range(9), "allow_duplicate_genes": False}, "allow_duplicate_genes"),
        (
            {"gene_space": [0, 1], "gene_constraint": [lambda s, v: v] + [None] * 3},
            "gene_constraint",
        ),
        ({"gene_space": {"low": 0, "high": 1}, "gene_type": float}, "gene_space"),
        ({"gene_space": [[0, 1], None, 1, 1]}, "gene_space"),
        ({"gene_space": range(10**6)}, "gene_space"),
        ({}, "gene_space"),
        ({"mutation_by_replacement": True, "gene_type": float}, "mutation_by_replacement"),
        ({"random_mutation_max_val": 5}, "random_mutation_max_val"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_named(options, setting):
    with pytest.raises(ValueError, match=setting):
        bit_flip_mutation(np.array([[2, 3, 4, 5]]), make(**options))
