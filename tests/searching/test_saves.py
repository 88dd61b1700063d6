import dataclasses
import json
import os

import numpy as np
import pytest

import fastiea as fi
from fastiea.algorithms import BUILT_IN
from tests.outside import RELEASED, future, played


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "", "truncated"),
        (lambda text: "[]", "not a saved fastiea search"),
        (lambda text: text.replace('"version": 3', '"version": 4'), "newer fastiea"),
        (lambda text: text.replace('"key"', '"k"'), "'key' is missing"),
        (lambda text: text.replace('"mu": null,', ""), "'mu' is missing"),
        (lambda text: text.replace('"designs": [[[', '"designs": [[[99'), "showing 1, allele out"),
        (lambda text: text.replace('"round": 2', '"round": 7'), "should be of round 2"),
    ],
)
def test_a_damaged_save_is_refused_with_its_cause(damage, message, tmp_path):
    path = tmp_path / "s.json"
    played(fi.CAPM()).save(path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=message):
        fi.Search.load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_save_survives_an_editor(encoding, tmp_path):
    search, path = played(fi.PBIL()), tmp_path / "s.json"
    search.save(path)
    text = json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True, ensure_ascii=False)
    path.write_text(text, encoding, newline="\r\n")
    assert future(fi.Search.load(path)) == future(search)


def test_a_failed_write_keeps_the_old_save(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "s.json"
    played(fi.SGA(), 1).save(path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*s\.json"):
        played(fi.SGA(), 2).save(path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["s.json"])


def test_format_version_1_still_opens_whole():
    search = fi.Search.load(RELEASED / "undone-and-skipped.json")
    rows = search.log()
    assert search.algorithm == fi.CAPM(size=3, mu=0.2, alpha=1, uniform=0.5)
    assert [row["status"] for row in rows[::3]] == ["told", "skipped", "undone", "told", "pending"]
    assert (rows[0]["color[0]"], rows[2]["favourite"], search.notes) == (
        "é",
        True,
        {"participant": 7},
    )
    assert search.ask().tolist() == [row["design"] for row in rows[-3:]]
    search.tell(picks=[0])


@pytest.mark.parametrize("name", ["sga", "fpga", "pbil", "capm"])
def test_retuning_a_default_rate_changes_no_saved_search(name, tmp_path, monkeypatch):
    released = fi.Search.load(RELEASED / f"{name}.json")
    kind, rate = type(released.algorithm), released.algorithm.rate(released.space)
    search = played(kind())
    search.save(tmp_path / "s")
    expected = future(search)
    monkeypatch.setattr(kind, "_DEFAULT_MU", (0.6, 0))
    for given in (None, kind()):
        fi.Search.load(tmp_path / "s", algorithm=given).save(tmp_path / "t")
        assert future(fi.Search.load(tmp_path / "t")) == expected
    assert fi.Search.load(RELEASED / f"{name}.json").algorithm.rate(released.space) == rate


def test_a_new_parameter_takes_its_default_in_old_saves(monkeypatch):
    grown = dataclasses.make_dataclass(
        "SGA", [("novelty", float, 0.0)], bases=(fi.SGA,), frozen=True, kw_only=True
    )
    monkeypatch.setitem(BUILT_IN, "SGA", grown)
    for given in (None, grown(size=2)):
        assert fi.Search.load(RELEASED / "pairs.json", algorithm=given).algorithm.novelty == 0


def test_a_small_save_with_a_huge_population_loads(tmp_path):
    """Choosing the nearest one at a time would take 5,000 passes over ten million distances."""
    search = fi.Search(fi.Space([2**20]), fi.FPGA(size=5000, population=10 * 2**20, mu=1), seed=1)
    pick = search.ask()[7]
    search.tell([7])
    search.save(tmp_path / "s")
    distances = abs(fi.Search.load(tmp_path / "s").ask() - pick).ravel()
    assert (np.diff(distances) >= 0).all()
    assert distances[-1] < 600
