"""Who may use the page: whoever has its secret address, on loopback, and no other site."""

import contextlib
import re
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import platformdirs
from filelock import FileLock

from fastiea._support.files import write_file

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def private_folder() -> Path:
    """A folder that only this user can read. Raises OSError if there can be none."""
    with contextlib.suppress(RuntimeError):  # there is no home folder
        if (folder := platformdirs.user_state_path("fastiea") / "page").is_absolute():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            return folder
    raise FileNotFoundError("there is no home folder")


def lasting_secret() -> str:
    """The address's secret. It is stored if possible, so that an open tab survives a restart."""
    fresh = secrets.token_hex(16)
    with contextlib.suppress(OSError), FileLock(private_folder() / "secret.lock"):
        path = private_folder() / "secret"
        if path.exists() and re.fullmatch(b"[0-9a-f]{32}", kept := path.read_bytes()):
            return kept.decode()
        write_file(path, fresh.encode())
    return fresh


def is_secret(given: str, secret: str) -> bool:
    """Whether `given` is the secret, compared in constant time."""
    return secrets.compare_digest(given.encode(), secret.encode())


def is_own_request(headers: Any, opens_page: bool) -> bool:
    """Whether a request is same-origin on loopback (any port, for tunnels), or opens the page."""
    own = f"http://{headers.get('Host', '')}"
    if urlsplit(own).hostname not in _LOOPBACK:
        return False
    if opens_page and headers.get("Sec-Fetch-Dest") == "document":
        return True
    same_site = headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
    return same_site and headers.get("Origin", own) == own
