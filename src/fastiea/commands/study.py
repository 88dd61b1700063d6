"""`fastiea study`: the comparative study's tables, Figure 2 and a report, in a folder."""

import io
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from fastiea import plots
from fastiea._support.files import write_files
from fastiea.trademark.study import ROUNDS, Finding, run_study


def write_study(folder: Path, **settings: Any) -> str:
    """Run the study, replace all its files together, and return the report."""
    folder.mkdir(parents=True, exist_ok=True)
    findings, report = run_study(**settings)
    files = {f"table{each.experiment.table}.csv": each.table.csv_bytes() for each in findings}
    files |= {"figure2.png": _figure(findings), "report.md": report.encode()}
    write_files({folder / name: content for name, content in files.items()})
    return report


def _figure(findings: list[Finding]) -> bytes:
    figure, png = Figure(figsize=(11, 4.2), layout="constrained"), io.BytesIO()
    axes = figure.subplots(1, 2, sharey=True)
    for (experiment, comparison, _), ax in zip(findings, axes, strict=True):
        plots.curves(comparison, ax=ax).set_title(f"{experiment.title} (dots: the paper)")
        for line, scores in zip(ax.get_lines(), experiment.published.values(), strict=True):
            ax.plot(ROUNDS, scores, "o", color=line.get_color(), markersize=4)
    figure.savefig(png, dpi=110)
    return png.getvalue()
