import contextlib
import os
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import fastiea as fi
from fastiea.commands import cli
from fastiea.web import server
from fastiea.web.access import lasting_secret
from fastiea.web.finder import Finder
from fastiea.web.gallery import Gallery
from fastiea.web.session import Options
from fastiea.web.store import SaveFile, numbered_saves


@pytest.fixture
def gallery():
    with contextlib.closing(Gallery()) as gallery:
        yield gallery


@pytest.fixture
def start(tmp_path, gallery):
    """Run the command again in `tmp_path`, having stopped the one before."""
    with contextlib.ExitStack() as running:

        def finder(word=None, **options):
            running.close()
            started = Finder(tmp_path, word, "SGA", gallery, Options(title="", **options))
            return running.enter_context(contextlib.closing(started))

        yield finder


@pytest.fixture
def client(start, gallery):
    return server.Site(start(), gallery).app.test_client()


def state(client, **options):
    return client.get(f"/{lasting_secret()}/state", **options)


def act(client, headers=None, **request):
    request = {"version": state(client).json["version"]} | request
    return client.post(f"/{lasting_secret()}/act", json=request, headers=headers)


def test_a_repeated_request_advances_once(client):
    request = {"version": state(client).json["version"], "action": "skip"}
    assert [act(client, **request).status_code for _ in range(2)] == [200, 409]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example:8765"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_origins_and_host_names_are_refused(client, headers):
    version = state(client).json["version"]
    assert state(client, headers=headers).status_code == 403
    assert act(client, headers, action="skip").status_code == 403
    assert state(client).json["version"] == version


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
    before = state(client).json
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


def test_what_another_program_saved_is_not_overwritten(client, tmp_path):
    other = fi.Search.load(tmp_path / "search-1.json")
    other.tell([3])
    other.save(tmp_path / "search-1.json")
    assert "another program" in act(client, action="skip").json["error"]
    assert fi.Search.load(tmp_path / "search-1.json").round == 2


def test_new_searches_that_begin_at_one_moment_get_two_files(tmp_path, monkeypatch):
    together, looked = threading.Barrier(2), threading.local()

    def look_together(folder):
        saves = numbered_saves(folder)
        if not hasattr(looked, "once"):
            looked.once = together.wait(30)
        return saves

    monkeypatch.setattr("fastiea.web.store.numbered_saves", look_together)
    with ThreadPoolExecutor(2) as pool:
        files = list(pool.map(SaveFile.new, [tmp_path] * 2))
    assert {file.path.name for file in files} == {"search-1.json", "search-2.json"}
    for file in files:
        file.close()


def test_another_command_starts_another_search(start, tmp_path):
    first = start().view()
    assert start("Other").view()["word"] == "Other"
    assert sorted(os.listdir(tmp_path)) == ["search-1.json", "search-2.json"]
    assert start().view() == first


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


def test_a_damaged_save_is_named_and_left_alone_and_the_rest_open(client, start, tmp_path, capsys):
    act(client, action="tell", picks=[1])
    (tmp_path / "search-2.json").write_text('{"format": ')
    assert start().view()["round"] == 2
    assert "search-2.json: it is truncated" in capsys.readouterr().err
    assert (tmp_path / "search-2.json").read_text() == '{"format": '


def test_it_listens_on_loopback_only():
    with server.listening(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_a_study_cannot_be_restarted_half_way(start):
    finder = start(rounds=1)
    with pytest.raises(ValueError, match="not possible"):
        finder.act({"action": "new", "word": "a", "algorithm": "SGA"})
    assert "word" not in finder.view()
    finder.act({"action": "tell", "picks": [0]})
    assert finder.view()["word"] == "Brand"
