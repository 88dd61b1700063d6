"""Files that released versions wrote, with the log of each search as it gave it."""

import csv
import io
import json
import pickle

import numpy as np
import pytest

import fastiea as fi
from tests.outside import RELEASED, PlainSGA


def cells(space, log):
    """Each row of a log, with the allele in place of a continuous gene's value."""
    fine = {name for name, count in zip(space.names, space.alleles, strict=True) if count == 2**20}
    for row in csv.DictReader(io.StringIO(log.decode("utf-8-sig"), newline="")):
        for column, cell in row.items():
            name = column.partition("[")[0]
            yield column, space.locate({name: float(cell)}) if name in fine else cell


@pytest.mark.parametrize(
    "log", sorted(RELEASED.rglob("*.csv")), ids=lambda path: str(path.relative_to(RELEASED))
)
def test_a_save_opens_whole_and_plays_on(log, tmp_path):
    saved, search = (
        json.loads(log.with_suffix(".json").read_bytes()),
        fi.Search.load(log.with_suffix(".json")),
    )
    search.save(tmp_path / "again.json")
    for each in (search, fi.Search.load(tmp_path / "again.json")):
        assert [*cells(each.space, each.log().csv_bytes())] == [
            *cells(each.space, log.read_bytes())
        ]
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


@pytest.mark.parametrize("path", sorted(RELEASED.rglob("search-1.json")), ids=["version 1", "2"])
def test_a_search_from_the_page_opens_whole(path):
    saved, search = json.loads(path.read_bytes()), fi.Search.load(path)
    assert [each.designs.tolist() for each in search.showings] == [
        each["designs"] for each in saved["showings"] if each["shown_at"]
    ]
    assert search.notes == saved["notes"]
