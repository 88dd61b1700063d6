"""Tidy tables."""

import csv
import io
import json
import os
from typing import Any

from fastiea._support.files import write_file

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class Table(list[dict[str, Any]]):
    """A list of rows, each a dict. `pandas.DataFrame(table)` takes it as it is.

    >>> import fastiea as fi
    >>> print(fi.Table([{"round": 1, "best": 0.5}, {"round": 2, "best": 0.75}]))
    | round | best |
    | ----- | ---- |
    | 1     | 0.5  |
    | 2     | 0.75 |
    """

    @property
    def columns(self) -> list[str]:
        """Every column that any row has, in order of appearance."""
        return list(dict.fromkeys(name for row in self for name in row))

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gains a leading '."""
        write_file(path, self.csv_bytes())

    def csv_bytes(self) -> bytes:
        """The bytes that `to_csv` writes. Non-ASCII text gets a byte order mark, for Excel."""
        columns = self.columns
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(map(_csv_cell, columns))
        writer.writerows([_csv_cell(row.get(name)) for name in columns] for row in self)
        return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")

    def __str__(self) -> str:
        """An aligned Markdown table."""
        columns = self.columns
        lines = [columns, *([_text_cell(row.get(name)) for name in columns] for row in self)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(
            f"| {' | '.join(map(str.ljust, line, widths, strict=True))} |" for line in lines
        )


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def _text_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return "" if value is None else " ".join(str(value).split()).replace("|", r"\|")
