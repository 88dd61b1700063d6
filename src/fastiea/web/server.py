"""The HTTP side: a Flask application on loopback, for the one person who has its address."""

import math
import os
import secrets
import socket
import threading
import time
import webbrowser
from pathlib import Path
from typing import Any, Protocol

import flask
from werkzeug.serving import WSGIRequestHandler, make_server

from fastiea._support import checks
from fastiea.web.access import is_own_request, is_secret, lasting_secret
from fastiea.web.gallery import Gallery
from fastiea.web.session import FINISHED

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src blob: data:; media-src blob:; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# The system's own table may be wrong: on Windows, .js is often text/plain.
_MIMETYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_STATIC = Path(__file__).with_name("static")
_LOADING_SECONDS = 10  # of silence, after which the last page is taken to have loaded


class Page(Protocol):
    """What the application serves."""

    def view(self) -> dict[str, Any]: ...
    def query(self, topic: str, request: dict[str, Any]) -> Any: ...
    def act(self, request: dict[str, Any]) -> None: ...


def listening(port: int) -> socket.socket:
    """Open a listening socket on loopback."""
    try:
        return socket.create_server(("127.0.0.1", checks.integer("port", port, 0, 65535)))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise OSError(f"cannot listen on port {port} ({reason}); choose another port") from None


class Site:
    """The routes of one page, all under a secret address."""

    def __init__(self, page: Page, gallery: Gallery) -> None:
        self.page, self.gallery = page, gallery
        self.lock = threading.Lock()
        self.secret = lasting_secret()
        # Other users can read a browser's command line, so it is given an address that works once.
        self.ticket: str | None = secrets.token_hex(16)
        self.finished_until = math.inf  # when the result page will have all that it needs
        self.queries: list[str] = []  # the topics of the queries under way
        self.app = app = flask.Flask(__name__, static_folder=None)
        app.config["MAX_CONTENT_LENGTH"] = 2**24
        app.before_request(self._refuse_strangers)
        app.after_request(_restrict)
        for method, rule, view in (
            ("GET", "/", self._index),
            ("GET", "/static/<name>", self._static),
            ("GET", "/state", self._state),
            ("GET", "/picture/<name>", self._picture),
            ("POST", "/query/<topic>", self._query),
            ("POST", "/act", self._act),
            ("POST", "/loaded", self._loaded),
        ):
            app.add_url_rule(f"/{self.secret}{rule}", view_func=view, methods=[method])

    def _refuse_strangers(self) -> Any:
        request = flask.request
        _, given, *rest = request.path.split("/")
        if is_own_request(request.headers, request.method == "GET" and not any(rest)):
            if is_secret(given, self.secret):
                return None
            if self.ticket and is_secret(given, self.ticket):
                self.ticket = None
                return flask.redirect(f"/{self.secret}/")
        flask.abort(403, "Open the whole address that the server printed.")

    def _index(self) -> flask.Response:
        return self._static("index.html")

    def _static(self, name: str) -> flask.Response:
        return flask.send_from_directory(_STATIC, name, mimetype=_MIMETYPES.get(Path(name).suffix))

    def _state(self) -> Any:
        with self.lock:
            return self._reply()

    def _picture(self, name: str) -> Any:
        try:
            media = self.gallery.fetch(name)
        except KeyError:
            flask.abort(404)
        except RuntimeError as error:
            return {"error": str(error)}, 422
        headers = {"Content-Disposition": "attachment"}
        return flask.Response(media.content, mimetype=media.mimetype, headers=headers)

    def _query(self, topic: str) -> Any:
        request = flask.request.get_json()
        self.queries.append(topic)
        try:
            with self.lock:
                answer = self.page.query(topic, request)
            return {"answer": answer() if callable(answer) else answer}
        except (KeyError, TypeError, ValueError) as error:
            return {"error": str(error)}, 400
        finally:
            self._keep_waiting()
            self.queries.remove(topic)

    def _act(self) -> Any:
        request = flask.request.get_json()
        with self.lock:
            is_object = isinstance(request, dict)
            if not is_object or request.get("version") != self.page.view()["version"]:
                stale = "The search had moved on, so that was ignored. This is where it stands."
                return self._reply(stale), 409
            try:
                self.page.act(request)
            except OSError as error:
                return self._reply(f"That could not be saved, so nothing has changed: {error}"), 507
            except (KeyError, TypeError, ValueError) as error:
                return self._reply(str(error)), 400
            return self._reply()

    def _loaded(self) -> flask.Response:
        response = flask.jsonify({})
        if self.finished_until < math.inf:
            response.call_on_close(lambda: setattr(self, "finished_until", 0.0))
        return response

    def _reply(self, error: str | None = None) -> dict[str, Any]:
        view = self.page.view()
        finished = view["phase"] == FINISHED
        self.finished_until = time.monotonic() + _LOADING_SECONDS if finished else math.inf
        return view | {"error": error}

    def _keep_waiting(self) -> None:
        if self.finished_until:
            self.finished_until = max(self.finished_until, time.monotonic() + _LOADING_SECONDS)

    def run(self, listener: socket.socket, open_browser: bool, until_finished: bool) -> None:
        """Serve, and draw pictures on this thread, until Ctrl-C or the result has been shown."""
        port = listener.getsockname()[1]
        server = make_server(
            "127.0.0.1", port, self.app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
        )
        serving = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
        serving.start()
        try:
            origin = f"http://127.0.0.1:{port}"
            print(f"Open {origin}/{self.secret}/ (Ctrl-C stops the server)", flush=True)
            if open_browser:
                url = f"{origin}/{self.ticket}/"
                threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
            while not until_finished or self.queries or time.monotonic() < self.finished_until:
                if self.gallery.draw_next(0.1):  # in short waits, so that Ctrl-C gets through
                    self._keep_waiting()
        finally:
            server.shutdown()
            serving.join()
            server.server_close()  # it holds the port too, which the next search may want at once
            self.lock.acquire()  # an action under way ends first, and no later one can start


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_: Any) -> None:
        """Log nothing: a line for each click would bury the messages that matter."""


def _restrict(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response
