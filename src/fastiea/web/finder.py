"""`fastiea serve`: the Trademark Finder, where the page can also start new searches."""

import sys
from pathlib import Path
from typing import Any

from fastiea import trademark
from fastiea.algorithms import BUILT_IN, PreferenceLearner
from fastiea.searching.search import Search
from fastiea.web import lettering
from fastiea.web.server import listening, run
from fastiea.web.session import FINISHED, FOLDER, Options, Session, next_save, numbered_saves

_FIRST_WORD = "Brand"


class Finder:
    """Resumes the latest search in `folder` that began with this `word` and `algorithm`."""

    def __init__(
        self, folder: Path, word: str | None, algorithm: str | None, options: Options
    ) -> None:
        self._folder, self._options, self._command = folder, options, [word, algorithm]
        for _, path in sorted(numbered_saves(folder).items(), reverse=True):
            try:
                saved, search = path.read_bytes(), Search.load(path)
                if search.notes.get("command") != self._command:
                    continue
                _letters_in(search)
            except (MemoryError, OSError, ValueError) as error:
                print(f"fastiea: {path} is left as it is: {error}", file=sys.stderr)
            else:
                self._open(search, path, saved)
                return
        self._start(_FIRST_WORD if word is None else word, algorithm or PreferenceLearner.__name__)

    def view(self) -> dict[str, Any]:
        if not self._may_start_another():
            return self._session.view()
        choices = None if self._options.hide_algorithm else list(BUILT_IN)
        return self._session.view() | {
            "word": self._session.search.notes["word"],
            "algorithms": choices,
        }

    def act(self, request: dict[str, Any]) -> None:
        if request.get("action") != "new" or not self._may_start_another():
            self._session.act(request)
        elif self._options.hide_algorithm:
            self._start(request.get("word"), type(self._session.search.algorithm).__name__)
        else:
            self._start(request.get("word"), request.get("algorithm"))

    def _may_start_another(self) -> bool:
        """Not in the middle of a study, which a participant could abandon by accident."""
        return self._options.rounds is None or self._session.phase == FINISHED

    def _start(self, word: Any, algorithm: Any) -> None:
        letters = lettering.letters_of(word)
        if algorithm not in BUILT_IN:
            raise ValueError(f"algorithm must be one of {', '.join(BUILT_IN)}")
        search = Search(trademark.space(len(letters)), BUILT_IN[algorithm]())
        search.notes.update(word="".join(letters), command=self._command)
        self._open(search, next_save(self._folder), None)

    def _open(self, search: Search, path: Path, saved: bytes | None) -> None:
        letters = _letters_in(search)

        def render(design: Any) -> str:
            return lettering.svg(letters, search.space.decode(design))

        self._session = Session(search, render, path, saved, self._options)


def _letters_in(search: Search) -> list[str]:
    letters = lettering.letters_of(search.notes.get("word"))
    if search.space != trademark.space(len(letters)):
        raise ValueError("its designs do not fit its word")
    return letters


def serve_trademark_finder(
    *,
    word: str | None,
    algorithm: str | None,
    folder: Path | None,
    port: int,
    open_browser: bool,
    **options: Any,
) -> None:
    """Serve until Ctrl-C."""
    with listening(port) as listener:
        finder = Finder(
            folder or FOLDER, word, algorithm, Options(title="Trademark Finder", **options)
        )
        run(finder, listener, open_browser, until=lambda: False)
