"""`fastiea.serve`: one search of any space, from start to result."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.searching.search import Search
from fastiea.web.gallery import Gallery
from fastiea.web.server import Site, listening
from fastiea.web.session import FINISHED, Options, Session
from fastiea.web.store import FOLDER, SaveFile


def serve(
    search: Search,
    render: Callable[[Array], Any],
    *,
    path: str | os.PathLike[str] | None = None,
    title: str = "Pick your favourites",
    hide_algorithm: bool = False,
    shuffle: bool = False,
    rounds: int | None = None,
    favourite: bool = False,
    dislikes: bool = True,
    locks: bool = True,
    edits: bool = True,
    revisits: bool = True,
    port: int = 8765,
    open_browser: bool = True,
) -> Search:
    """Let a person play `search` in the browser, and return it once they have seen the result.

    `render` turns one design, (chromosomes, genes), into a picture, sound or text, on this thread.
    Every answer is saved to `path`: by default, a new file in "fastiea-searches". If `path` already
    holds a search of the same space and algorithm, and nothing shows it to be another one, it is
    resumed.

    >>> import fastiea as fi
    >>> space = fi.Space({"colour": ["red", "green", "blue"], "animal": ["cat", "dog", "owl"]})
    >>> search = fi.Search(space, fi.PreferenceLearner())
    >>> def render(design):
    ...     return "a {colour} {animal}".format(**space.decode(design)[0])
    >>> fi.serve(search, render, path="pets.json")  # doctest: +SKIP
    """
    options = Options(
        title=title,
        hide_algorithm=hide_algorithm,
        shuffle=shuffle,
        rounds=rounds,
        favourite=favourite,
        dislikes=dislikes,
        locks=locks,
        edits=edits,
        revisits=revisits,
    )
    checks.instance("search", search, Search)
    if not callable(render):
        raise TypeError(f"render must be a function of a design, not {render!r}")
    with contextlib.ExitStack() as held:
        listener = held.enter_context(listening(port))
        file = SaveFile.new(FOLDER) if path is None else SaveFile(Path(path).expanduser())
        held.callback(file.close)
        if file.content:
            _resume(search, file.path, options)
        gallery = held.enter_context(contextlib.closing(Gallery()))
        session = Session(search, render, file, gallery, options, file.path.stem)
        Site(session, gallery).run(listener, open_browser, until_finished=True)
    return search


def _resume(search: Search, path: Path, options: Options) -> None:
    answered = any(each.answered for each in search.showings)
    anonymous = not (search.seeded or search.notes or answered)
    with search.transaction():
        search.catch_up(path)
        if anonymous and options.phase(search) == FINISHED:
            raise FileExistsError(
                f"{path} holds a finished search, and is left as it is. For a new one, give "
                f"another path; to read that one, call Search.load({str(path)!r})"
            )
