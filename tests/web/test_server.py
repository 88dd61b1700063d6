import base64
import io
import os
import socket
import sys
import threading

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import fastiea as fi
from fastiea.commands import cli
from fastiea.web import server
from fastiea.web.finder import Finder
from fastiea.web.pictures import data_url
from fastiea.web.session import Options


@pytest.fixture
def client(tmp_path):
    finder = Finder(tmp_path, None, "SGA", Options(title=""))
    app = server.create_app(finder, 8765, threading.Lock(), lambda: None)
    app.config["SERVER_NAME"] = "127.0.0.1:8765"
    return app.test_client()


def act(client, **request):
    return client.post("/act", json={"version": client.get("/state").json["version"]} | request)


def test_a_repeated_request_advances_once(client):
    request = {"version": client.get("/state").json["version"], "action": "skip"}
    assert [client.post("/act", json=request).status_code for _ in range(2)] == [200, 409]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example:8765"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_origins_and_host_names_are_refused(client, headers):
    version = client.get("/state").json["version"]
    assert client.get("/state", headers=headers).status_code == 403
    assert (
        client.post(
            "/act", json={"version": version, "action": "skip"}, headers=headers
        ).status_code
        == 403
    )
    assert client.get("/state").json["version"] == version


@pytest.mark.parametrize(
    "request_",
    [
        {"action": "tell", "picks": [1, 1]},
        {"action": "tell", "picks": "ab"},
        {"action": "tell"},
        {"action": "undo"},
        {"action": "finish"},
        {"action": []},
        {"action": "new", "word": " ", "algorithm": "SGA"},
        {"action": "new", "word": "a" * 25, "algorithm": "SGA"},
        {"action": "new", "word": "a\0", "algorithm": "SGA"},
        {"action": "new", "word": "a\ud800", "algorithm": "SGA"},
        {"action": "new", "word": "a", "algorithm": "eval"},
    ],
)
def test_a_bad_request_changes_nothing(client, request_, tmp_path):
    before = client.get("/state").json
    response = act(client, **request_)
    assert (response.status_code, response.json | {"error": None}) == (400, before)
    assert os.listdir(tmp_path) == ["search-1.json"]


def test_a_full_disk_changes_nothing_and_the_pick_can_be_retried(client, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = (tmp_path / "search-1.json").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        refused = act(client, action="tell", picks=[1]).json
    assert (refused["round"], "No space left" in refused["error"]) == (1, True)
    assert (tmp_path / "search-1.json").read_bytes() == before
    assert act(client, action="tell", picks=[1]).json["round"] == 2


def test_a_second_server_on_one_save_cannot_overwrite_the_first(client, tmp_path):
    Finder(tmp_path, None, "SGA", Options(title="")).act({"action": "tell", "picks": [3]})
    assert "another program" in act(client, action="skip").json["error"]
    assert fi.Search.load(tmp_path / "search-1.json").round == 2


def test_another_command_starts_another_search(client, tmp_path):
    assert Finder(tmp_path, "Other", "SGA", Options(title="")).view()["word"] == "Other"
    assert sorted(os.listdir(tmp_path)) == ["search-1.json", "search-2.json"]
    assert Finder(tmp_path, None, "SGA", Options(title="")).view() == {
        name: value for name, value in client.get("/state").json.items() if name != "error"
    }


def test_the_command_names_a_busy_port_and_a_missing_extra(tmp_path, capsys, monkeypatch):
    def message(port):
        assert (
            cli.main(["serve", "--no-browser", "--folder", str(tmp_path), "--port", str(port)]) == 1
        )
        return capsys.readouterr().err

    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "already in use" in message(busy.getsockname()[1])
    for name in [name for name in sys.modules if name.startswith("fastiea.web")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "flask", None)
    assert "'.[web]'" in message(0)


def test_a_damaged_save_is_named_and_left_alone_and_the_rest_open(client, tmp_path, capsys):
    act(client, action="tell", picks=[1])
    (tmp_path / "search-2.json").write_text('{"format": ')
    assert Finder(tmp_path, None, "SGA", Options(title="")).view()["round"] == 2
    assert "search-2.json: it is truncated" in capsys.readouterr().err
    assert (tmp_path / "search-2.json").read_text() == '{"format": '


def test_it_listens_on_loopback_only():
    with server.listening(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_serve_resumes_its_own_search_and_refuses_another(tmp_path, monkeypatch):
    def serve(search):
        return fi.serve(search, lambda design: "<svg/>", path=tmp_path / "s.json", port=0)

    def answered(seed):
        search = fi.Search(fi.Space([50]), fi.SGA(), seed=seed)
        search.ask()
        search.tell([1])
        return search

    monkeypatch.setattr(server, "run", lambda *args, **kwargs: None)
    first, space = answered(1), fi.Space([50])
    first.notes["who"] = "p1"
    log = serve(first).log()
    assert serve(fi.Search(space, fi.SGA())).log() == log
    stranger, other_pick = fi.Search(space, fi.SGA()), fi.Search(space, fi.SGA(), seed=1)
    stranger.notes["who"] = "p2"
    other_pick.ask()
    other_pick.tell([7])
    other_seed, other_space = fi.Search(space, fi.SGA(), seed=2), fi.Search(fi.Space([9]), fi.SGA())
    for other in (answered(2), stranger, other_pick, other_seed, other_space):
        with pytest.raises(FileExistsError, match="another search"):
            serve(other)
    assert fi.Search.load(tmp_path / "s.json").log() == log
    first.tell([2])  # now it is ahead of its file
    assert serve(first).round == fi.Search.load(tmp_path / "s.json").round == 3


def test_finishing_keeps_the_selection_and_can_be_undone(client):
    act(client, action="tell", picks=[1])
    finished = act(client, action="finish", picks=[5]).json
    assert (finished["phase"], finished["designs"][0]["place"]) == ("finished", 5)
    assert act(client, action="undo").json["phase"] == "picking"


def test_a_study_cannot_be_restarted_half_way(tmp_path):
    finder = Finder(tmp_path, None, "SGA", Options(title="", rounds=1))
    with pytest.raises(ValueError, match="not possible"):
        finder.act({"action": "new", "word": "a", "algorithm": "SGA"})
    assert "word" not in finder.view()
    finder.act({"action": "tell", "picks": [0]})
    assert finder.view()["word"] == "Brand"


def test_a_failing_render_is_named(tmp_path):
    with pytest.raises(RuntimeError, match=r"render failed.*well-formed SVG"):
        fi.serve(
            fi.Search(fi.Space([2]), fi.SGA()), lambda _: "logo.png", path=tmp_path / "s", port=0
        )
    assert os.listdir(tmp_path) == []


def test_every_kind_of_picture():
    pixels = np.array([[0, 255], [255, 0]], np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "tiff")
    for picture in (
        pixels,
        pixels / 255,
        pixels > 0,
        pixels.astype(int),
        Image.fromarray(pixels),
        file.getvalue(),
    ):
        kind, content = data_url(picture).split(";base64,")
        assert kind == "data:image/png"
        assert np.array_equal(Image.open(io.BytesIO(base64.b64decode(content))), pixels)
    for svg in ("\n<svg/>", b"<svg/>"):
        assert b"xmlns=" in base64.b64decode(data_url(svg).split(",")[1])
    assert data_url(Figure()).startswith("data:image/svg+xml")
    with pytest.raises(TypeError, match="render must return"):
        data_url(None)
