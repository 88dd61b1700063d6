"""What a search's answers say about the person's taste, by the preference learner's model."""

import itertools
import math

import numpy as np

from fastiea._support import memory
from fastiea._support.aliases import Array
from fastiea.algorithms.learner import new_model
from fastiea.kernels.compiler.layout import parts_of
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs.operators import randomise_designs
from fastiea.kernels.learning import sampler
from fastiea.kernels.learning.model import MODEL, PER_AXIS, observe, observe_dislikes
from fastiea.rng import Rng
from fastiea.searching.history import Showing
from fastiea.spaces.designs import filled
from fastiea.spaces.space import Space
from fastiea.table import Table
from fastiea.users.ideal import DistanceUser

_MEMORY = 500  # answers
_WARM_UP, _KEPT, _LEAPS = 40, 30, 20  # each of these runs makes a few trajectories of all chains
_LISTED_LEVELS, _SAMPLED_LEVELS = 50, 21
_GENTLE_START = 30  # answers
_TILTS, _RANDOM_DESIGNS = 4, 256

# The normal error, in logits, that sways a choice among so many designs as the model's own does.
# Near a tie it is E[max of n normals] / (1 - 1/n); real rounds have fewer close contenders.
_CONTENDERS, _NORMAL_ERRORS = (2, 4, 10), (1.15, 1.4, 1.6)


class FittedTaste:
    """Samples of the posterior, with the samples along the first axis of every array."""

    def __init__(self, space: Space, answers: list[Showing], rng: Rng) -> None:
        answers = [each for each in answers if each.picks or each.dislikes][-_MEMORY:]
        if not answers:
            raise ValueError("there is no taste to fit until a design has been picked or disliked")
        state = new_model(space, max(len(each.designs) for each in answers), 2 * len(answers))
        samples, model = _sample(state, space, answers, rng), parts_of(MODEL, state)
        self._space, self._labels, self._axes = space, model.labels // (1, LANES), model.axes
        self._units, self._cyclic = model.units, model.cyclic
        cells = samples.shape[1] - 1 - PER_AXIS * len(self._axes)
        self._points, self._bluntness = samples[:, :cells], samples[:, -1]
        per_axis = samples[:, cells:-1].reshape(len(samples), PER_AXIS, -1)
        self._centres, self._weights, self._tilts = per_axis[:, 0], per_axis[:, 1], per_axis[:, 2:]
        designs = np.empty((_RANDOM_DESIGNS, *space.shape), np.int64)
        randomise_designs(designs, space.alleles, rng)
        units = self._scale_to_100(designs.reshape(len(designs), -1)[:, self._axes])
        sizes = [len(each.designs) if each.scores is None else 3 for each in answers]  # a ranking
        self._noise = float(np.median(units) * np.interp(sizes, _CONTENDERS, _NORMAL_ERRORS).mean())
        self._designs = designs

    def user(self) -> DistanceUser:
        """A simulated user with the mean taste, who errs as much as the person did."""
        (centre, weights, tilts), length = self._mean_parts(), math.prod(self._space.shape)
        by_position, starts = np.zeros((2 + len(tilts), length)), np.full(length, -1)
        by_position[:, self._axes] = centre / self._units, weights, *tilts
        starts[self._labels[:, 0]] = self._labels[:, 1]
        parts = {
            "bluntness": np.median(self._bluntness),
            "starts": starts,
            "points": self._points.mean(0),
        }
        typical = DistanceUser(self._space, 0, by_position, **parts).utility(self._designs).mean()
        return DistanceUser(self._space, self._noise, by_position, top=-typical, **parts)

    def table(self, confidence: float) -> Table:
        """A row for each allele, or for some levels of a fine scale."""
        space, rows = self._space, Table()
        tails = (1 - confidence) / 2, (1 + confidence) / 2
        starts, axes = dict(self._labels.tolist()), {at: k for k, at in enumerate(self._axes)}
        for at, (chromosome, (name, count)) in enumerate(
            itertools.product(
                space.chromosome_names, zip(space.names, space.alleles.tolist(), strict=True)
            )
        ):
            if at not in starts and at not in axes:  # a catalogue's item, or a constant feature
                continue
            alleles = np.arange(count if at in starts else min(count, _LISTED_LEVELS))
            if at in starts:
                points = self._points[:, starts[at] + alleles]
            else:
                if count > _LISTED_LEVELS:
                    circle = bool(self._cyclic[axes[at]])
                    spaced = np.linspace(0, count - (not circle), _SAMPLED_LEVELS)
                    alleles = spaced[: _SAMPLED_LEVELS - circle].round().astype(int)
                    gene, labels = space.gene(name), space.labels(name, alleles)
                    alleles = np.unique([gene.allele(each, name) for each in labels])  # no twins
                points = self._profile(axes[at], alleles)
            points = points - points.mean(1, keepdims=True)
            columns = points.mean(0).tolist(), *np.quantile(points, tails, axis=0).tolist()
            for label, mean, low, high in zip(space.labels(name, alleles), *columns, strict=True):
                place = {"chromosome": chromosome, "gene": name, "label": label}
                rows.append(place | {"points": mean, "low": low, "high": high})
        return rows

    def _scale_to_100(self, levels: Array) -> Array:
        """Put each sample's best design 100 above its mean, and return the factors.

        So doubt about the noise widens no interval. `levels` are those of random designs.
        """
        counts = np.tile(self._space.alleles, self._space.chromosomes)
        lead = np.zeros(len(self._points))
        for at, start in self._labels.tolist():
            points = self._points[:, start : start + counts[at]]
            points -= points.mean(1, keepdims=True)
            lead += points.max(1)
        if len(self._axes):
            best = np.where(self._cyclic, self._centres, self._centres.clip(0, 1))
            distances = [self._distances(each * self._units) for each in levels]
            lead += np.mean(distances, 0) - np.minimum(self._distances(best), np.min(distances, 0))
        units = 100 / np.where(lead > 1e-9, lead, 100)
        self._bluntness *= units * units * bool(len(self._axes))
        self._weights *= np.square(units)[:, None]
        self._points *= units[:, None]
        self._tilts *= units[:, None, None]
        return units

    def _distances(self, point: Array) -> Array:
        offset = point - self._centres
        offset -= offset.round() * self._cyclic
        leans = np.square((self._tilts * offset[:, None]).sum(2)).sum(1)
        return np.sqrt(self._bluntness + (self._weights * offset * offset).sum(1) + leans)

    def _profile(self, axis: int, alleles: Array) -> Array:
        """The utility as one gene moves, with all the others at the ideal point."""
        offset = alleles * self._units[axis] - self._centres[:, axis, None]
        offset -= offset.round() * self._cyclic[axis]
        weights = self._weights[:, axis] + np.square(self._tilts[:, :, axis]).sum(1)
        return -np.sqrt(self._bluntness[:, None] + weights[:, None] * offset * offset)

    def _mean_parts(self) -> tuple[Array, Array, Array]:
        """The ideal point, weights and tilts of a quadratic form near the samples' mean one."""
        offset = self._centres - self._centres[0]
        for _ in range(3):  # on a circle, the mean depends on where it is cut
            offset -= (offset - offset.mean(0)).round() * self._cyclic
        centre = self._centres[0] + offset.mean(0)
        vectors = np.concatenate(np.moveaxis(self._tilts, 1, 0)) / math.sqrt(len(offset))
        tilts = np.zeros((min(_TILTS, len(centre)), len(centre)))
        for tilt in tilts:  # pivoted Cholesky, which needs no BLAS and so is the same on any CPU
            pivot = vectors[:, np.square(vectors).sum(0).argmax(), None]
            if not (length := np.sqrt(np.square(pivot).sum())):  # cyclic genes have no tilts
                break
            direction = pivot / length
            tilt[:] = (direction * vectors).sum(0)
            vectors = vectors - direction * tilt
        return centre, self._weights.mean(0) + np.square(vectors).sum(0), tilts


def _sample(state: Array, space: Space, answers: list[Showing], rng: Rng) -> Array:
    model, kept = parts_of(MODEL, state), []
    memory.require(32 * _KEPT * model.samples.size, "the samples of the taste")
    sampler.start_chains(state, rng)
    for count, answer in enumerate(answers, 1):
        designs = filled(space, answer.designs, answer.designs[[*answer.picks, 0][0]])
        if answer.picks:
            model.head["round"] += 1
            observe(state, designs, answer.step_scores())
        if answer.dislikes:
            observe_dislikes(state, space.alleles, designs, answer.verdicts(), rng)
        if count <= _GENTLE_START:  # given all the answers at once, chains stick where they began
            sampler.advance_chains(state, _LEAPS, True, rng)
    for run in range(_WARM_UP + _KEPT):
        sampler.advance_chains(state, _LEAPS, run < _WARM_UP, rng)
        if run >= _WARM_UP:
            kept.append(model.samples.reshape(len(model.samples), -1, LANES).swapaxes(1, 2).copy())
    return np.reshape(kept, (-1, model.samples.shape[1] // LANES))
