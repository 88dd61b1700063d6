"""PyGAD's uniform crossover and random mutation, faster. They follow its `random_seed`.

Pass them as `crossover_type` and `mutation_type`.
"""

import pickle
import weakref
from typing import Any, NamedTuple

import numpy as np

from fastiea._support.aliases import Array
from fastiea._support.extras import needs_extra
from fastiea.adapters._genes import sites, swap_half

with needs_extra("pygad"):
    from pygad import GA

__all__ = ["bit_flip_mutation", "uniform_crossover"]

MAX_VALUES = 2**16
_SETTINGS = (
    "gene_space",
    "gene_type",
    "mutation_by_replacement",
    "random_mutation_min_val",
    "random_mutation_max_val",
)


def uniform_crossover(parents: Array, offspring_size: tuple[int, int], ga_instance: GA) -> Array:
    """Take each gene from either of two parents by a fair coin. Parents pair up as in PyGAD."""
    count = len(parents)
    child = np.arange(offspring_size[0])
    first, second = child % count, (child + 1) % count
    if (chance := ga_instance.crossover_probability) is not None:
        # Each parent is eligible with this chance. Two eligible ones cross; one alone is copied.
        random = ga_instance.numpy_random_generator
        eligible = random.binomial(count, chance, len(child))
        first = np.where(eligible > 0, random.randint(count, size=len(child)), first)
        second = (first + (eligible > 1) * random.randint(1, max(count, 2), len(child))) % count
    children = parents.take(first, axis=0)
    swap_half(children, parents.take(second, axis=0), _key(ga_instance))
    return children


def bit_flip_mutation(offspring: Array, ga_instance: GA) -> Array:
    """Redraw genes from their `gene_space`, in place; without one, flip 0 and 1.

    Under `mutation_by_replacement`, integers are redrawn from the range for random mutation. Each
    gene mutates with `mutation_probability`; if that is None, `mutation_num_genes` per child do.
    """
    if not ga_instance.allow_duplicate_genes:
        raise ValueError("bit_flip_mutation cannot honour allow_duplicate_genes=False")
    if any(ga_instance.gene_constraint or ()):
        raise ValueError("bit_flip_mutation cannot honour gene_constraint")
    choices = _choices(ga_instance)
    flips = ga_instance.gene_space is None and not ga_instance.mutation_by_replacement
    if flips and not ((offspring == 0) | (offspring == 1)).all():
        raise ValueError("bit_flip_mutation needs a gene_space, or else genes that are all 0 or 1")
    random = ga_instance.numpy_random_generator
    size, length = offspring.shape
    if (chance := ga_instance.mutation_probability) is not None:
        chosen = sites(np.full(size, chance, float), length, _key(ga_instance))
        child, gene = np.divmod(chosen, length)
    else:
        many = ga_instance.mutation_num_genes
        gene = random.random((size, length)).argpartition(many - 1)[:, :many].ravel()
        child = np.arange(size).repeat(many)
    offspring[child, gene] = _new_values(offspring[child, gene], choices, gene, random)
    return offspring


def _key(ga: GA) -> int:
    return ga.python_random_generator.getrandbits(63)


class _Choices(NamedTuple):
    """The values that genes may take: a row for each gene, or one row that all share."""

    settings: bytes  # pickled, which is the quickest way to compare them deeply
    values: Array  # sorted, and padded with the largest
    counts: Array
    listed: Array  # PyGAD redraws from a whole range or dict, but only from the others of a list


def _new_values(old: Array, choices: _Choices, genes: Array, random: Any) -> Array:
    row = genes % len(choices.counts)
    values = choices.values
    count = choices.counts[row]
    if len(values) == 1:
        place = values[0].searchsorted(old)
    else:
        place = sum((column[row] < old for column in values.T), np.zeros(len(old), int))
    avoid = choices.listed[row] & (values[row, np.minimum(place, count - 1)] == old)
    drawn = (random.random(len(old)) * (count - avoid)).astype(int)
    return values[row, np.minimum(drawn + (avoid & (drawn >= place)), count - 1)]


_cache: weakref.WeakKeyDictionary[GA, _Choices] = weakref.WeakKeyDictionary()


def _choices(ga: GA) -> _Choices:
    """The values that each gene may take, worked out again only if the settings have changed."""
    settings = pickle.dumps([getattr(ga, name) for name in _SETTINGS])
    if ga not in _cache or _cache[ga].settings != settings:
        one_space = not (ga.gene_space_nested or np.ndim(ga.random_mutation_min_val))
        genes = range(1 if ga.gene_type_single and one_space else ga.num_genes)
        spaces = [_space_of(ga, gene) for gene in genes]
        rows = [_values_of(ga, gene, spaces[gene]) for gene in genes]
        counts = np.array([len(row) for row in rows])
        dtype = rows[0].dtype if ga.gene_type_single else object
        values = np.empty((len(rows), counts.max()), dtype)
        for padded, row in zip(values, rows, strict=True):
            padded[:] = row[-1]
            padded[: len(row)] = row
        listed = np.array([not isinstance(space, range | dict) for space in spaces])
        _cache[ga] = _Choices(settings=settings, values=values, counts=counts, listed=listed)
    return _cache[ga]


def _space_of(ga: GA, gene: int) -> Any:
    if ga.gene_space is not None:
        return ga.gene_space[gene] if ga.gene_space_nested else ga.gene_space
    low, high = sorted(ga.get_random_mutation_range(gene))
    dtype = ga.get_gene_dtype(gene)[0]
    if not ga.mutation_by_replacement and (low, high) == (-1, 1):
        return [0, 1]
    if ga.mutation_by_replacement and np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        if limits.min <= low <= high <= min(limits.max + 1, low + MAX_VALUES):
            return {"low": low, "high": high if high > low else low + 1, "step": 1}
    raise ValueError(
        "bit_flip_mutation honours random_mutation_min_val and random_mutation_max_val only with "
        f"mutation_by_replacement, and only for up to {MAX_VALUES:,} integers that fit gene_type"
    )


def _values_of(ga: GA, gene: int, space: Any) -> Array:
    if isinstance(space, dict):
        discrete = "step" in space or np.issubdtype(ga.get_gene_dtype(gene)[0], np.integer)
        count = (space["high"] - space["low"]) / space.get("step", 1) if discrete else np.inf
    elif isinstance(space, range):
        count = len(space)
    else:
        count = np.inf if any(value is None for value in np.ravel(space)) else np.size(space)
    if count > MAX_VALUES:
        raise ValueError(
            f"bit_flip_mutation needs a gene_space of at most {MAX_VALUES:,} listed values for "
            f"each gene, but gene {gene} has {space!r}"
        )
    if isinstance(space, dict) and "step" in space:
        space = np.arange(space["low"], space["high"], space["step"]).tolist()
    elif not isinstance(space, range):
        if ga.gene_space is None:
            return ga.change_gene_dtype_and_round(gene, space)
        return ga.get_gene_space_values(gene)
    # PyGAD draws from these before it converts, so values that become equal each keep their share.
    return np.sort(ga.change_gene_dtype_and_round(gene, np.array(space, object)))
