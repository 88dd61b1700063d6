"""Long work: a progress bar on a terminal, and keeping what has finished."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sized

_KEPT = "This exception's .finished is"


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


@contextlib.contextmanager
def keeping(finished: Sized) -> Iterator[None]:
    """Attach the work done so far to any exception, Ctrl-C included, as its `finished`."""
    try:
        yield
    except BaseException as error:
        notes = [note for note in getattr(error, "__notes__", ()) if not note.startswith(_KEPT)]
        if finished:
            notes.append(f"{_KEPT} {finished}.")
        vars(error).update(finished=finished, __notes__=notes)
        raise
