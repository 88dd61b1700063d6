"""The file behind a page. While a server has it open, no other takes it."""

import contextlib
import hashlib
import os
import re
from pathlib import Path

from filelock import FileLock, Timeout

from fastiea.searching.search import Search
from fastiea.web.access import private_folder

FOLDER = Path("fastiea-searches")


class SaveFile:
    """A locked save file. Raises FileExistsError if another server has `path` open."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = None
        name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
        with contextlib.suppress(OSError):  # without a lock, `write` still spares another's work
            self._lock = FileLock(private_folder() / f"{name}.lock", thread_local=False)
        try:
            if self._lock:
                self._lock.acquire(timeout=0)
        except Timeout:
            raise FileExistsError(f"{path} is open in another server") from None
        self.content = self._read()
        """The file's bytes when this server last read or wrote it; empty if there is no file."""

    @classmethod
    def new(cls, folder: Path) -> SaveFile:
        """A file that is numbered after all the searches in `folder`."""
        folder.mkdir(parents=True, exist_ok=True)
        while True:
            path = folder / f"search-{max(numbered_saves(folder), default=0) + 1}.json"
            with contextlib.suppress(FileExistsError):
                path.touch(exist_ok=False)  # atomic, so two servers cannot take one number
                return cls(path)

    def write(self, search: Search) -> None:
        """Save `search`. Raises OSError if another program has changed the file."""
        if self._read() not in (self.content, b""):
            raise OSError(f"{self.path} was written by another program, so it is left as it is")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        search.save(self.path)
        self.content = self._read()

    def close(self) -> None:
        """Release the lock, and delete the file if it is empty."""
        with contextlib.suppress(OSError):
            if not self.path.stat().st_size:
                self.path.unlink()
        if self._lock:
            self._lock.release()

    def _read(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""


def numbered_saves(folder: Path) -> dict[int, Path]:
    """The searches in a folder, by their numbers."""
    matches = (re.fullmatch(r"search-([0-9]+)\.json", path.name) for path in folder.glob("*.json"))
    return {int(match[1]): folder / match[0] for match in matches if match}
