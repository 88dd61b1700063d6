"""Who can reach the page, in a real browser. Every server here is the test's own."""

import contextlib
import http.server
import socket
import socketserver
import threading
from urllib.parse import urlsplit

from fastiea.web.access import lasting_secret, private_folder
from tests.web.playing import drawn, in_round, play, studied


@contextlib.contextmanager
def running(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def test_without_the_secret_nothing_is_served(page, script):
    _, url = script("serve(title='Kestrel')")
    root = f"http://{urlsplit(url).netloc}"
    for path in ("/", "/state", f"/{'0' * 32}/state", "/é/"):
        assert page.goto(root + path).status == 403
        assert "Kestrel" not in page.content()


def test_the_secret_lasts_and_is_private():
    assert lasting_secret() == lasting_secret()
    assert private_folder().stat().st_mode & 0o077 == 0


def test_the_browser_is_opened_at_an_address_that_works_once(page, launch, tmp_path):
    process, url = launch(
        "-c",
        "import webbrowser, fastiea as fi; webbrowser.open = lambda url: print(url, flush=True)\n"
        "fi.serve(fi.Search(fi.Space([9]), fi.SGA()), str, port=0)",
    )
    ticket = process.stdout.readline().strip()
    assert ticket != url
    assert (page.goto(ticket).url, page.goto(ticket).status) == (url, 403)


def test_another_page_can_link_to_it_but_not_act(page, script, tmp_path):
    _, url = script("serve()")
    version = page.request.get(f"{url}state").json()["version"]

    class Consent(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f'HTTP/1.0 200 OK\r\n\r\n<html><a href="{url}">Begin</a>'.encode())

    with running(Consent) as port:
        page.goto(f"http://127.0.0.1:{port}/")
        body = f'{{"action": "skip", "version": "{version}"}}'
        send = "([url, body]) => fetch(url, {method: 'POST', mode: 'no-cors', body}).then(() => 0)"
        with page.expect_response("**/act") as refused:
            page.evaluate(send, [f"{url}act", body])
        assert refused.value.status == 403
        assert page.evaluate("url => fetch(url).then(() => 1, () => 0)", f"{url}state") == 0
        page.click("a")
        in_round(page, "Round 1")
    assert len(studied(tmp_path).showings) == 1


def test_a_tunnel_on_another_port_works(page, script):
    _, url = script("serve()")
    address = urlsplit(url)

    def copy(source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((address.hostname, address.port)) as far:
                threading.Thread(target=copy, args=(self.request, far), daemon=True).start()
                copy(far, self.request)

    with running(Tunnel) as port:
        page.goto(f"http://127.0.0.1:{port}{address.path}")
        play(page, [1])
        in_round(page, "Round 2")


def test_scripts_load_where_the_system_calls_them_plain_text(page, script):
    script("import mimetypes; mimetypes.add_type('text/plain', '.js'); serve()")
    drawn(page)
    assert page.locator("#grid figure").count() == 4
