"""The learner on real people, beside Bayesian logits: `python -m benches.people SURVEY.csv`.

The file has the columns person, task and chosen, and one for each gene; "price" is ordered. People
are taken alternately into two halves, of which one is the other's crowd. To be searched, a person
is a draw from a hierarchical logit that was fitted to the choices of their half.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.special import log_softmax, softmax

import fastiea as fi

SIZE, KNOWN, HELD_OUT, ROUNDS = 4, 8, 3, (3, 5, 10, 20)


class Survey:
    def __init__(self, path):
        self.frame = pd.read_csv(path)
        labels = {gene: sorted(set(self.frame[gene].tolist())) for gene in self.frame.columns[3:]}
        self.space = fi.Space(
            {gene: fi.Ordered(x) if gene == "price" else x for gene, x in labels.items()}
        )
        self.codes = [
            np.linspace(-1, 1, len(x))[:, None] if gene == "price" else helmert(len(x)).T
            for gene, x in labels.items()
        ]
        self.every = np.indices(self.space.alleles).reshape(len(labels), 1, -1).T
        self.people = list(
            fi.read_choices(self.space, self.frame, round="task", picked="chosen").values()
        )

    def features(self, designs):
        return np.hstack([code[designs[:, 0, gene]] for gene, code in enumerate(self.codes)])

    def losers(self, showings):
        """(choices, designs, features), less those of the design that was picked."""
        features = np.array([self.features(each.designs) for each in showings])
        return features - features[range(len(features)), [each.picks[0] for each in showings], None]


def laplace(losers, mean, precision):
    """The mode of a logit's posterior, and its covariance there."""
    mode = mean.copy()
    for _ in range(20):
        chances = softmax(losers @ mode, axis=1)[..., None]
        expected = (chances * losers).sum(1, keepdims=True)
        centred = (np.sqrt(chances) * (losers - expected)).reshape(-1, len(mode))
        covariance = np.linalg.inv(precision + centred.T @ centred)
        step = covariance @ (expected.sum((0, 1)) + precision @ (mode - mean))
        mode -= step / max(1, abs(step).max())
    return mode, covariance


def draws(losers, mean, precision, count, random):
    """From a logit's posterior, by weighing a wider copy of Laplace's approximation."""
    mode, covariance = laplace(losers, mean, precision)
    normals = random.normal(size=(300, len(mode)))
    normals = np.r_[normals, -normals]
    points = mode + 1.08 * normals @ np.linalg.cholesky(covariance).T
    logs = -np.logaddexp.reduce(losers @ points.T, axis=1).sum(0)
    logs += (np.square(normals).sum(1) - ((points - mean) @ precision * (points - mean)).sum(1)) / 2
    weights = softmax(logs)
    return random.choice(points, count, p=weights), weights @ points


def population(choices, random):
    """The mean and the precision of a hierarchical logit, by expectation and maximisation."""
    mean, precision = np.zeros(width := choices[0].shape[2]), np.eye(width)
    for _ in range(25):
        points = np.concatenate([draws(each, mean, precision, 20, random)[0] for each in choices])
        mean, precision = points.mean(0), np.linalg.inv(np.cov(points.T))
    return mean, precision


class Logit:
    """Is told how noisy the people are. It fills a round for the utility of its best design."""

    def __init__(self, survey, variance, seed):
        self.survey, self.random = survey, np.random.default_rng(seed)
        self.all_features = survey.features(survey.every)
        width = self.all_features.shape[1]
        self.prior, self.losers = (
            (np.zeros(width), np.eye(width) / variance),
            np.zeros((0, SIZE, width)),
        )
        self._fit()

    def _fit(self):
        samples, mean = draws(self.losers, *self.prior, 128, self.random)
        self.worths, self.guess = self.all_features @ samples.T, (self.all_features @ mean).argmax()

    def ask(self):
        self.round = [self.guess]
        while len(self.round) < SIZE:
            promise = np.maximum(self.worths, self.worths[self.round].max(0)).mean(1)
            promise[self.round] = -np.inf
            self.round.append(promise.argmax())
        return self.survey.every[self.round]

    def tell(self, picks):
        features = self.all_features[self.round]
        self.losers = np.r_[self.losers, [features - features[picks[0]]]]
        self._fit()

    def best(self):
        return self.survey.every[self.guess]


def regrets(survey, searcher, taste, random):
    """From 0 for the person's favourite to 100 for a random design, after each of `ROUNDS`."""
    worths, found = survey.features(survey.every) @ taste, []
    for _ in range(max(ROUNDS)):
        searcher.tell(
            [int((survey.features(searcher.ask()) @ taste + random.gumbel(size=SIZE)).argmax())]
        )
        found.append(worths.max() - survey.features(searcher.best()[None])[0] @ taste)
    return 100 * np.take(found, np.subtract(ROUNDS, 1)) / (worths.max() - worths.mean())


def learner_loss(survey, showings, prior):
    search = fi.Search(survey.space, fi.PreferenceLearner(size=SIZE, prior=prior), seed=1)
    for each in showings[:KNOWN]:
        search.observe(each.designs, each.picks)
    return np.mean(
        [-np.log(search.predict(each.designs)[each.picks[0]]) for each in showings[-HELD_OUT:]]
    )


def logit_loss(survey, showings, prior, random):
    samples, _ = draws(survey.losers(showings[:KNOWN]), *prior, 600, random)
    held_out = showings[-HELD_OUT:]
    chances = np.exp(log_softmax(survey.losers(held_out) @ samples.T, axis=1)).mean(2)
    return -np.log(chances[range(HELD_OUT), [each.picks[0] for each in held_out]]).mean()


def rows(survey):
    random, earlier, later = np.random.default_rng(1), survey.people[0::2], survey.people[1::2]
    crowd = fi.Crowd(earlier)
    pooled = population([survey.losers(each.showings) for each in earlier], random)
    choices = [survey.losers(each.showings) for each in later]
    own_half = population(choices, random)
    tastes = [draws(each, *own_half, 1, random)[0][0] for each in choices] * 3
    variance, width = np.square(tastes).mean(), len(tastes[0])
    asked = [each.showings for each in later if len(each.showings) >= KNOWN + HELD_OUT]

    def search(algorithm):
        return lambda seed: fi.Search(survey.space, algorithm, seed=seed)

    for name, make, loss in (
        (
            "The learner",
            search(fi.PreferenceLearner(size=SIZE, picks=1)),
            lambda each: learner_loss(survey, each, None),
        ),
        (
            "A Bayesian logit",
            lambda seed: Logit(survey, variance, seed),
            lambda each: logit_loss(
                survey, each, (np.zeros(width), np.eye(width) / variance), random
            ),
        ),
        ("CAPM", search(fi.CAPM(size=SIZE, picks=1)), None),
        (
            "The learner with a crowd",
            search(fi.PreferenceLearner(size=SIZE, picks=1, prior=crowd)),
            lambda each: learner_loss(survey, each, crowd),
        ),
        ("A hierarchical logit", None, lambda each: logit_loss(survey, each, pooled, random)),
    ):
        played = make and np.mean(
            [regrets(survey, make(k), each, random) for k, each in enumerate(tastes)], 0
        )
        yield {
            "Searcher": name,
            f"Regret in rounds {', '.join(map(str, ROUNDS))}": ", ".join(f"{x:.1f}" for x in played)
            if make
            else "",
            "Log loss": f"{np.mean([*map(loss, asked)]):.2f}" if loss else "",
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("survey", help="a CSV file")
    print(fi.Table(rows(Survey(parser.parse_args().survey))))
