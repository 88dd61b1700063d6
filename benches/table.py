"""Turn a saved pytest-benchmark run into tables: printed, or written into the docs."""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path

from benches.harness import OURS
from fastiea import Table

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


def figure(value, digits=3):
    """So many significant digits, without an exponent."""
    return f"{float(f'{value:.{digits}g}'):,g}"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds * 1e9)} ns"


def compared(ratio):
    """Words for a rival's time over ours."""
    if 0.95 < ratio < 1.05:
        return "the same"
    return f"{figure(ratio, 2)}x faster" if ratio >= 1 else f"{figure(1 / ratio, 2)}x the time"


def by_case(run):
    """[section][title][contender]: its median time per call, and what the case says of it."""
    sections = defaultdict(lambda: defaultdict(dict))
    for result in run["benchmarks"]:
        info = result["extra_info"]
        timed = info | {"time": result["stats"]["median"] / info["calls"]}
        sections[info["section"]][result["group"]][info["contender"]] = timed
    return sections


def case_rows(title, results, without_avx512, with_targets):
    """A row for each rival, or one alone."""
    ours = results[OURS]
    row = {"Work": title, "fastiea": duration(ours["time"])}
    if len(results) == 1:
        if with_targets and ours["limit"]:
            row["Target"] = duration(ours["limit"]) + ", missed" * (ours["time"] > ours["limit"])
        yield row
    for name, rival in results.items():
        if name != OURS:
            ratio = rival["time"] / ours["time"]
            row |= {"Beside": name, "Result": compared(ratio)}
            if name in without_avx512:
                row["With AVX2"] = compared(
                    without_avx512[name]["time"] / without_avx512[OURS]["time"]
                )
            if with_targets and rival["target"]:
                row["Target"] = compared(rival["target"]) + ", missed" * (ratio < rival["target"])
            yield row
            row = {}


def tables(run, avx2_run=None, for_page=False):
    """Each section's table. The page has fewer cases, and no targets."""
    others = by_case(avx2_run or {"benchmarks": []})
    return {
        section: str(
            Table(
                row
                for title, results in cases.items()
                if results[OURS]["on_page"] or not for_page
                for row in case_rows(title, results, others[section][title], not for_page)
            )
        )
        for section, cases in by_case(run).items()
    }


def machine(run):
    info = run["machine_info"]
    libraries = ", ".join(f"{name} {version}" for name, version in info["libraries"].items())
    vectors = "AVX-512" if "avx512f" in info["cpu"].get("flags", ()) else "no AVX-512"
    return (
        f"Measured on {info['cpu']['count']} cores of an {info['cpu']['brand_raw']} ({vectors}), "
        f"with Python {info['python_version']}, {libraries}."
    )


def rewrite(page, blocks):
    """Replace the text between `<!-- name -->` and `<!-- end -->` for each block."""
    for name, text in blocks.items():
        before, _, after = re.split(rf"(?s)(?<=<!-- {name} -->)(.*?)(?=<!-- end -->)", page)
        page = f"{before}\n{text}\n{after}"
    return page


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a file from --benchmark-json or --benchmark-save")
    parser.add_argument("--avx2", type=Path, help="another, from the job of that name")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    run = json.loads(options.run.read_bytes())
    avx2_run = options.avx2 and json.loads(options.avx2.read_bytes())
    blocks = {**tables(run, avx2_run, options.write), "machine": machine(run)}
    if options.write:
        PAGE.write_text(rewrite(PAGE.read_text("utf-8"), blocks), "utf-8")
    else:
        print(*blocks.values(), sep="\n\n")


if __name__ == "__main__":
    main()
