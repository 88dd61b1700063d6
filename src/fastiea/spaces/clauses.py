"""Sets of labels, as `forbid` and `only_if` give them.

A clause maps genes' names to alleles, and holds in a chromosome that has one of them in each gene.
"""

import graphlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea.spaces.genes import Gene, Labels

type Clause = dict[str, list[int]]


def gene_called(genes: Mapping[str, Gene], name: Any) -> Gene:
    """The gene of this name."""
    if not isinstance(name, str) or name not in genes:
        raise ValueError(f"there is no gene {name!r}; the genes are {tuple(genes)}")
    return genes[name]


def clause_from(role: str, genes: Mapping[str, Gene], labels: Any) -> Clause:
    """A clause from a label, or a list of labels, for each of some genes."""
    if not checks.instance(f"each of {role}", labels, Mapping):
        raise ValueError(f"a dict in {role} is empty, so it would hold for every design")
    clause = {}
    for name, given in labels.items():
        gene = gene_called(genes, name)
        several = isinstance(given, set | frozenset | range) or (
            isinstance(given, list | tuple | np.ndarray)
            and not (isinstance(gene, Labels) and gene.has(given))
        )
        clause[name] = sorted({gene.allele(each, name) for each in (given if several else [given])})
        if not clause[name]:
            raise ValueError(f"{role} has an empty list for gene {name!r}")
        if not isinstance(gene, Labels) and gene.step is None:
            raise ValueError(
                f"{role} would name just one of a million levels of {name!r}; give that gene a "
                "step, or for a range of values use allowed="
            )
    return {name: clause[name] for name in genes if name in clause}


def conditions_from(genes: Mapping[str, Gene], only_if: Any) -> dict[str, Clause]:
    """The clause under which each conditional gene applies. A cycle is refused."""
    given = checks.instance("only_if", {} if only_if is None else only_if, Mapping)
    for name in given:
        gene_called(genes, name)
    conditions = {
        name: clause_from("only_if", genes, given[name]) for name in genes if name in given
    }
    try:
        graphlib.TopologicalSorter(conditions).prepare()
    except graphlib.CycleError as error:
        cycle = " needs ".join(map(repr, reversed(error.args[1])))
        raise ValueError(f"only_if has a cycle: {cycle}") from None
    return conditions


def clause_tables(
    genes: Mapping[str, Gene], forbidden: list[Clause], conditions: dict[str, Clause]
) -> dict[str, Any]:
    """The sizes and tables of `decoding_parts`.

    A gene has a label only while it applies, so each clause also takes the terms of the conditions
    of its genes, and of theirs in turn. The kernels then need no order among the clauses.
    """
    places = {name: place for place, name in enumerate(genes)}
    terms, runs, starts = [], list[tuple[int, int]](), [0]
    for clause in (*forbidden, *conditions.values()):
        pending, followed = [*clause.items()], set()
        while pending:
            name, alleles = pending.pop()
            first = len(runs)
            for allele in alleles:
                joins = len(runs) > first and runs[-1][1] + 1 == allele
                runs.append((runs.pop()[0] if joins else allele, allele))
            terms.append((places[name], first, len(runs)))
            if name in conditions and name not in followed:
                followed.add(name)
                pending += conditions[name].items()
        starts.append(len(terms))
    return {
        "forbidden": len(forbidden),
        "clauses": len(starts) - 1,
        "terms": len(terms),
        "runs": len(runs),
        "governed": [0] * len(forbidden) + [places[name] for name in conditions],
        "clause_starts": starts,
        "term_table": np.reshape(terms, (-1, 3)),
        "run_table": np.reshape(runs, (-1, 2)),
    }
