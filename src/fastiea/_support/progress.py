"""A progress bar that appears only on a terminal, and only once work has run for a while."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(
    total: int, title: str, unit: str, wanted: bool
) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the amount done so far."""
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield lambda done: None
        return
    from tqdm import tqdm

    with tqdm(total=total, desc=title, unit=unit, delay=1.0, leave=False) as bar:

        def report(done: int) -> None:
            bar.update(done - bar.n)

        yield report
