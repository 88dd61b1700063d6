"""`fastiea serve`: the Trademark Finder, where the page can also start and reopen searches."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

from fastiea import trademark
from fastiea._support import checks
from fastiea.algorithms import BUILT_IN, PreferenceLearner
from fastiea.searching import saves
from fastiea.searching.history import TOLD
from fastiea.searching.search import Search
from fastiea.spaces.space import Space
from fastiea.web import lettering
from fastiea.web.gallery import Gallery
from fastiea.web.server import Site, listening
from fastiea.web.session import FINISHED, Options, Session
from fastiea.web.store import FOLDER, SaveFile, numbered_saves

_FIRST_WORD = "Brand"


class Finder:
    """The Finder's page. It resumes the last-played search of this command or `word`, if any."""

    def __init__(
        self,
        folder: Path,
        word: str | None,
        algorithm: str | None,
        gallery: Gallery,
        options: Options,
    ) -> None:
        self._folder, self._gallery, self._options = folder, gallery, options
        self._command = [word, algorithm]
        self._session = cast(Session, None)
        for entry in self._searches():
            if "problem" in entry:
                print(f"fastiea: {entry['problem']}. It is left as it is", file=sys.stderr)
                continue
            named = entry["word"] == word and algorithm in (None, entry["algorithm"])
            if entry["command"] == self._command or (named and options.rounds is None):
                with contextlib.suppress(FileExistsError):  # another server has it
                    self._reopen(entry["number"])
                    return
        self._start(_FIRST_WORD if word is None else word, algorithm or PreferenceLearner.__name__)

    def close(self) -> None:
        self._session.file.close()

    def view(self) -> dict[str, Any]:
        if not self._may_start_another():
            return self._session.view()
        return self._session.view() | {
            "word": self._session.search.notes["word"],
            "algorithms": None if self._options.hide_algorithm else list(BUILT_IN),
            "canList": self._options.rounds is None,  # a study hides other participants' searches
        }

    def query(self, topic: str, request: dict[str, Any]) -> Any:
        if topic != "searches" or self._options.rounds is not None:
            return self._session.query(topic, request)
        hidden = {"command", "algorithm"} if self._options.hide_algorithm else {"command"}
        return [{key: entry[key] for key in entry.keys() - hidden} for entry in self._searches()]

    def act(self, request: dict[str, Any]) -> None:
        if request.get("action") == "open" and self._options.rounds is None:
            self._reopen(checks.integer("number", request["number"]))
        elif request.get("action") != "new" or not self._may_start_another():
            self._session.act(request)
        elif self._options.hide_algorithm:
            self._start(request.get("word"), type(self._session.search.algorithm).__name__)
        else:
            self._start(request.get("word"), request.get("algorithm"))

    def _may_start_another(self) -> bool:
        """Whether a new search may begin: not mid-study, where it could be done by accident."""
        return self._options.rounds is None or self._session.phase == FINISHED

    def _searches(self) -> Iterator[dict[str, Any]]:
        """The Finder's searches in the folder, the last played first."""
        paths = numbered_saves(self._folder)
        for number in sorted(paths, key=lambda k: (_last_played(paths[k]), k), reverse=True):
            try:
                if not paths[number].stat().st_size:  # another server is just starting it
                    continue
                history = saves.load(paths[number], None, None)
                if "word" in history.notes:
                    _letters_in(history.notes, history.space, paths[number])
                    yield {
                        "number": number,
                        "word": history.notes["word"],
                        "command": history.notes.get("command"),
                        "algorithm": type(history.algorithm).__name__,
                        "answers": sum(each.status == TOLD for each in history.entries),
                        "finished": bool(history.notes.get("ended")),
                    }
            except (MemoryError, OSError, ValueError) as error:
                yield {"number": number, "problem": str(error)}

    def _start(self, word: Any, algorithm: Any) -> None:
        letters = lettering.letters_of(word)
        if not isinstance(algorithm, str) or algorithm not in BUILT_IN:
            raise ValueError(f"algorithm must be one of {', '.join(BUILT_IN)}")
        unreadable = lettering.unreadable_styles()
        space = Space(trademark.GENES, chromosomes=len(letters), forbid=unreadable)
        search = Search(space, BUILT_IN[algorithm](), repeats=False)
        search.notes["word"] = "".join(letters)
        self._open(SaveFile.new(self._folder), lambda _: search)

    def _reopen(self, number: int) -> None:
        path = numbered_saves(self._folder).get(number)
        if path is None:
            raise ValueError(f"there is no search {number}")
        if not self._session or path != self._session.file.path:
            self._open(SaveFile(path), Search.load)

    def _open(self, file: SaveFile, load: Callable[[Path], Search]) -> None:
        try:
            search = load(file.path)
            letters = _letters_in(search.notes, search.space, file.path)
            search.notes["command"] = self._command

            def render(design: Any) -> str:
                return lettering.svg(letters, search.space.decode(design))

            session = Session(search, render, file, self._gallery, self._options, "".join(letters))
        except BaseException:
            file.close()
            raise
        if self._session:
            self.close()
        self._session = session


def _last_played(path: Path) -> int:
    with contextlib.suppress(OSError):
        return path.stat().st_mtime_ns
    return 0


def _letters_in(notes: dict[str, Any], space: Space, path: Path) -> list[str]:
    """The letters of a saved word. A save keeps its own rules, so only its genes must match."""
    with contextlib.suppress(ValueError):
        letters = lettering.letters_of(notes.get("word"))
        if space.to_json().items() >= trademark.space(len(letters)).to_json().items():
            return letters
    raise ValueError(f"cannot resume {path}: its designs do not fit its word")


def serve_trademark_finder(
    *,
    word: str | None,
    algorithm: str | None,
    folder: Path | None,
    port: int,
    open_browser: bool,
    **options: Any,
) -> None:
    """Serve the Trademark Finder until Ctrl-C."""
    settings = Options(title="Trademark Finder", part="Letter", reopens=True, **options)
    with listening(port) as listener, contextlib.closing(Gallery()) as gallery:
        print("Starting. The first time, it is compiling, for about half a minute", flush=True)
        finder = Finder(folder or FOLDER, word, algorithm, gallery, settings)
        with contextlib.closing(finder), contextlib.suppress(KeyboardInterrupt):
            Site(finder, gallery).run(listener, open_browser, until_finished=False)
