"""Pictures by address. Each is drawn once, when first asked for, on the thread that called `serve`.

That is the only thread on which GUI toolkits, and so pyplot, may be used.
"""

import hashlib
import os
import queue
import tempfile
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from fastiea.web.media import Media, drawn


class Gallery:
    """A cache of drawn pictures, in a temporary file so that a long search needs little memory."""

    def __init__(self) -> None:
        self._renders: dict[str, Callable[[], Any]] = {}
        self._results: dict[str, Future[tuple[str, int, int]]] = {}  # a type, a start and a size
        self._wanted: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()

    def address(self, key: bytes, render: Callable[[], Any]) -> str:
        """Register `render`, and return its name for `fetch`. Equal keys share one picture."""
        name = hashlib.sha256(key).hexdigest()[:24]
        self._renders.setdefault(name, render)
        return name

    def fetch(self, name: str) -> Media:
        """Wait for a picture. Raises KeyError for an unknown name, or RuntimeError if it failed."""
        with self._lock:
            if name not in self._renders:
                raise KeyError(name)
            if name not in self._results:
                self._results[name] = Future()
                self._wanted.put(name)
        mimetype, start, size = self._results[name].result()
        with self._lock:
            self._spool.seek(start)
            return Media(mimetype, self._spool.read(size))

    def draw_next(self, seconds: float) -> bool:
        """Wait up to `seconds` for a request and draw its picture. Return whether one came."""
        try:
            name = self._wanted.get(timeout=seconds)
        except queue.Empty:
            return False
        try:
            media = drawn(self._renders[name])
            with self._lock:
                start = self._spool.seek(0, os.SEEK_END)
                self._spool.write(media.content)
        except Exception as error:
            traceback.print_exc()
            self._results[name].set_exception(RuntimeError(f"{type(error).__name__}: {error}"))
        else:
            self._results[name].set_result((media.mimetype, start, len(media.content)))
        return True

    def close(self) -> None:
        """Fail every request that is still waiting, and delete the temporary file."""
        with self._lock:
            self._renders.clear()
            for result in self._results.values():
                if not result.done():
                    result.set_exception(KeyError("the server has stopped"))
            self._spool.close()
