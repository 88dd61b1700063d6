"""Turn a saved pytest-benchmark run into tables: printed, or written into the docs."""

import argparse
import json
import re
from collections import defaultdict
from pathlib import Path

from benches.harness import OURS

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"
HEADER = ("Work", "fastiea", "Rival", "Its time", "Speed-up", "Target")


def figure(value):
    """Three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,g}"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds * 1e9)} ns"


def case_rows(title, results):
    """A row for each rival. Times are medians, per call."""
    times = {
        name: result["stats"]["median"] / result["extra_info"]["calls"]
        for name, result in results.items()
    }
    lead = (title, duration(times[OURS]))
    if len(times) == 1:
        limit = results[OURS]["extra_info"].get("limit")
        verdict = f"{duration(limit)}{'' if times[OURS] <= limit else ', missed'}" if limit else ""
        yield (*lead, "", "", "", verdict)
    for name in (name for name in times if name != OURS):
        ratio, target = times[name] / times[OURS], results[name]["extra_info"]["target"]
        verdict = f"{figure(target)}x{'' if ratio >= target else ', missed'}" if target else ""
        yield (*lead, name, duration(times[name]), f"{figure(ratio)}x", verdict)
        lead = ("", "")


def markdown(rows):
    widths = [max(map(len, column)) for column in zip(HEADER, *rows, strict=True)]
    lines = [HEADER, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def tables(run):
    """Each section's table."""
    sections = defaultdict(lambda: defaultdict(dict))
    for result in run["benchmarks"]:
        info = result["extra_info"]
        sections[info["section"]][result["group"]][info["contender"]] = result
    return {
        section: markdown([row for case in cases.items() for row in case_rows(*case)])
        for section, cases in sections.items()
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
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    run = json.loads(options.run.read_bytes())
    blocks = {**tables(run), "machine": machine(run)}
    if options.write:
        PAGE.write_text(rewrite(PAGE.read_text("utf-8"), blocks), "utf-8")
    else:
        print(*blocks.values(), sep="\n\n")


if __name__ == "__main__":
    main()
