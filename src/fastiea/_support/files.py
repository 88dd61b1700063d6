"""Writing files so that a crash or a full disk leaves the old contents or the new, whole.

The data goes to a draft beside the file, which then takes its name, owner, group and permissions.
A file that cannot be replaced in that way is refused.
"""

import contextlib
import errno
import os
import platform
import re
import secrets
import shutil
import signal
import stat
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

_ABANDONED_AFTER_SECONDS = 3600


def write_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace the file at `path`, or where it links to. A pipe or a device is written to."""
    write_files({path: data})


def write_files(contents: Mapping[Any, bytes]) -> None:
    """Replace several files together: none until all are on disk, and then all, despite Ctrl-C."""
    with contextlib.ExitStack() as drafts:
        commits = [drafts.enter_context(_prepared(*each)) for each in contents.items()]
        # A lone write may be to a pipe that never drains, which Ctrl-C must be able to end.
        with _ctrl_c_deferred() if len(commits) > 1 else contextlib.nullcontext():
            for path, commit in zip(contents, commits, strict=True):
                with _errors_naming(path):
                    commit()


@contextlib.contextmanager
def _prepared(path: Any, data: bytes) -> Iterator[Callable[[], object]]:
    """Do the reversible part of a write, and yield the function that commits it."""
    target = Path(path).resolve()
    draft = target.with_name(f".fastiea-{_host()}-{os.getpid()}-{secrets.token_hex(4)}.tmp")
    try:
        with _errors_naming(path):
            commit = _prepare(Path(path), target, draft, data)
        yield commit
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _prepare(path: Path, target: Path, draft: Path, data: bytes) -> Callable[[], object]:
    old = path.stat() if path.exists() else None
    if old:
        for number, stream in ((1, sys.stdout), (2, sys.stderr)):
            with contextlib.suppress(OSError):  # it may be closed
                if os.path.samestat(old, os.fstat(number)):
                    return lambda: _write_standard(number, stream, data)
        if not stat.S_ISREG(old.st_mode):
            return lambda: path.write_bytes(data)
        if not (old.st_mode & 0o222 and os.access(path, os.W_OK)):
            raise PermissionError(errno.EACCES, "The file is read-only")
    _remove_abandoned_drafts(target.parent)
    try:
        with draft.open("xb") as file:
            if old:
                new = draft.stat()
                if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                    os.chown(draft, old.st_uid, old.st_gid)
                shutil.copystat(target, draft)
            _write_and_sync(file, data)
    except PermissionError:
        if not old:
            raise
        reason = "it has another owner, or its folder is read-only. Write to a new path"
        raise PermissionError(
            errno.EACCES, f"The file cannot be replaced safely: {reason}"
        ) from None
    return lambda: _rename(draft, target)


def _write_standard(number: int, stream: Any, data: bytes) -> None:
    """Write to the open descriptor: reopening /dev/stdout would lose a redirection's offset."""
    if stream:
        stream.flush()
    with open(number, "wb", closefd=False) as file:
        file.write(data)


def _write_and_sync(file: Any, data: bytes) -> None:
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


def _rename(draft: Path, target: Path) -> None:
    draft.replace(target)
    with contextlib.suppress(OSError):  # Windows and some file systems cannot sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _host() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def _remove_abandoned_drafts(folder: Path) -> None:
    """Delete the drafts of killed processes. Drafts from other machines are judged by age alone."""
    for draft in folder.glob(".fastiea-*.tmp"):
        import psutil  # slow to import, and there is seldom a draft

        own = re.fullmatch(rf"\.fastiea-{_host()}-([0-9]{{1,9}})-\w+\.tmp", draft.name)
        with contextlib.suppress(OSError):
            stale = time.time() - draft.stat().st_ctime > _ABANDONED_AFTER_SECONDS
            if stale or (own and not psutil.pid_exists(int(own[1]))):
                draft.unlink()


@contextlib.contextmanager
def _errors_naming(path: Any) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextlib.contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not (on_main_thread and callable(signal.getsignal(signal.SIGINT))):
        yield
        return
    pressed: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            signal.raise_signal(signal.SIGINT)
