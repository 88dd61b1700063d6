"""What the page says about a person's taste."""

import itertools
import json
from typing import Any

from fastiea.searching.search import Search

_LINES = 12
_SURE, _DOUBTFUL = 0.9, 0.25  # chances


def taste_summary(search: Search) -> list[dict[str, Any]]:
    """The best label of the genes that matter most, or None for one that seems not to.

    Chromosomes that agree on one share a line. A locked gene has none.
    """
    lines: dict[tuple[str, str | None], dict[str, Any]] = {}
    by_place = itertools.groupby(search.taste(), lambda row: (row["gene"], row["chromosome"]))
    locks = search.locks
    for (gene, name), rows in by_place:
        chromosome, best = (
            search.space.chromosome_number(name),
            max(rows, key=lambda row: row["points"]),
        )
        if gene not in locks[chromosome]:
            label = label_text(best["label"]) if best["matters"] > _DOUBTFUL else None
            line = lines.setdefault((gene, label), {"chromosomes": [], "points": 0.0, "sure": True})
            line["chromosomes"].append(chromosome)
            line["points"] += best["points"]
            line["sure"] &= min(best["near_best"], best["matters"]) >= _SURE
    ranked = sorted(lines.items(), key=lambda item: -item[1]["points"])[:_LINES]
    return [{"gene": gene, "label": label, **line} for (gene, label), line in ranked]


def label_text(label: Any) -> str:
    """A label as a person would write it."""
    if label is None:
        return "none"
    if isinstance(label, float):
        return f"{label:.0f}" if abs(label) >= 1000 else f"{label:.4g}"
    return label if isinstance(label, str) else json.dumps(label, ensure_ascii=False)
