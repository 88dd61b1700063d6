"""No difference, answers from outside, and surveys."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import fastiea as fi
from tests.searching.test_rules import each_algorithm

SPACE = fi.Space({"gain": fi.Real(-12, 12), "tone": ["warm", "flat", "bright"]})
SETTING = {"gain": 3, "tone": "flat"}
CAMERAS = fi.Space(
    {"brand": ["canon", "sony", "5"], "zoom": [False, True], "price": fi.Integer(80, 280, step=50)}
)
SURVEY = """\
person,round,picked,brand,zoom,price
Zoë,1,1,canon,True,80
Zoë,1,0,sony,False,130
Zoë,2,0,5,False,280
Zoë,2,1,sony,True,180
Zoë,2,0,sony,True,180
007,10,0,canon,False,80
007,10,1,5,True,230
007,9,1,canon,False,80
007,9,1,sony,False,80
"""


def designs(*gains):
    return [[{"gain": gain, "tone": "warm"}] for gain in gains]


def read(text=SURVEY, **options):
    return fi.read_choices(CAMERAS, pd.read_csv(io.StringIO(text), **options))


def contents(searches):
    columns = "showing", "picked", "brand[0]", "zoom[0]", "price[0]"
    return {
        who: sorted(map(str, ([row[each] for each in columns] for row in search.log())))
        for who, search in searches.items()
    }


@each_algorithm
def test_no_difference_is_a_round_with_no_pick(algorithm, tmp_path):
    search, skipping = (fi.Search(SPACE, algorithm, seed=1) for _ in range(2))
    for each in (search, skipping):
        each.ask()
        each.tell([4, 2])
    before = skipping.ask()
    search.ask()
    search.tell(same=True)
    assert search.round == 3
    assert (search.ask() != before).any()
    assert {(row["status"], row["picked"]) for row in search.log()[10:20]} == {("same", False)}
    if not isinstance(algorithm, fi.PreferenceLearner):
        assert (search.ask() == skipping.skip()).all()
    search.save(tmp_path / "a.json")
    loaded = fi.Search.load(tmp_path / "a.json", algorithm=algorithm)
    for each in (search, loaded):
        each.tell([1])
    assert loaded.round == 4
    assert (loaded.ask() == search.ask()).all()
    loaded.undo()
    assert (loaded.undo() == before).all()
    assert loaded.round == 2


def test_equal_scores_never_make_the_learner_drop_the_setting():
    learner, options = fi.PreferenceLearner(size=2), {"initial": SETTING, "max_step": {"gain": 3}}
    setting = SPACE.encode([SETTING])
    rounds = fi.simulate(
        SPACE,
        learner,
        lambda shown, _: np.zeros(2),
        runs=20,
        rounds=6,
        seed=1,
        keep_populations=True,
        **options,
    ).populations
    assert (rounds[:, :, 0] == setting).all()
    for answer in ({"scores": [5, 5]}, {"same": True}):
        search = fi.Search(SPACE, learner, seed=1, **options)
        for shown in rounds[0]:
            assert (search.ask() == shown).all()
            search.tell(**answer)
        assert not any(row["picked"] for row in search.log())
        assert abs(SPACE.decode(search.best())[0]["gain"] - 3) <= 3


def test_an_older_save_keeps_the_pick_that_a_coin_made(tmp_path):
    search = fi.Search(SPACE, fi.PreferenceLearner(size=2), seed=1)
    search.ask()
    search.tell(scores=[0, 1])
    search.save(path := tmp_path / "a.json")
    data = json.loads(path.read_text()) | {"version": 2}
    del data["max_step"]
    for showing in data["showings"]:
        del showing["same"], showing["observed"]
    data["showings"][0]["scores"] = [1, 1]
    path.write_text(json.dumps(data))
    assert fi.Search.load(path).showings[0].picks == (1,)


@each_algorithm
def test_an_observed_answer_is_logged_saved_and_undone_but_is_no_round(algorithm, tmp_path):
    genes = {name: SPACE.gene(name) for name in SPACE.names}
    space = fi.Space(genes, forbid=[{"tone": "warm"}])
    search, untouched = (fi.Search(space, algorithm, seed=1) for _ in range(2))
    shown = search.ask()
    search.observe(designs(1, 1, 5), picks=[2])  # twins, which also break the rule
    search.observe(designs(*range(-12, 13)), scores=range(25))
    search.observe(designs(0, 1), same=True)
    assert search.round == 1
    assert (search.ask() == shown).all()
    assert [(row["status"], row["round"], row["picked"]) for row in search.log()[1:3]] == [
        ("observed", None, False),
        ("observed", None, True),
    ]
    gains = [row["points"] for row in search.taste() if row["gene"] == "gain"]
    assert gains[-1] > gains[0] + 50
    search.save(tmp_path / "a.json")
    loaded = fi.Search.load(tmp_path / "a.json", algorithm=algorithm)
    untouched.ask()
    for each in (search, loaded, untouched):
        each.tell([0])
    assert (loaded.ask() == search.ask()).all()
    assert (search.ask()[..., 1] != 0).all()
    assert (search.ask() == untouched.ask()).all() != isinstance(algorithm, fi.PreferenceLearner)
    for _ in range(4):
        search.undo()
    assert not search.can_undo
    search.tell([0])
    assert (search.ask() == untouched.ask()).all()


@pytest.mark.parametrize("size", [2, 6, 30])
def test_the_learner_starts_from_what_it_has_observed(size, random):
    user, scores = fi.users.IdealPoint(SPACE, SETTING), []
    for seed in range(10):
        search = fi.Search(SPACE, fi.PreferenceLearner(size=4), seed=seed)
        for _ in range(60 // size + 2):
            shown = random.integers(SPACE.alleles, size=(size, *SPACE.shape))
            search.observe(shown, picks=[user(shown).argmax()])
        scores.append([user(search.best()), user(search.ask()).mean()])
    assert (np.mean(scores, 0) > [85, 50]).all()


def test_observing_leaves_the_starting_design_and_max_step_in_force():
    learner = fi.PreferenceLearner(size=2)
    search = fi.Search(SPACE, learner, seed=1, initial=SETTING, max_step={"gain": 1})
    search.observe(designs(-12, 3), picks=[0])
    first, second = (each for (each,) in SPACE.decode(search.ask()))
    assert first == SETTING
    assert 2 <= second["gain"] <= 4


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda search: search.tell([0], same=True), "no picks"),
        (lambda search: search.tell(scores=[1] * 10, same=True), "no picks"),
        (lambda search: search.tell(same="yes"), "same"),
        (lambda search: search.observe(designs(1), picks=[0]), "two or more"),
        (lambda search: search.observe(designs(1, 2)), "just one of"),
        (lambda search: search.observe(designs(1, 2), picks=[0], same=True), "just one of"),
        (lambda search: search.observe(designs(1, 2), picks=[2]), "picks"),
        (lambda search: search.observe(designs(1, 2), scores=[1, np.nan]), "scores"),
        (lambda search: search.observe(designs(1, 99), picks=[0]), "not to 99"),
    ],
)
def test_a_bad_answer_changes_nothing(act, cause):
    search = fi.Search(SPACE, fi.PreferenceLearner(), seed=1)
    search.ask()
    before = search.log()
    with pytest.raises((ValueError, TypeError), match=cause):
        act(search)
    assert search.log() == before
    assert not search.can_undo


def test_a_survey_becomes_a_search_for_each_person(tmp_path):
    searches = read()
    assert list(searches) == ["007", "Zoë"]
    assert [each.picks for each in searches["Zoë"].showings] == [(0,), (1,)]
    assert [each.picks for each in searches["007"].showings] == [(), (1,)]  # round 9 is a tie
    assert CAMERAS.decode(searches["Zoë"].showings[1].designs[0]) == [
        {"brand": "5", "zoom": False, "price": 280}
    ]
    searches["Zoë"].save(tmp_path / "a.json")
    loaded = fi.Search.load(tmp_path / "a.json")
    assert loaded.taste() == searches["Zoë"].taste()
    assert loaded.round == 1
    assert (loaded.ask() == searches["Zoë"].ask()).all()
    loaded.tell([0])


def test_a_survey_reads_the_same_however_it_was_kept():
    expected, frame = contents(read()), pd.read_csv(io.StringIO(SURVEY))
    untidy = [
        SURVEY.replace("007,9,1,canon", ",,,,,\n007,9,1,canon") + ",,,,,\n\n",
        SURVEY.replace(",", " , "),
        SURVEY.replace("person,round,picked,brand", "Person,ROUND,Picked,Brand"),
        SURVEY.replace("True", "TRUE").replace("False", "FALSE"),
    ]
    for text in (SURVEY, *untidy):
        for options in ({}, {"dtype": str}, {"keep_default_na": False}, {"dtype": "category"}):
            assert contents(read(text, **options)) == expected
    for table in (
        frame.sample(frac=1, random_state=1),
        frame.to_dict("records"),
        frame.convert_dtypes(),
        frame.assign(picked=frame.picked > 0, comment="x"),
    ):
        assert contents(fi.read_choices(CAMERAS, table)) == expected


def test_a_log_reads_back_as_a_survey():
    genes = {"fill": ["flat", "gradient"], "angle": fi.Real(0, 360, cyclic=True)}
    conditional = fi.Space(genes, chromosomes=["a", "b"], only_if={"angle": {"fill": "gradient"}})
    for space in (conditional, fi.Space.from_items(np.arange(40.0).reshape(20, 2) // 8)):
        search = fi.Search(space, fi.SGA(), seed=1)
        for _ in range(3):
            search.ask()
            search.tell([3])
        frame = pd.read_csv(io.BytesIO(search.log().csv_bytes())).assign(person=1)
        (again,) = fi.read_choices(space, frame).values()
        for mine, theirs in zip(search.showings, again.showings, strict=True):
            assert (mine.designs == theirs.designs).all()
            assert mine.picks == theirs.picks


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Zoë,1,1", "Zoë,1,0", "row 0, column 'picked': round 1 of person 'Zoë' has no pick"),
        ("Zoë,2,1", "Zoë,2,2", "row 3, column 'picked': 2 is not true or false"),
        ("Zoë,2,1", "Zoë,2,yes", "row 3, column 'picked': 'yes' is not true or false"),
        ("Zoë,2,1", "Zoë,2,", "row 3, column 'picked': the cell is empty"),
        ("Zoë,2,1", ",2,1", "row 3, column 'person': the cell is empty"),
        ("Zoë,2,1", "Zoë,3,1", "row 2, column 'picked': .* has no pick"),
        ("sony,False,130", "nikon,False,130", "row 1, column 'brand': .* no label 'nikon'"),
        ("sony,False,130", "sony,False,131", "row 1, column 'price': .* never 131"),
        ("sony,False,130", "sony,False,cheap", "row 1, column 'price': .*'cheap'"),
        ("sony,False,130", "sony,False,", "row 1, column 'price': the cell is empty"),
        ("price", "cost", "no column 'price'"),
        ("picked", "chosen", "no column 'picked'"),
    ],
)
def test_a_bad_survey_is_refused_by_row_and_column(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        read(SURVEY.replace(old, new))


def test_a_label_is_found_whatever_type_the_file_gave_it():
    space = fi.Space({"a": ["007", "true", [1, "x"], None, "1.50"], "b": ["1", "1.0"]})
    rows = [
        {"person": 1, "round": 1, "picked": k == 0, "a": cell, "b": "1.0"}
        for k, cell in enumerate([7, True, '[1, "x"]', None, 1.5])
    ]
    (showing,) = fi.read_choices(space, rows)[1].showings
    assert showing.designs[:, 0].tolist() == [[k, 1] for k in range(5)]
    with pytest.raises(ValueError, match=r"row 0, column 'b': 1 could be any of \['1', '1.0'\]"):
        fi.read_choices(space, [row | {"b": 1} for row in rows])


def test_a_gene_is_never_read_from_the_column_of_tasks():
    rows = [{"person": 1, "round": 1, "picked": k} for k in range(2)]
    with pytest.raises(ValueError, match=r"no column 'round\[0\]'"):
        fi.read_choices(fi.Space({"round": 2}), rows)
