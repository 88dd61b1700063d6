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
@pytest.mark.parametrize("may_chown", [True, False])
def test_a_file_keeps_its_owner_group_and_mode(old, may_chown, monkeypatch):
    def refuse(*_):
        raise PermissionError

    os.chown(old, 1234, 5678)
    old.chmod(0o660)
    if not may_chown:
        monkeypatch.setattr(os, "chown", refuse)
    write_file(old, b"newer")
    assert (old.stat().st_uid, old.stat().st_gid, old.stat().st_mode & 0o777) == (1234, 5678, 0o660)
    assert (old.read_bytes(), os.listdir(old.parent)) == (b"newer", ["old"])


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("data", [b"n", b"longer"])
def test_links_stay_links(old, link, data):
    link(old, old.with_name("link"))
    write_file(old.with_name("link"), data)
    assert old.read_bytes() == data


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
