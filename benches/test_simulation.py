"""`simulate` and `Search` on the Trademark space."""

from functools import partial

import numpy as np
import pytest
from numba import njit

import fastiea as fi
from benches import baselines
from benches.harness import Batch, Case, suite
from tests.outside import CompiledSGA

SPACE, USER = fi.trademark.space(), fi.trademark.ranking_user()
REAL_GENES = {f"x{k}": fi.Real(0, 1) for k in range(20)}
REALS = fi.Space(REAL_GENES)
IDEAL = fi.users.IdealPoint(REALS, (np.linspace(0.1, 0.9, 20) * 2**20).astype(int))
RUNS, TUNED = 10_000, "tuned NumPy SGA"
# The points of each allele: the score of a design, less that of the same with the worst allele.
TABLE = np.zeros((5, 4, 20))
for gene, count in enumerate(SPACE.alleles):
    designs = np.zeros((count, 5, 4), int)
    designs[:, 0, gene] = range(count)
    TABLE[:, gene, :count] = USER(designs) - USER(designs).min()


@njit
def own_user(shown, context):
    scores = np.empty(len(shown))
    for k in range(len(shown)):
        total = 0.0
        for chromosome in range(5):
            for gene in range(4):
                total += TABLE[chromosome, gene, shown[k, chromosome, gene]]
        scores[k] = total
    return scores


def simulation(algorithm, user=USER, space=SPACE, **options):
    settings = {"runs": RUNS, "rounds": 50, "seed": 1, "threads": 1} | options
    return lambda: partial(fi.simulate, space, algorithm, user, **settings)


def tuned_numpy(mu):
    table, alleles = TABLE.reshape(20, 20), np.tile(SPACE.alleles, 5)
    return lambda: partial(baselines.sga_mean_best, table, alleles, mu, RUNS)


def ask_and_tell():
    scores = np.random.default_rng(1).random((50, 10))

    def rounds(search):
        for row in scores:
            search.ask()
            search.tell(scores=row)

    return Batch(rounds, lambda: (fi.Search(SPACE, fi.SGA(), seed=1),), len(scores), rounds=1000)


def pymoo_ask_and_tell():
    pytest.importorskip("pymoo")
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.core.termination import NoTermination
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.pm import PM
    from pymoo.operators.repair.rounding import RoundingRepair
    from pymoo.operators.sampling.rnd import IntegerRandomSampling

    scores = np.random.default_rng(1).random((50, 10, 1))
    problem = Problem(n_var=20, n_obj=1, xl=0, xu=np.tile(SPACE.alleles, 5) - 1, vtype=int)

    def fresh():
        mutation = PM(prob_var=0.1, vtype=float, repair=RoundingRepair())
        operators = {"sampling": IntegerRandomSampling(), "crossover": UniformCrossover()}
        algorithm = GA(pop_size=10, mutation=mutation, **operators)
        return (algorithm.setup(problem, termination=NoTermination(), seed=1),)

    def rounds(algorithm):
        for row in scores:
            population = algorithm.ask()
            algorithm.tell(infills=population.set("F", row[: len(population)]))

    return Batch(rounds, fresh, len(scores), rounds=10)


def learner_at(round_, space, user, action):
    search = fi.Search(space, fi.PreferenceLearner(), seed=1)
    while search.round < round_:
        search.tell(scores=user(search.ask()))
    search.ask()

    def fresh():
        search.tell([2, 7])
        search.undo()
        return (search,)

    return Batch(action, fresh)


def tell_and_ask(search):
    search.tell([2, 7])
    search.ask()


def undo_and_tell(search):
    search.undo()
    search.tell([3, 1])
    search.ask()


@njit
def below_the_plane(values):
    """A third of the cube, which leaves out the ideal point."""
    return values.sum() < 9.44


@njit
def small_first_letter(values):
    """A third of the Trademark space, which leaves out the best design."""
    return values[0, 0] + 2 * values[0, 2] < 15.5


def real_cases():
    for kind in (fi.SGA, fi.FPGA, fi.PBIL, fi.CAPM):
        name, options = kind.__name__, {"runs": 2000}
        real, trademark = simulation(kind(), IDEAL, REALS, **options), simulation(kind(), **options)
        yield Case(
            f"{name}, 2,000 runs on 20 `Real` genes",
            real,
            {"Trademark": trademark},
            {"Trademark": 1 / 3},
            on_page=kind is fi.SGA,
        )
        for where, space, user, free in (
            ("`Real` genes", fi.Space(REAL_GENES, allowed=below_the_plane), IDEAL, real),
            (
                "Trademark",
                fi.Space(fi.trademark.GENES, chromosomes=5, allowed=small_first_letter),
                USER,
                trademark,
            ),
        ):
            ruled = simulation(kind(), user, space, **options)
            yield Case(
                f"{name}, an `@njit` rule, {where}",
                ruled,
                {"no rule": free},
                {"no rule": 0.5},
                on_page=kind is fi.SGA,
            )


def gene_cases():
    def space_of(gene, **options):
        return fi.Space(dict.fromkeys(REAL_GENES, gene), **options)

    switched = fi.Space(
        REAL_GENES | {f"x{k}": 2 for k in range(0, 20, 4)},
        only_if={f"x{k + 1}": {f"x{k}": 1} for k in range(0, 20, 4)},
    )
    limited = {"max_step": dict.fromkeys(REAL_GENES, 0.1)}
    for what, space, options in (
        ("20 `Integer` genes", space_of(fi.Integer(0, 1000)), {}),
        ("20 logarithmic `Integer` genes", space_of(fi.Integer(1, 1024, log=True)), {}),
        ("20 `Normal` genes", space_of(fi.Normal()), {}),
        ("20 genes, 5 of them conditional", switched, {}),
        ("`max_step` on 20 genes", REALS, limited),
    ):
        user = fi.users.IdealPoint(space, (np.linspace(0.1, 0.9, 20) * space.alleles).astype(int))
        for kind in (fi.SGA, fi.FPGA, fi.PBIL, fi.CAPM):
            yield Case(
                f"{kind.__name__}, {what}",
                simulation(kind(), user, space, runs=2000, **options),
                {"`Real` genes": simulation(kind(), IDEAL, REALS, runs=2000)},
                {"`Real` genes": 0.5},
                on_page=kind is fi.SGA,
            )


def catalogue_features():
    return np.random.default_rng(1).normal(size=(100_000, 64))


def catalogue_round(algorithm):
    search = fi.Search(fi.Space.from_items(catalogue_features()), algorithm, seed=1)
    search.ask()
    return partial(tell_and_ask, search)


def catalogue_product():
    items = catalogue_features()
    return partial(np.matmul, items[:10].copy(), items.T)


def survey():
    """As large as the camera study: 332 people, 12 choices each of 1 in 4, and 7 genes."""
    pandas = pytest.importorskip("pandas")
    space, random = fi.Space([4, 2, 2, 2, 2, 2, 5]), np.random.default_rng(1)
    person, round_, place = np.indices((332, 12, 4)).reshape(3, -1)
    frame = pandas.DataFrame(
        random.integers(space.alleles, size=(len(place), 7)), None, space.names
    )
    return partial(
        fi.read_choices, space, frame.assign(person=person, round=round_, picked=place == 0)
    )


def learner_runs(space, user):
    fi.simulate(space, fi.PreferenceLearner(), user, runs=1, rounds=2)  # compiles
    return Batch(simulation(fi.PreferenceLearner(), user, space, runs=1000)(), rounds=1)


def tenfold(kind):
    base = {"runs": 100, "rounds": 50}
    wide = {"space": fi.trademark.space(50), "user": fi.users.Utility(np.tile(TABLE, (10, 1, 1)))}
    for what, change in (("runs", {"runs": 1000}), ("rounds", {"rounds": 500}), ("genes", wide)):
        yield Case(
            f"{kind.__name__}, ten times the {what}",
            simulation(kind(), **base | change),
            {"100 runs, 50 rounds, 20 genes": simulation(kind(), **base)},
            {"100 runs, 50 rounds, 20 genes": 1 / 12},
            on_page=False,
        )


def cases():
    for mu in (0.05, 0.25):
        for name, algorithm, threads, target in (
            ("SGA", fi.SGA(mu=mu), 1, 3),
            ("SGA on two threads", fi.SGA(mu=mu), 2, 5.5),
            ("FPGA", fi.FPGA(mu=mu), 1, 0.5),
            ("PBIL", fi.PBIL(mu=mu), 1, 1.3),
            ("CAPM", fi.CAPM(mu=mu), 1, 1.3),
            ("CAPM at the paper's alpha", fi.CAPM.paper(mu=mu), 1, 1.3),
        ):
            yield Case(
                f"10,000 runs, {name}, mu {mu}",
                simulation(algorithm, threads=threads),
                {TUNED: tuned_numpy(mu)},
                {TUNED: target},
                headline=(name, mu) == ("SGA", 0.05),
                on_page=" " not in name,
            )
    for what, own in (
        ("user", simulation(fi.SGA(mu=0.05), own_user)),
        ("SGA", simulation(CompiledSGA(mu=0.05))),
    ):
        rival = {"the built-in one": simulation(fi.SGA(mu=0.05))}
        yield Case(f"An `@njit` {what} of one's own", own, rival, dict.fromkeys(rival, 1 / 1.5))
    yield Case("One ask and tell", ask_and_tell, {"pymoo": pymoo_ask_and_tell}, {"pymoo": 50})
    for name, task, limit in (
        ("Trademark", (SPACE, USER), 20),
        ("20 `Real` genes", (REALS, IDEAL), 41),
    ):
        yield Case(
            f"The learner, one tell and ask, {name}",
            partial(learner_at, 50, *task, tell_and_ask),
            limit=0.01,
        )
        yield Case(f"The learner, 1,000 runs, {name}", partial(learner_runs, *task), limit=limit)
    latent = fi.Space([fi.Normal()] * 512)
    yield Case(
        "The learner, one tell and ask, 512 `Normal` genes",
        partial(
            learner_at, 50, latent, fi.users.IdealPoint(latent, latent.alleles // 3), tell_and_ask
        ),
        limit=0.05,
    )
    late = partial(learner_at, 1024, SPACE, USER)
    for name, action in (("skip", fi.Search.skip), ("undo and tell", undo_and_tell)):
        rival = {"a tell": partial(late, tell_and_ask)}
        yield Case(
            f"The learner in round 1,024, {name}",
            partial(late, action),
            rival,
            {"a tell": 1 / 3},
            on_page=False,
        )
    yield from real_cases()
    yield from gene_cases()
    for kind in (fi.SGA, fi.PreferenceLearner):
        product = "NumPy's product"
        yield Case(
            f"{kind.__name__}, one tell and ask, 100,000 items",
            partial(catalogue_round, kind()),
            {product: catalogue_product},
            {product: 0.5},
        )
    yield Case("`read_choices`, 16,000 rows", survey, limit=1)
    for kind in (fi.SGA, fi.FPGA, fi.PBIL, fi.CAPM):
        yield from tenfold(kind)


test_simulation = suite("simulation", cases())
