"""Optional dependencies."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap imports, so that the error for a missing package names the extra that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is missing: install fastiea's extra '{extra}', as in "
            f"pip install '.[{extra}]' in a clone",
            name=error.name,
        ) from None
