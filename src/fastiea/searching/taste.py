"""What a posterior says about a person's taste, in points: 100 for their best, 0 for any design."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.simd import LANES
from fastiea.kernels.designs.rules import FREE
from fastiea.kernels.learning.model import AXIS, SQUARED_BLUNTNESS
from fastiea.searching.history import Showing
from fastiea.searching.posterior import Posterior
from fastiea.spaces.levels import random_designs
from fastiea.spaces.space import Space
from fastiea.table import Table
from fastiea.users.ideal import DistanceUser

_LISTED_LEVELS, _SAMPLED_LEVELS = 50, 21
_TILTS, _RANDOM_DESIGNS = 4, 256
_NEAR_BEST = 2 / 3  # of the points of a gene's best label
_MATTERING = 1 / 5  # of an average gene's range of points
_INTERPLAY = 0.2, 1.8  # factors on the points of labels, in a third of the samples
_HALF_LOSSES = 20, 90  # points, at which a loss that levels off is half of its limit

# The normal error, in logits, that sways a choice among so many designs as the model's own does.
# Near a tie it is E[max of n normals] / (1 - 1/n); real rounds have fewer close contenders.
_CONTENDERS, _NORMAL_ERRORS = (2, 4, 10), (1.15, 1.4, 1.6)


class Profile(NamedTuple):
    """The points of some labels of one gene, which average zero."""

    chromosome: int | str
    gene: str
    labels: list[Any]
    points: Array  # (samples, labels)

    def rows(self, **columns: Array | float) -> Iterator[dict[str, Any]]:
        """A row of a table for each label."""
        cells = (np.broadcast_to(each, len(self.labels)).tolist() for each in columns.values())
        for label, *row in zip(self.labels, *cells, strict=True):
            place = {"chromosome": self.chromosome, "gene": self.gene, "label": label}
            yield place | dict(zip(columns, row, strict=True))


def varied_in(space: Space, answers: list[Showing]) -> Array:
    """For each position, whether two designs of one answer differed there."""
    varied = np.zeros(math.prod(space.shape), bool)
    for answer in answers:
        varied |= np.ptp(answer.designs, axis=0).ravel() > 0
    return varied


class FittedTaste:
    """A posterior's samples in points, along the first axis of every array.

    A gene that was never `varied`, such as a locked one, has no points and no rows.
    """

    def __init__(self, posterior: Posterior, varied: Array) -> None:
        self._posterior, self._space, self._varied = posterior, posterior.space, varied
        self._model = model = posterior.chains.model
        self._samples = posterior.samples.copy()
        numbers = self._samples.reshape(len(self._samples), -1, LANES)
        first_axis = numbers.shape[1] - len(model.positions) * (AXIS // LANES)
        self._cells = dict((model.labels // (1, LANES)).tolist())
        self._counts = np.tile(self._space.alleles, self._space.chromosomes)
        for at, first in self._cells.items():
            numbers[:, first : first + self._counts[at]] *= varied[at]
        for axis in np.flatnonzero(~varied[model.positions]):  # all but its centre
            numbers[:, first_axis + axis * (AXIS // LANES) + np.arange(1, AXIS // LANES)] = 0
        tastes = numbers.swapaxes(1, 2).reshape(-1, numbers.shape[1])
        self._designs = random_designs(self._space, _RANDOM_DESIGNS, posterior.stream())
        self._tops, self._peaks = posterior.favourites(self._samples)
        typical = posterior.chains.utilities(self._samples, self._designs).mean(0)
        # Each sample has its own unit, so doubt about the noise widens no interval.
        self._units = (self._tops > typical + 1e-6) * 100 / np.maximum(self._tops - typical, 1e-6)
        units = self._units[:, None]
        axes = tastes[:, first_axis:].reshape(len(tastes), -1, AXIS // LANES)
        self._points = tastes[:, :first_axis] * units
        self._bluntness = tastes[:, SQUARED_BLUNTNESS // LANES] * np.square(self._units)
        self._centres, self._weights = axes[..., 0], axes[..., 1] * units * units
        self._slopes, self._tilts = axes[..., 2] * units, axes[..., 3:] * units[..., None]

    def table(self, confidence: float) -> Table:
        """A row for each allele, or for some levels of a fine scale."""
        rows, tails = Table(), ((1 - confidence) / 2, (1 + confidence) / 2)
        usual_ranges = sum(
            np.ptp(each.points, axis=1) / len(self.profiles) for each in self.profiles
        )
        for profile in self.profiles:
            low, high = np.quantile(profile.points, tails, axis=0)
            points, ranges = profile.points, np.ptp(profile.points, axis=1)
            rows += profile.rows(
                points=points.mean(0),
                low=low,
                high=high,
                near_best=np.mean(points > points.max(1, keepdims=True) * _NEAR_BEST, axis=0),
                matters=np.mean(ranges > usual_ranges * _MATTERING),
            )
        return rows

    def regret(self, design: Array, locks: Array | None, confidence: float) -> float:
        """The points by which the best design under `locks` may beat this one."""
        answers = self._posterior.answers
        tried = self._varied | ~np.all([self._locked(each.locks) for each in answers], axis=0)
        if not (self._varied.any() and (tried | self._locked(locks)).all()):
            return 100.0  # answers that never compared a gene's labels put no bound on its worth
        tops = self._tops if locks is None else self._posterior.favourites(self._samples, locks)[0]
        gaps = tops - self._posterior.chains.utilities(self._samples, design[None])[0]
        return float(np.quantile(np.maximum(gaps, 0) * self._units, confidence))

    def user(self) -> DistanceUser:
        """A simulated user with the mean taste, who errs as much as the person did."""
        model, length = self._model, math.prod(self._space.shape)
        centre, weights, tilts = self._mean_cone()
        # The user's offsets are in ranges, where the model's are in its own units.
        ratios = model.units / self._space.metric[0, model.positions]
        by_position, starts = np.zeros((3 + len(tilts), length)), np.full(length, -1)
        ideal, slopes = (centre + model.middles) / model.units, self._slopes.mean(0) * ratios
        by_position[:, model.positions] = ideal, weights * ratios * ratios, slopes, *tilts * ratios
        starts[list(self._cells)] = list(self._cells.values())
        parts = {
            "bluntness": np.median(self._bluntness) * bool(len(centre)),
            "starts": starts,
            "points": self._points.mean(0),
        }
        typical = DistanceUser(self._space, 0, by_position, **parts).utility(self._designs).mean()
        answers = self._posterior.answers
        sizes = [len(each.designs) if each.scores is None else 3 for each in answers]  # a ranking
        noise = np.median(self._units) * np.interp(sizes, _CONTENDERS, _NORMAL_ERRORS).mean()
        return DistanceUser(self._space, float(noise), by_position, top=-typical, **parts)

    @functools.cached_property
    def profiles(self) -> list[Profile]:
        """Of each gene that was varied. Some samples are flat, by the chance of no taste at all."""
        space, profiles = self._space, []
        axes = {at: axis for axis, at in enumerate(self._model.positions.tolist())}
        real = np.arange(0.5, len(self._units)) < self._posterior.chance_of_a_taste * len(
            self._units
        )
        places: Iterable[tuple[Any, str]] = itertools.product(space.chromosome_names, space.names)
        for at, (chromosome, name) in enumerate(places):
            if self._varied[at] and at in self._cells:
                alleles = np.arange(self._counts[at])
                points = self._points[:, self._cells[at] + alleles]
                # The model adds genes up, but beside the others a label may be worth more or less.
                points[::3] *= np.linspace(*_INTERPLAY, len(points[::3]))[:, None]
            elif self._varied[at] and at in axes:
                alleles = self._listed_levels(name, bool(self._model.cyclic[axes[at]]))
                points = self._along(axes[at], self._levels_of(name, axes[at], alleles))
            else:
                continue
            points = (points - points.mean(1, keepdims=True)).round(9) * real[:, None] + 0.0
            profiles.append(Profile(chromosome, name, space.labels(name, alleles), points))
        return profiles

    def _locked(self, locks: Array | None) -> Array:
        return np.zeros_like(self._varied) if locks is None else locks.ravel() != FREE

    def _listed_levels(self, name: str, circle: bool) -> Array:
        gene = self._space.gene(name)
        if gene.count <= _LISTED_LEVELS:
            return np.arange(gene.count)
        spaced = np.linspace(0, gene.count - (not circle), _SAMPLED_LEVELS)
        labels = self._space.labels(name, spaced[: _SAMPLED_LEVELS - circle].round().astype(int))
        return np.unique([gene.allele(each, name) for each in labels])  # no twins

    def _levels_of(self, name: str, axis: int, alleles: Array) -> Array:
        gene, even = self._space.gene(name), alleles * 1.0
        if gene.scale.erf_step:  # its levels are spaced as its values
            ends = gene.scale.first_value, gene.scale.last_value
            even = np.interp(self._space.labels(name, alleles), ends, (0, gene.count - 1))
        return even * self._model.units[axis] - self._model.middles[axis]

    @functools.cached_property
    def _at_peaks(self) -> tuple[Array, Array, Array]:
        """The offsets of each sample's best design, its weighted squares, and its two leans."""
        offsets = np.nan_to_num(self._peaks - self._centres)
        offsets -= offsets.round() * self._model.cyclic
        squares = self._bluntness + (self._weights * offsets * offsets).sum(1)
        return offsets, squares, (self._tilts * offsets[..., None]).sum(1)

    def _along(self, axis: int, levels: Array) -> Array:
        """The utility as one gene moves, with all the others at each sample's best design."""
        offsets, squares, leans = self._at_peaks
        old, new = offsets[:, axis, None], levels - self._centres[:, axis, None]
        new -= new.round() * self._model.cyclic[axis]
        squares = squares[:, None] + self._weights[:, axis, None] * (new * new - old * old)
        leans = leans[:, None] + self._tilts[:, axis, None] * (new - old)[..., None]
        distances = np.sqrt(np.maximum(squares, 0) + np.square(leans).sum(2))
        utilities = self._slopes[:, axis, None] * levels - distances
        losses = utilities.max(1, keepdims=True) - utilities
        # Answers give the order of designs, but hardly how much worse the far ones are. So in a
        # quarter of the samples a loss levels off, as it does around a peak; 100 stays 100.
        some = losses[::4]
        halves = np.square(np.linspace(*_HALF_LOSSES, len(some)))[:, None]
        some[:] = some * some / (some * some + halves) * (100 + halves / 100)
        return -losses

    def _mean_cone(self) -> tuple[Array, Array, Array]:
        """The ideal point, weights and tilts of a quadratic form near the samples' mean one."""
        offsets = self._centres - self._centres[0]
        heed = np.sqrt(self._weights) + 1e-9  # a sample counts by how much the gene matters to it
        for _ in range(3):  # on a circle, the mean depends on where it is cut
            offsets -= (offsets - np.average(offsets, 0, heed)).round() * self._model.cyclic
        centre = self._centres[0] + np.average(offsets, 0, heed)
        vectors = np.concatenate(np.moveaxis(self._tilts, 2, 0)) / math.sqrt(len(offsets))
        tilts = np.zeros((min(_TILTS, len(centre)), len(centre)))
        for tilt in tilts:  # pivoted Cholesky, which needs no BLAS and so is the same on any CPU
            pivot = vectors[:, np.square(vectors).sum(0).argmax(), None]
            if not (length := np.sqrt(np.square(pivot).sum())):  # cyclic genes have no tilts
                break
            direction = pivot / length
            tilt[:] = (direction * vectors).sum(0)
            vectors = vectors - direction * tilt
        return centre, self._weights.mean(0) + np.square(vectors).sum(0), tilts
