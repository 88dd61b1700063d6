"""What the page says about a person's taste."""

import json
from typing import Any

import numpy as np

from fastiea.searching.search import Search
from fastiea.searching.taste import Profile

_LINES = 12
_SURE, _DOUBTFUL = 0.9, 0.25  # chances: of a label being about the best, of a gene mattering


def taste_summary(search: Search) -> list[dict[str, Any]]:
    """The best label of the genes that matter most, or None for one that seems not to.

    Chromosomes that agree on one share a line. A locked gene has none.
    """
    taste, locks = search._fitted(), search.locks
    lines: dict[tuple[str, str | None], dict[str, Any]] = {}
    for profile in taste.profiles:
        chromosome = search.space.chromosome_number(profile.chromosome)
        if profile.gene in locks[chromosome]:
            continue
        means = profile.points.mean(0)
        best = int(means.argmax())
        matters = taste.chance_of_mattering(profile) > _DOUBTFUL
        label = label_text(profile.labels[best]) if matters else None
        line = lines.setdefault(
            (profile.gene, label), {"chromosomes": [], "points": 0, "sure": True}
        )
        line["chromosomes"].append(chromosome)
        line["points"] += float(means[best])
        line["sure"] &= matters and _chance_of_leading(profile, best) >= _SURE
    ranked = sorted(lines.items(), key=lambda item: -item[1]["points"])[:_LINES]
    return [{"gene": gene, "label": label, **line} for (gene, label), line in ranked]


def _chance_of_leading(profile: Profile, label: int) -> float:
    """That a label has more points than the gene's mean, and two thirds as many as its best."""
    return float(np.mean(profile.points[:, label] > profile.points.max(1) * 2 / 3))


def label_text(label: Any) -> str:
    """A label as a person would write it."""
    if label is None:
        return "none"
    if isinstance(label, float):
        return f"{label:.0f}" if abs(label) >= 1000 else f"{label:.4g}"
    return label if isinstance(label, str) else json.dumps(label, ensure_ascii=False)
