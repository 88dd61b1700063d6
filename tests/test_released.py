"""Files that version 0.1.0 wrote, with the log of each search as it gave it."""

import json
import pickle

import numpy as np
import pytest

import fastiea as fi
from tests.outside import RELEASED, PlainSGA


@pytest.mark.parametrize("log", sorted(RELEASED.glob("*.csv")), ids=lambda path: path.stem)
def test_a_save_opens_whole_and_plays_on(log, tmp_path):
    saved, search = (
        json.loads(log.with_suffix(".json").read_bytes()),
        fi.Search.load(log.with_suffix(".json")),
    )
    search.save(tmp_path / "again.json")
    for each in (search, fi.Search.load(tmp_path / "again.json")):
        assert each.log().csv_bytes().decode("utf-8-sig") == log.read_bytes().decode()
        assert each.notes == saved["notes"]
        assert each.algorithm.parameters().items() >= saved["algorithm"]["parameters"].items()
        assert each.ask().tolist() == saved["showings"][-1]["designs"]
        each.tell([1])
        each.ask()
        each.skip()
        assert each.round == saved["showings"][-1]["round"] + 1


def test_a_save_that_picked_every_design_opens_with_its_algorithm_given(tmp_path):
    assert fi.Search.load(RELEASED / "pairs.json", algorithm=fi.SGA(size=2)).algorithm.picks == 2
    saved = json.loads((RELEASED / "pairs.json").read_bytes())
    saved["algorithm"] |= {"name": "PlainSGA", "built_in": False}
    saved["algorithm"]["parameters"]["mu"] = 0.5
    (tmp_path / "own").write_text(json.dumps(saved))
    search = fi.Search.load(tmp_path / "own", algorithm=PlainSGA(size=2, mu=0.5))
    with pytest.raises(ValueError, match="would pick all 2"):
        search.tell(scores=[1, 2])
    search.tell([1, 0])


def test_pickles_open():
    rng, array = (
        pickle.loads((RELEASED / f"{name}.pickle").read_bytes()) for name in ("rng", "array")
    )
    assert rng.random() == 0.09925582924152898
    assert (array.shape, array.alpha) == ((4, 10), 0.5)
    assert np.isclose(array.to_dense().max(), 0.05389221556886227, 1e-13, 0)
