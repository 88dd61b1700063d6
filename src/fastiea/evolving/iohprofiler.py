"""IOHprofiler's file format, which IOHanalyzer and `iohinspector` read."""

import hashlib
import itertools
import json
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastiea._support.aliases import Array
from fastiea._support.files import write_files
from fastiea.bits.packed import PackedBits

MAX_NUMBER = 2**16 - 1
"""The highest number of a problem or an instance that `iohinspector` can hold."""

_FORMAT_VERSION = "0.3.5"
_PBO_NUMBERS = {"OneMax": 1, "LeadingOnes": 2}


class History(NamedTuple):
    """One run: its improvements, the evaluations that it spent, and its best string."""

    evaluations: Array
    scores: Array
    spent: int
    string: PackedBits
    instance: int


def export(
    folder: Path, runs: list[History], algorithm: str, info: str, problem: str, number: int | None
) -> Path:
    """Write an index and its data, and return the index's path.

    They go in a subfolder named after their contents. So a folder can gather many experiments,
    none replaces another, and one that is exported twice counts once.
    """
    if number is None:
        number = _PBO_NUMBERS.get(problem) or _unused_number(folder, problem)
    length = runs[0].string.length
    path = f"data_f{number}/IOHprofiler_f{number}_DIM{length}.dat"
    index = {
        "version": _FORMAT_VERSION,
        "suite": "fastiea",
        "function_id": number,
        "function_name": problem,
        "maximization": True,
        "algorithm": {"name": algorithm, "info": info},
        "attributes": ["evaluations", "raw_y"],
        "scenarios": [{"dimension": length, "path": path, "runs": [*map(_entry, runs)]}],
    }
    texts = {path: "".join(map(_lines, runs)), f"IOHprofiler_f{number}.json": json.dumps(index)}
    own = folder / f"fastiea-{hashlib.sha256(''.join(texts.values()).encode()).hexdigest()[:12]}"
    (own / path).parent.mkdir(parents=True, exist_ok=True)
    write_files({own / name: text.encode() for name, text in texts.items()})
    return own / f"IOHprofiler_f{number}.json"


def _unused_number(folder: Path, problem: str) -> int:
    """A number that no other problem in `folder` has, since readers tell problems by number."""
    for attempt in itertools.count():
        number = 1000 + (zlib.crc32(problem.encode()) + attempt) % (MAX_NUMBER - 999)
        indexes = folder.glob(f"fastiea-*/IOHprofiler_f{number}.json")
        if all(json.loads(each.read_bytes())["function_name"] == problem for each in indexes):
            break
    return number


def _entry(run: History) -> dict[str, object]:
    string = run.string.unpack(np.uint8)[0].tolist()
    score = float(np.nan_to_num(run.scores[-1]))  # JSON has no infinity, so use the largest float
    best = {"evals": int(run.evaluations[-1]), "y": score, "x": string}
    return {"instance": run.instance, "evals": run.spent, "best": best}


def _lines(run: History) -> str:
    """A line per improvement, and one for the last evaluation: readers need a failed run's cost."""
    rows = dict(zip(run.evaluations.tolist(), run.scores.tolist(), strict=True))
    rows[run.spent] = float(run.scores[-1])
    return "evaluations raw_y\n" + "".join(f"{at} {score!r}\n" for at, score in rows.items())
