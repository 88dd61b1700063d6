"""The Trademark Finder in a real browser, against a real server process."""

import shutil
import signal
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import fastiea as fi
from fastiea.web import lettering
from tests.web.playing import designs, download, in_round, keys, pictures, play, saved

SGA = ("--algorithm", "SGA")


def test_a_search_by_mouse_and_keyboard_survives_kill_9(page, finder, launch, tmp_path):
    process, url = finder()
    first = pictures(page)
    for position in (2, 0, 7):  # the third pick replaces the second
        designs(page).nth(position).click()
    page.locator("#go").dblclick()
    in_round(page, "Round 2")
    assert [row["place"] for row in saved(tmp_path).log() if row["picked"]] == [2, 7]
    expect(page.locator("#history img")).to_have_count(2)

    keys(page, "u")
    in_round(page, "Round 1")
    assert pictures(page) == first
    page.locator("#skip").dblclick(delay=150)
    expect(page.locator("#undo")).to_be_enabled()
    assert pictures(page) != first
    keys(page, "0", "2", "Enter")
    in_round(page, "Round 2")
    log, second = saved(tmp_path).log(), pictures(page)
    statuses = ["undone", "undone", "skipped", "told", "pending"]
    assert [row["status"] for row in log[::10]] == statuses
    assert [row["pick"] for row in log[30:40]] == [None, 2, *[None] * 7, 1]

    process.kill()
    process.wait()
    keys(page, "1", "Enter")
    expect(page.locator("#error")).to_contain_text("does not answer")
    process, again = launch("-m", "fastiea", "serve", "--port", str(urlsplit(url).port))
    assert (again, pictures(page)) == (url, second)
    keys(page, "Enter")
    in_round(page, "Round 3")
    process.send_signal(signal.SIGINT)
    assert process.wait(5) == 0


def test_the_result_is_large_and_named_with_its_values_and_the_taste(page, finder, tmp_path):
    finder("--word", "Kestrel")
    play(page, range(1, 5))
    in_round(page, "Round 5")
    keys(page, "1", "f")
    in_round(page, "Your result")
    expect(page.locator("#taste meter").first).to_be_visible()
    assert page.locator("#outcome img").first.bounding_box()["height"] > 300
    search = saved(tmp_path)
    best = search.space.decode(search.best())
    expect(page.locator("#values td")).to_have_text(
        [str(v) for each in best for v in each.values()]
    )
    drawing = lettering.svg(list("Kestrel"), best).encode()
    assert download(page, page.locator("#outcome a").first) == ("Kestrel.svg", drawing)

    page.click("#undo")  # takes back the pick that Finish took, too
    in_round(page, "Round 5")


def test_any_search_can_be_reopened_from_the_list_or_by_its_word(page, finder):
    process, _ = finder(*SGA)
    page.fill("#word", "Kestrel")
    with page.expect_response("**/act"):
        keys(page, "Enter")
    expect(designs(page).first).to_be_focused()
    play(page, (1, 2))
    in_round(page, "Round 3")
    left = pictures(page)
    page.press("#word", "Enter")
    in_round(page, "Round 1")
    page.click("#list")
    listed = ["Kestrel: 0 rounds, SGA", "Kestrel: 2 rounds, SGA", "Brand: 0 rounds, SGA"]
    expect(page.locator("#searches button")).to_have_text(listed)
    page.get_by_text(listed[1]).click()
    in_round(page, "Round 3")
    assert pictures(page) == left

    process.kill()
    process.wait()
    finder("--word", "Kestrel")
    in_round(page, "Round 3")


def test_two_servers_on_one_folder_keep_two_files(page, finder, tmp_path):
    urls = [finder(*SGA)[1] for _ in range(2)]
    for key, url in zip("12", urls, strict=True):
        page.goto(url)
        in_round(page, "Round 1")
        keys(page, key, "Enter")
        in_round(page, "Round 2")
    assert [saved(tmp_path, k).showings[0].picks for k in (1, 2)] == [(0,), (1,)]


def test_a_stale_tab_advances_nothing(page, finder, tmp_path):
    _, url = finder(*SGA)
    tabs = page, page.context.new_page()
    for tab in tabs:
        tab.goto(url)
        designs(tab).first.click()
    for tab in tabs:
        tab.click("#go")
        in_round(tab, "Round 2")
    expect(tabs[1].locator("#error")).to_contain_text("moved on")
    assert saved(tmp_path).round == 2


def test_any_word_stays_text_and_a_new_search_keeps_the_old(page, finder, tmp_path):
    finder(*SGA)
    old, word = saved(tmp_path).log(), '<script>"&e\u0301👩‍🔬語'
    page.fill("#word", word)
    page.select_option("#algorithm", "CAPM")
    page.click("#start")
    expect(page.locator("#method")).to_have_text("CAPM")
    expect(page.locator("#word")).to_have_value(word)
    name, content = download(page, page.locator("#grid a").first)
    texts = ElementTree.fromstring(content).findall("{*}text")
    assert [text.text for text in texts] == [*'<script>"&', "e\u0301", "👩‍🔬", "語"]
    assert texts[0].get("color") == saved(tmp_path, 2).log()[0]["color[0]"]
    assert name.endswith(".svg")
    assert saved(tmp_path).log() == old


def test_a_long_word_can_be_read_and_none_of_its_letters_is_hidden(page, finder, tmp_path):
    finder("--word", "x" * 24, *SGA)
    assert page.locator("#grid img").first.bounding_box()["height"] > 50
    search = saved(tmp_path)
    hidden = {(each["color"], each["background"]) for each in lettering.unreadable_styles()}
    assert {("white", "white"), ("black", "black")} <= hidden
    assert ("black", "white") not in hidden
    assert search.space.to_json()["forbid"] == lettering.unreadable_styles()
    assert not search.repeats
    assert "forbid" not in fi.trademark.space(5).to_json()


def test_a_released_search_resumes_in_its_own_space(page, finder, tmp_path):
    released = Path(__file__).parents[1] / "released" / "fastiea-searches"
    shutil.copytree(released, tmp_path / released.name)
    before = saved(tmp_path)
    finder("--word", before.notes["word"])
    play(page, [before.round])
    in_round(page, f"Round {before.round + 1}")
    assert saved(tmp_path).space == before.space


def test_on_a_phone_the_form_folds_and_a_cue_leads_to_the_last_designs(page, finder):
    page.set_viewport_size({"width": 340, "height": 640})
    finder(*SGA)
    assert page.locator("header").bounding_box()["height"] < 70
    assert page.locator("#dock").bounding_box()["height"] < 70
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    expect(page.locator("#more")).to_contain_text("more")
    for _ in range(10):  # focus never hides behind the buttons
        keys(page, "ArrowDown")
        box = page.locator(":focus").bounding_box()
        assert box["y"] + box["height"] <= page.locator("#dock").bounding_box()["y"]
    expect(page.locator("#more")).to_be_hidden()
    page.click("#menu")
    expect(page.locator("#word")).to_be_visible()


def test_the_ten_fonts_look_different(page):
    style, shots = {"color": "black", "background": "white", "size": 72}, set()
    for font in fi.trademark.GENES["font"]:
        page.set_content(lettering.svg(["a"], [style | {"font": font}]))
        shots.add(page.locator("svg").screenshot())
    assert len(shots) == 10


@pytest.mark.parametrize(
    ("word", "order"), [("ab", "ab"), ("אב", "בא"), ("אב 12", "12 בא"), ("Go אב", "Go בא")]
)
def test_right_to_left_words_run_leftward(word, order):
    style = {"color": "red", "background": "white", "size": 72, "font": "sans"}
    root = ElementTree.fromstring(lettering.svg(list(word), [style] * len(word)))
    assert "".join(text.text for text in root.findall("{*}text")) == order
