"""One search behind a page: what the page shows, and what its buttons do."""

import contextlib
import copy
import dataclasses
import functools
import hashlib
import itertools
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.searching.history import TOLD, UNDONE
from fastiea.searching.search import Search
from fastiea.spaces.catalogue import Catalogue
from fastiea.spaces.designs import given_designs
from fastiea.web.gallery import Gallery
from fastiea.web.result import label_text, taste_summary
from fastiea.web.store import SaveFile

PICKING, FAVOURITE, FINISHED = "picking", "favourite", "finished"
STEERING = ("dislikes", "locks", "edits", "revisits")

_HISTORY_PAGE = 8  # rounds
_LISTED_LABELS = 200  # more get a slider


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """How a search is put before a person."""

    title: str
    hide_algorithm: bool = False
    shuffle: bool = False
    rounds: int | None = None
    favourite: bool = False
    dislikes: bool = True
    locks: bool = True
    edits: bool = True
    revisits: bool = True
    reopens: bool = False  # whether the server stays once the search has finished
    part: str = "Part"  # what a chromosome is called

    def __post_init__(self) -> None:
        checks.instance("title", self.title, str)
        for name in ("hide_algorithm", "shuffle", "favourite", *STEERING):
            checks.flag(name, getattr(self, name))
        if self.rounds is not None:
            checks.integer("rounds", self.rounds)

    def phase(self, search: Search) -> str:
        """PICKING; then FAVOURITE, if one is wanted; then FINISHED."""
        over = self.rounds is not None and search.round > self.rounds
        if not (over or search.notes.get("ended")):
            return PICKING
        return FAVOURITE if self.favourite and search.favourite_at is None else FINISHED


class Session:
    """Every change is on disk before it is shown; one that cannot be saved is not made."""

    def __init__(
        self,
        search: Search,
        render: Callable[[Array], Any],
        file: SaveFile,
        gallery: Gallery,
        options: Options,
        name: str,
    ) -> None:
        """Downloads are called after `name`."""
        self.search, self.file, self._name = search, file, name
        if isinstance(search.space, Catalogue):  # an edited item would be no item
            options = dataclasses.replace(options, edits=False)
        self._render, self._gallery, self._options = render, gallery, options
        resumed = bool(file.content)
        self._change(lambda: None)
        _rehearse(search)
        print(f"{'Resuming' if resumed else 'Saving to'} {file.path}", flush=True)

    @property
    def phase(self) -> str:
        """As `Options.phase`."""
        return self._options.phase(self.search)

    @property
    def version(self) -> str:
        """Changes with every action, so that a stale or repeated request can be told apart."""
        return hashlib.sha256(os.fsencode(self.file.path) + self.file.content).hexdigest()

    def view(self) -> dict[str, Any]:
        """All that the page needs. While picking, its size does not grow with the rounds."""
        search, options, phase = self.search, self._options, self.phase
        actions = self._actions({})
        return {
            "version": self.version,
            "title": options.title,
            "name": self._name,
            "part": options.part,
            "parts": [
                each if isinstance(each, str) else f"{options.part} {each + 1}"
                for each in search.space.chromosome_names
            ],
            "algorithm": None if options.hide_algorithm else type(search.algorithm).__name__,
            "phase": phase,
            "round": search.round,
            "rounds": options.rounds,
            "most": search.algorithm.picks if phase == PICKING else 1,
            "canUndo": "undo" in actions,
            "canFinish": "finish" in actions,
            "steering": [name for name in STEERING if getattr(options, name) and phase == PICKING],
            "locks": [{name: label_text(each[name]) for name in each} for each in search.locks],
            "ranOut": search.ran_out,
            "designs": self._designs(phase),
            "history": self._history(search.round),
        }

    def query(self, topic: str, request: dict[str, Any]) -> Any:
        """Answer a question that changes nothing. Slow work comes as a function, to run apart."""
        space = self.search.space
        match topic:
            case "history":
                return self._history(checks.integer("before", request["before"]))
            case "taste" if self.phase == FINISHED:
                return functools.partial(taste_summary, copy.copy(self.search))
            case "genes":
                return [
                    self._gene(*each)
                    for each in zip(space.names, space.alleles.tolist(), strict=True)
                ]
            case "design":
                design = self._design(request)
                labels = [list(map(label_text, each.values())) for each in space.decode(design)]
                return self._card(design) | {"labels": labels}
        raise ValueError(f"there is nothing to say about {topic!r} now")

    def act(self, request: dict[str, Any]) -> None:
        """Do what a button asks."""
        name, actions = request.get("action"), self._actions(request)
        if not isinstance(name, str) or name not in actions:
            raise ValueError(f"{name!r} is not possible now")

        def timed() -> None:
            if self.phase == PICKING and "seconds" in request:
                self.search.set_time_taken(request["seconds"])
            actions[name]()

        self._change(timed)

    def _actions(self, request: dict[str, Any]) -> dict[str, Callable[[], object]]:
        search, options, phase = self.search, self._options, self.phase
        picking, ended = phase == PICKING, bool(search.notes.get("ended"))
        reopens = ended and (phase == FAVOURITE or options.reopens)
        # Steering that the person may not do was set up for them, and stays.
        undoable: dict[str | None, bool] = {
            "answer": True,
            "lock": options.locks,
            "add": options.edits or options.revisits,
        }
        possible: dict[str, tuple[bool, Callable[[], object]]] = {
            "tell": (picking, lambda: self._tell(request)),
            "skip": (picking, search.skip),
            "undo": (
                undoable.get(search.next_undo, False) if picking else reopens,
                self._reopen if ended else search.undo,
            ),
            "finish": (picking and options.rounds is None, lambda: self._finish(request)),
            "favourite": (
                phase == FAVOURITE,
                lambda: search.choose_favourite(request["showing"], request["place"]),
            ),
            "lock": (picking and options.locks, lambda: self._lock(request)),
            "unlock": (
                picking and options.locks,
                lambda: search.unlock(request["gene"], chromosomes=request.get("chromosomes")),
            ),
            "add": (picking and options.edits, lambda: self._add(self._design(request), request)),
            "revisit": (picking and options.revisits, lambda: self._revisit(request)),
        }
        return {name: action for name, (allowed, action) in possible.items() if allowed}

    def _tell(self, request: dict[str, Any]) -> None:
        if request.get("dislikes") and not self._options.dislikes:
            raise ValueError("dislikes are switched off")
        self.search.tell(request.get("picks"), dislikes=request.get("dislikes"))

    def _finish(self, request: dict[str, Any]) -> None:
        if not (request.get("picks") or any(self._picks(self.search.round))):
            raise ValueError("pick a design first")
        if request.get("picks") or request.get("dislikes"):
            self._tell(request)
            self.search.notes["answered_on_ending"] = True
        self.search.notes["ended"] = True

    def _reopen(self) -> None:
        del self.search.notes["ended"]
        if self.search.notes.pop("answered_on_ending", False):
            self.search.undo()

    def _lock(self, request: dict[str, Any]) -> None:
        space, gene = self.search.space, request["gene"]
        (label,) = space.labels(gene, [request["allele"]])
        self.search.lock({gene: label}, chromosomes=request.get("chromosomes"))

    def _revisit(self, request: dict[str, Any]) -> None:
        showings = self.search.showings
        showing = showings[checks.integer("showing", request["showing"], 1, len(showings)) - 1]
        if request["place"] not in showing.picks:
            raise ValueError("only a pick can be brought back")
        self._add(showing.designs[request["place"]], request)

    def _add(self, design: Array, request: dict[str, Any]) -> None:
        self.search.add(design, place=request.get("replacing"))

    def _design(self, request: dict[str, Any]) -> Array:
        return given_designs(
            "design", self.search.space, checks.whole("design", request["design"]), 1
        )[0]

    def _gene(self, name: str, count: int) -> dict[str, Any]:
        labels = self.search.space.labels(name, range(count)) if count <= _LISTED_LABELS else None
        return {"name": name, "count": count, "labels": labels and list(map(label_text, labels))}

    def _card(self, design: Array, **more: Any) -> dict[str, Any]:
        key = os.fsencode(self.file.path.resolve()) + design.tobytes()
        picture = self._gallery.address(key, lambda: self._render(design.copy()))
        return {"picture": picture, "design": design.tolist(), **more}

    def _picks(self, before: int) -> Iterator[tuple[int, list[dict[str, Any]]]]:
        """Each earlier round with its picks, the latest first."""
        showings = self.search.showings
        for number in range(len(showings), 0, -1):
            if (each := showings[number - 1]).status == TOLD and each.round < before:
                yield (
                    each.round,
                    [self._card(each.designs[k], showing=number, place=k) for k in each.picks],
                )

    def _liked_picks(self) -> list[dict[str, Any]]:
        """The latest first, without those that were disliked afterwards, unless that is all."""
        disliked_in = {
            each.designs[place].tobytes(): number
            for number, each in enumerate(self.search.showings, 1)
            for place in (each.dislikes if each.status != UNDONE else ())
        }
        cards = [card for _, cards in self._picks(self.search.round) for card in cards]
        return [
            card
            for card in cards
            if disliked_in.get(np.array(card["design"], np.int64).tobytes(), 0) < card["showing"]
        ] or cards

    def _history(self, before: int) -> list[dict[str, Any]]:
        rounds = itertools.islice(self._picks(before), _HISTORY_PAGE)
        return [{"round": round_, "designs": cards} for round_, cards in rounds]

    def _designs(self, phase: str) -> list[dict[str, Any]]:
        search = self.search
        if phase == PICKING:
            number, pending = len(showings := search.showings), showings[-1]
            return [
                self._card(pending.designs[k], showing=number, place=k, added=k in pending.added)
                for k in pending.order or range(len(pending.designs))
            ]
        cards = self._liked_picks()
        if phase == FAVOURITE:  # each different pick once, the latest first
            return list({card["picture"]: card for card in cards}.values())
        if search.favourite is not None:
            return [self._card(search.favourite, caption="Your favourite")]
        last = [card | {"caption": "Your last pick"} for card in cards[:1]]
        with contextlib.suppress(ValueError):  # every pick has since been disliked
            best = self._card(search.best(), caption="Our best guess")
            if all(best["picture"] != card["picture"] for card in last):
                return [best, *last]
        return last

    def _change(self, action: Callable[[], object]) -> None:
        with self.search.transaction():
            action()
            if self.phase == PICKING:
                self.search.clear_favourite()  # any earlier one is out of date
                self.search.ask()
                if self._options.shuffle:
                    self.search.shuffle()
            self.file.write(self.search)


def _rehearse(search: Search) -> None:
    """Compile now, so that no pick has to wait for it."""
    rehearsal = Search(search.space, search.algorithm, initial=search.showings[-1].designs)
    rehearsal.ask()
    rehearsal.tell([0])
