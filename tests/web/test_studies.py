"""`fi.serve` as a user study runs it, in a real browser."""

import csv
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import fastiea as fi
from tests.web.playing import (
    designs,
    download,
    drawn,
    in_round,
    keys,
    lose_next_request,
    next_address,
    play,
    studied,
)


def test_the_manuals_study_runs_as_printed_and_only_once(page, launch, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "page.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"(?s)```python\n(.*?)```", manual)
    process, url = launch("-c", code)
    page.goto(url)
    play(page, range(1, 11), of=10)
    in_round(page, "One last choice")
    assert page.locator("#grid img").first.bounding_box()["height"] > 100
    keys(page, "1", "Enter")
    assert "'hue'" in process.communicate(timeout=120)[0]

    # The server has gone, and the result stays.
    in_round(page, "Your result")
    expect(page.locator("#undo")).to_be_hidden()
    expect(page.locator("#taste meter").first).to_be_visible()
    name, content = download(page, page.locator("#outcome a"))
    assert (name, b"Palette" in content) == ("participant-1.svg", True)
    page.locator("#outcome .open").click()
    expect(page.locator("#large img")).to_be_visible()
    with (tmp_path / "participant-1.csv").open() as file:
        assert len(list(csv.DictReader(file))) == 100

    before = (tmp_path / "participant-1.json").read_bytes()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileExistsError, match=r"finished.*Search\.load"):
        exec(code.replace("rounds=10,", "rounds=10, port=0,"), {})
    assert (tmp_path / "participant-1.json").read_bytes() == before


def test_a_blind_shuffled_study_with_a_double_click_in_its_last_round(page, script, tmp_path):
    process, url = script("""
        evil = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"><text>%d</text></svg>'
        done = serve(lambda design: evil % design[0, 0], title="<b>&", hide_algorithm=True,
            shuffle=True, rounds=2, favourite=True)
        print(done is search, len(done.log()), done.favourite[0, 0])
    """)
    expect(page.locator("#title")).to_have_text("<b>&")
    assert "SGA" not in page.request.get(f"{url}state").text()
    play(page, [1], of=2)
    in_round(page, "Round 2 of 2")
    keys(page, "1")
    page.locator("#go").dblclick(delay=200)
    in_round(page, "One last choice")
    expect(page.locator("#grid [aria-pressed=true]")).to_have_count(0)
    assert studied(tmp_path).favourite is None
    designs(page).first.click()
    page.click("#go")
    printed, log = process.communicate(timeout=120)[0], studied(tmp_path).log()
    (favourite,) = (row for row in log if row["favourite"])
    assert printed.split() == ["True", "8", str(favourite["design"][0][0])]
    assert [row["position"] for row in log if row["picked"]] == [0, 0]
    assert [row["position"] for row in log] != [row["place"] for row in log]


def test_a_restart_with_a_tuple_in_its_notes_resumes(page, script):
    for round_ in (1, 2):
        process, _ = script("search.notes['group'] = ('a', 1); serve()")
        play(page, [round_])
        in_round(page, f"Round {round_ + 1}")
        process.kill()
        process.wait()


def test_an_unseeded_study_that_was_steered_resumes_and_keeps_its_set_up(page, script, tmp_path):
    study = """
        search = fi.Search(space, fi.SGA(size=4))
        search.lock({"shape": "flat"})
        search.add({"shade": 7, "shape": "flat"})
        serve(rounds=2, locks=False, edits=False, revisits=False)
    """
    process, _ = script(study)
    in_round(page, "Round 1 of 2")
    expect(page.locator("#undo")).to_be_disabled()
    play(page, [1], of=2)
    in_round(page, "Round 2 of 2")
    expect(page.locator("#undo")).to_be_enabled()
    process.kill()
    process.wait()
    process, _ = script(study)
    play(page, [2], of=2)
    assert process.wait(60) == 0

    for shape, complaint in ("flat", "a finished search"), ("round", "another search"):
        search = fi.Search(studied(tmp_path).space, fi.SGA(size=4))
        search.lock({"shape": shape})
        with pytest.raises(FileExistsError, match=complaint):
            fi.serve(search, str, path=tmp_path / "study.json", rounds=2, port=0)


@pytest.mark.parametrize("repeats", [False, True])
def test_the_page_follows_its_searchs_repeats(page, script, tmp_path, repeats):
    process, _ = script(f"""
        search = fi.Search(space, fi.SGA(size=4, mu=0), seed=1, repeats={repeats})
        serve(rounds=2)
    """)
    play(page, (1, 2), of=2)
    process.wait(60)
    assert len(np.unique(studied(tmp_path).showings[1].designs, axis=0)) == (1 if repeats else 4)


def test_seconds_count_neither_drawing_nor_an_outage(page, script, tmp_path):
    page.clock.install()
    held = []
    page.route("**/picture/*", lambda route: held.append(route))
    script("serve()")
    expect(page.locator("#status")).to_have_text("Drawing 4…")
    page.clock.fast_forward(1_000_000)
    page.unroute("**/picture/*")  # which lets them through
    drawn(page)
    page.clock.fast_forward(50_000)
    page.reload()
    drawn(page)
    page.clock.fast_forward(50_000)
    lose_next_request(page)
    keys(page, "1", "Enter")
    expect(page.locator("#error")).to_contain_text("does not answer")
    page.clock.fast_forward(1_000_000)
    keys(page, "Enter")
    in_round(page, "Round 2")
    assert 100 <= studied(tmp_path).log()[0]["seconds"] < 160


def test_a_loop_hands_port_and_tab_on_until_ctrl_c(page, script, tmp_path):
    page.clock.install()
    process, url = script("""
        from fastiea.web.server import listening
        with listening(0) as free:
            port = free.getsockname()[1]
        for who in range(9):
            search = fi.Search(space, fi.SGA(size=4))
            serve(path=f"{who}.json", title=f"Person {who}", port=port, rounds=1)
    """)
    for who in range(4):
        expect(page.locator("#title")).to_have_text(f"Person {who}")
        expect(page.locator("#history li, #outcome figure")).to_have_count(0)
        play(page, [1], of=1)
        assert next_address(process) == url
        expect(page.locator("#next")).to_be_visible()
        expect(page.locator("#outcome .design").first).to_be_visible()
        if who == 0:
            page.clock.fast_forward(31_000)
            expect(page.locator("#result")).to_be_hidden()
        page.click("#next")
    process.send_signal(signal.SIGINT)
    assert "http" not in process.communicate(timeout=20)[0]
    assert process.returncode == -signal.SIGINT
    assert fi.Search.load(tmp_path / "1.json").log()[0]["seconds"] < 30


def test_serve_resumes_its_own_search_and_refuses_another(tmp_path, monkeypatch):
    def serve(search):
        return fi.serve(search, lambda design: "<svg/>", path=tmp_path / "s.json", port=0)

    def answered(seed):
        search = fi.Search(fi.Space([50]), fi.SGA(), seed=seed)
        search.ask()
        search.tell([1])
        return search

    monkeypatch.setattr("fastiea.web.server.Site.run", lambda *args, **kwargs: None)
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


def test_named_chromosomes_and_conditional_genes_can_be_edited(page, script, tmp_path):
    script("""
        genes = {"fill": ["flat", "gradient"], "angle": fi.Integer(1, 999, log=True)}
        only_if = {"angle": {"fill": "gradient"}}
        space = fi.Space(genes, chromosomes=["<b>left", "right"], only_if=only_if)
        search = fi.Search(space, fi.SGA(size=4), seed=1, initial=[{"fill": "flat"}] * 2)
        search.observe(search.ask()[[0, 1, 1, 2, 3]], picks=[4])
        serve()
    """)
    drawn(page)
    designs(page).first.focus()
    keys(page, "o")
    expect(page.locator("#part option")).to_have_text(["<b>left", "right"])
    expect(page.locator("#genes output").last).to_have_text("none")
    page.get_by_label("fill", exact=True).select_option("gradient")
    page.get_by_label("angle", exact=True).press("End")
    expect(page.locator("#genes output").last).to_have_text("999")
    page.locator("#add").click()
    expect(page.locator("#inspector")).to_be_hidden()
    added = studied(tmp_path).log()[-1]
    assert (added["angle[<b>left]"], added["angle[right]"]) == (999, None)


def test_a_catalogue_is_played_to_its_result(page, script):
    script("""
        space = fi.Space.from_items(np.arange(60).reshape(30, 2) % 17)
        search = fi.Search(space, fi.SGA(size=4), seed=1, initial={"item": 21})
        serve(lambda design: f"Font {space.item_numbers(design)}", rounds=2)
    """)
    play(page, [1, 2], of=2)
    expect(page.locator("#values")).to_contain_text("item")
    expect(page.locator("#values td").last).to_have_text("21")
