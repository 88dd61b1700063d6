import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import fastiea as fi
from fastiea._support.files import write_file, write_files

TABLE = fi.Table([{"a": 1}])


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_bytes(b"old")
    return tmp_path / "old"


def test_a_read_only_file_is_refused(old):
    old.chmod(0o444)
    with pytest.raises(PermissionError, match=r"read-only.*old"):
        write_file(old, b"new")
    assert (old.read_bytes(), os.listdir(old.parent)) == (b"old", ["old"])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_keeps_its_owner_group_and_mode_or_is_refused(old, monkeypatch):
    def refuse(*_):
        raise PermissionError

    os.chown(old, 1234, 5678)
    old.chmod(0o660)
    write_file(old, b"newer")
    monkeypatch.setattr(os, "chown", refuse)
    with pytest.raises(PermissionError, match=r"cannot be replaced safely.*old"):
        write_file(old, b"newest")
    assert (old.stat().st_uid, old.stat().st_gid, old.stat().st_mode & 0o777) == (1234, 5678, 0o660)
    assert (old.read_bytes(), os.listdir(old.parent)) == (b"newer", ["old"])


@pytest.mark.parametrize(("link", "other"), [(os.link, b"old"), (os.symlink, b"new")])
def test_a_symbolic_link_is_followed_and_a_hard_one_keeps_the_old_file(old, link, other):
    link(old, old.with_name("link"))
    write_file(old.with_name("link"), b"new")
    assert (old.with_name("link").read_bytes(), old.read_bytes()) == (b"new", other)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_kill_leaves_the_old_file_and_the_next_write_removes_its_draft(old, call):
    os.link(old, old.with_name("link"))
    if not (child := os.fork()):
        setattr(os, call, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        write_file(old, b"new")
    os.waitpid(child, 0)
    assert (old.read_bytes(), len(os.listdir(old.parent))) == (b"old", 3)
    write_files({old: b"new", old.with_name("other"): b""})  # whose own drafts must stay
    assert sorted(os.listdir(old.parent)) == ["link", "old", "other"]


def test_the_file_and_then_its_folder_are_synced(old, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append(os.fstat(file).st_ino))
    write_file(old, b"new")
    assert synced == [old.stat().st_ino, old.parent.stat().st_ino]


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(pipe.read_bytes)
        TABLE.to_csv(pipe)
    assert (read.result(), pipe.is_fifo()) == (b"a\r\n1\r\n", True)


def test_standard_output_keeps_its_order_even_in_a_file(old, python):
    code = "import fastiea as fi; print(0); fi.Table([{'a': 1}]).to_csv('/dev/stdout'); print(2)"
    with old.open("wb") as file:
        subprocess.run([sys.executable, "-c", code], stdout=file, check=True)
    assert old.read_text().split() == python(code).split() == ["0", "a", "1", "2"]


def test_excel_is_told_that_accents_are_utf_8(old):
    fi.Table([{"é": 1}]).to_csv(old)
    assert old.read_bytes() == b"\xef\xbb\xbf\xc3\xa9\r\n1\r\n"


@pytest.mark.parametrize(("call", "survivor"), [("fsync", b"old"), ("replace", b"new")])
def test_ctrl_c_leaves_a_set_of_files_all_old_or_all_new(tmp_path, call, survivor, monkeypatch):
    def interrupted(*arguments):
        usual(*arguments)
        signal.raise_signal(signal.SIGINT)

    paths, usual = [tmp_path / name for name in "abc"], getattr(os, call)
    write_files(dict.fromkeys(paths, b"old"))
    monkeypatch.setattr(os, call, interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_files(dict.fromkeys(paths, b"new"))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [survivor] * 3
