"""One search behind a page: what the page shows, and what its buttons do."""

import dataclasses
import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.searching.history import TOLD
from fastiea.searching.search import Search
from fastiea.web.pictures import data_url

FOLDER = Path("fastiea-searches")
PICKING, FAVOURITE, FINISHED = "picking", "favourite", "finished"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """How a search is put before a person."""

    title: str
    hide_algorithm: bool = False
    shuffle: bool = False
    rounds: int | None = None
    favourite: bool = False

    def __post_init__(self) -> None:
        checks.instance("title", self.title, str)
        for name in ("hide_algorithm", "shuffle", "favourite"):
            checks.flag(name, getattr(self, name))
        if self.rounds is not None:
            checks.integer("rounds", self.rounds)


def numbered_saves(folder: Path) -> dict[int, Path]:
    """The searches in a folder, by their numbers."""
    matches = (re.fullmatch(r"search-([0-9]+)\.json", path.name) for path in folder.glob("*.json"))
    return {int(match[1]): folder / match[0] for match in matches if match}


def next_save(folder: Path) -> Path:
    """A path after those of all searches in `folder`."""
    return folder / f"search-{max(numbered_saves(folder), default=0) + 1}.json"


class Session:
    """Every change is on disk before it is shown; one that cannot be saved is not made.

    `saved` is the content of `path` that the search was read from, or None if it is new.
    """

    def __init__(
        self,
        search: Search,
        render: Callable[[Array], Any],
        path: Path,
        saved: bytes | None,
        options: Options,
    ) -> None:
        self.search, self.path, self._saved, self._options = search, path, saved, options

        @functools.lru_cache(maxsize=1024)
        def picture(design: bytes) -> str:
            genes = np.frombuffer(design, np.int64).reshape(search.space.shape).copy()
            try:
                return data_url(render(genes))
            except Exception as error:  # so that it cannot pass for a bad request or a full disk
                raise RuntimeError(f"render failed on {genes.tolist()}: {error!r}") from error

        self._picture = picture
        self._change(lambda: None)
        rehearsal = Search(search.space, search.algorithm)  # so that no pick waits for a compile
        rehearsal.ask()
        rehearsal.tell([0])
        print(f"{'Saving to' if saved is None else 'Resuming'} {path}", flush=True)

    @property
    def phase(self) -> str:
        """PICKING; then FAVOURITE, if one is wanted; then FINISHED."""
        over = self._options.rounds is not None and self.search.round > self._options.rounds
        if not (over or self.search.notes.get("ended")):
            return PICKING
        return FAVOURITE if self._options.favourite and self.search.favourite is None else FINISHED

    @property
    def version(self) -> str:
        """Changes with every action, so that a stale or repeated request can be told apart."""
        return hashlib.sha256(os.fsencode(self.path) + (self._saved or b"")).hexdigest()

    def view(self) -> dict[str, Any]:
        """All that the page needs."""
        search, showings, options = self.search, self.search.showings, self._options

        def card(showing: int, place: int) -> dict[str, Any]:
            picture = self._picture(showings[showing - 1].designs[place].tobytes())
            return {"showing": showing, "place": place, "picture": picture}

        told = [number for number, each in enumerate(showings, 1) if each.status == TOLD]
        history: list[dict[str, Any]] = [
            {
                "round": showings[n - 1].round,
                "designs": [card(n, p) for p in showings[n - 1].picks],
            }
            for n in told
        ]
        if self.phase == PICKING:
            places = showings[-1].order or range(search.algorithm.size)
            designs = [card(len(showings), place) for place in places]
        elif search.favourite_at:
            designs = [card(*search.favourite_at)]
        else:  # each different pick once, the latest first
            cards = [each for entry in reversed(history) for each in entry["designs"]]
            designs = list({each["picture"]: each for each in cards}.values())
        return {
            "version": self.version,
            "title": options.title,
            "algorithm": None if options.hide_algorithm else type(search.algorithm).__name__,
            "phase": self.phase,
            "round": search.round,
            "rounds": options.rounds,
            "most": search.algorithm.picks if self.phase == PICKING else 1,
            "canUndo": search.can_undo if self.phase == PICKING else "ended" in search.notes,
            "canFinish": bool(told) and options.rounds is None,
            "designs": designs,
            "history": history,
        }

    def act(self, request: dict[str, Any]) -> None:
        """Do what a button asks."""
        search, action = self.search, request.get("action")
        actions: dict[tuple[str, Any], Callable[[], object]] = {
            (PICKING, "tell"): lambda: search.tell(request.get("picks")),
            (PICKING, "skip"): search.skip,
            (PICKING, "undo"): search.undo,
            (FAVOURITE, "favourite"): lambda: search.choose_favourite(
                request["showing"], request["place"]
            ),
        }
        if self.view()["canFinish"]:
            actions[PICKING, "finish"] = lambda: self._finish(request.get("picks"))
        if "ended" in search.notes:
            actions[self.phase, "undo"] = lambda: search.notes.pop("ended")
        if (self.phase, action) not in actions:
            raise ValueError(f"{action!r} is not possible now")
        self._change(actions[self.phase, action])

    def _finish(self, picks: Any) -> None:
        if picks:
            self.search.tell(picks)
        self.search.notes["ended"] = True

    def _change(self, action: Callable[[], object]) -> None:
        with self.search.transaction():
            action()
            if self.phase == PICKING:
                self.search.clear_favourite()  # any earlier one is out of date
                self.search.ask()
                if self._options.shuffle:
                    self.search.shuffle()
            self.view()  # a round that cannot be drawn is not saved either
            self._save()

    def _save(self) -> None:
        if (self.path.read_bytes() if self.path.exists() else None) not in (self._saved, None):
            raise OSError(f"{self.path} was written by another program, so it is left as it is")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.search.save(self.path)
        self._saved = self.path.read_bytes()
