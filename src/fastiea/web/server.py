"""The HTTP side: a Flask application on loopback, for the one person at this machine."""

import contextlib
import os
import socket
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import flask
from werkzeug.serving import WSGIRequestHandler, make_server

from fastiea._support import checks
from fastiea._support.aliases import Array
from fastiea.searching.search import Search
from fastiea.web.session import FINISHED, FOLDER, Options, Session, next_save

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


class Page(Protocol):
    """What the application serves."""

    def view(self) -> dict[str, Any]: ...
    def act(self, request: dict[str, Any]) -> None: ...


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
    port: int = 8765,
    open_browser: bool = True,
) -> Search:
    """Let a person play `search` in the browser, and return it when they finish or on Ctrl-C.

    `render` draws one design, (chromosomes, genes), as SVG text or an image. Every answer is saved
    to `path`: by default, a new file in "fastiea-searches". If `path` already holds a search of
    the same space and algorithm, and nothing shows it to be another one, it is resumed.
    """
    options = Options(
        title=title,
        hide_algorithm=hide_algorithm,
        shuffle=shuffle,
        rounds=rounds,
        favourite=favourite,
    )
    checks.instance("search", search, Search)
    if not callable(render):
        raise TypeError(f"render must be a function of a design, not {render!r}")
    save = next_save(FOLDER) if path is None else Path(path).expanduser()
    with listening(port) as listener:
        saved = save.read_bytes() if save.exists() else None
        if saved is not None:
            search.catch_up(save)
        session = Session(search, render, save, saved, options)
        run(session, listener, open_browser, until=lambda: session.phase == FINISHED)
    return search


def listening(port: int) -> socket.socket:
    """A socket on loopback."""
    try:
        return socket.create_server(("127.0.0.1", checks.integer("port", port, 0, 65535)))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise OSError(f"cannot listen on port {port} ({reason}); choose another port") from None


def run(page: Page, listener: socket.socket, open_browser: bool, until: Callable[[], bool]) -> None:
    """Serve until the page has been shown a state in which `until` holds, or until Ctrl-C."""
    port, ended, lock = listener.getsockname()[1], threading.Event(), threading.Lock()
    app = create_app(page, port, lock, on_shown=lambda: ended.set() if until() else None)
    server = make_server(
        "127.0.0.1", port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
    )
    threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
    try:
        with contextlib.suppress(KeyboardInterrupt):
            url = f"http://127.0.0.1:{port}/"
            print(f"Open {url} (Ctrl-C stops the server)", flush=True)
            if open_browser:
                threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
            while not ended.wait(0.2):  # in short waits, so that Ctrl-C gets through everywhere
                pass
    finally:
        server.shutdown()
        lock.acquire()  # an action under way ends first, and no later one can start


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_: Any) -> None:
        """A line for each click would bury the messages that matter."""


def create_app(
    page: Page, port: int, lock: threading.Lock, on_shown: Callable[[], None]
) -> flask.Flask:
    """The routes. `on_shown` is called once a view has been sent."""
    app = flask.Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 2**16
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    def reply(status: int = 200, error: str | None = None) -> flask.Response:
        response = flask.jsonify(page.view() | {"error": error})
        response.status_code = status
        response.call_on_close(on_shown)
        return response

    @app.before_request
    def refuse_strangers() -> None:
        headers = flask.request.headers
        own = f"http://{headers.get('Host')}"
        same_site = headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
        if headers.get("Host") not in hosts or headers.get("Origin", own) != own or not same_site:
            flask.abort(403, f"This page only answers itself, at http://127.0.0.1:{port}/")

    @app.after_request
    def restrict(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def index() -> flask.Response:
        return app.send_static_file("index.html")

    @app.get("/state")
    def state() -> flask.Response:
        with lock:
            return reply()

    @app.post("/act")
    def act() -> flask.Response:
        request = flask.request.get_json()
        with lock:
            if not isinstance(request, dict) or request.get("version") != page.view()["version"]:
                return reply(
                    409, "The search had moved on, so that was ignored. This is where it stands."
                )
            try:
                page.act(request)
            except OSError as error:
                return reply(507, f"That could not be saved, so nothing has changed: {error}")
            except (KeyError, TypeError, ValueError) as error:
                return reply(400, str(error))
            return reply()

    return app
