"""The page in a real browser, against a real server process."""

import signal
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import fastiea as fi
from fastiea.web import lettering

SERVE = ("-m", "fastiea", "serve", "--no-browser", "--port")


def pictures(page):
    return page.locator("#grid img").evaluate_all("images => images.map(image => image.src)")


def in_round(page, text):
    expect(page.locator("#round")).to_have_text(text)


def saved(tmp_path, number=1):
    return fi.Search.load(tmp_path / "fastiea-searches" / f"search-{number}.json")


def test_a_search_by_mouse_and_keyboard_survives_kill_9(page, launch, tmp_path):
    process, url = launch(*SERVE, "0")
    page.goto(url)
    in_round(page, "Round 1")
    first = pictures(page)
    for position in (0, 2, 7):  # the third pick replaces the first
        page.locator("#grid button").nth(position).click()
    page.locator("#go").dblclick()
    in_round(page, "Round 2")
    assert [row["place"] for row in saved(tmp_path).log() if row["picked"]] == [2, 7]
    expect(page.locator("#history img")).to_have_count(2)

    page.keyboard.press("u")
    in_round(page, "Round 1")
    assert pictures(page) == first
    page.locator("#skip").dblclick(delay=150)
    expect(page.locator("#undo")).to_be_enabled()
    assert pictures(page) != first
    for key in ("0", "ArrowRight", "ArrowRight", "Space", "Enter"):
        page.keyboard.press(key)
    in_round(page, "Round 2")
    log, second = saved(tmp_path).log(), pictures(page)
    assert [row["status"] for row in log[::10]] == [
        "undone",
        "undone",
        "skipped",
        "told",
        "pending",
    ]
    assert [row["pick"] for row in log[30:40]] == [None, 2, *[None] * 7, 1]

    process.kill()
    process.wait()
    page.keyboard.press("1")
    page.keyboard.press("Enter")
    expect(page.locator("#error")).to_contain_text("does not answer")
    process, _ = launch(*SERVE, str(urlsplit(url).port))
    assert pictures(page) == second
    page.keyboard.press("Enter")
    in_round(page, "Round 3")
    process.send_signal(signal.SIGINT)
    assert process.wait(5) == 0


def test_a_stale_tab_advances_nothing(page, launch, tmp_path):
    _, url = launch(*SERVE, "0", "--algorithm", "SGA")
    tabs = page, page.context.new_page()
    for tab in tabs:
        tab.goto(url)
        tab.locator("#grid button").first.click()
    for tab in tabs:
        tab.locator("#go").click()
        in_round(tab, "Round 2")
    expect(tabs[1].locator("#error")).to_contain_text("moved on")
    assert saved(tmp_path).round == 2


def test_any_word_stays_text_and_a_new_search_keeps_the_old(page, launch, tmp_path):
    _, url = launch(*SERVE, "0", "--algorithm", "SGA")
    page.set_viewport_size({"width": 340, "height": 640})
    page.goto(url)
    in_round(page, "Round 1")
    old, word = saved(tmp_path).log(), '<script>"&e\u0301👩‍🔬語'
    page.fill("#word", word)
    page.select_option("#algorithm", "CAPM")
    page.keyboard.press("Tab")
    page.get_by_text("New search").click()
    expect(page.locator("#method")).to_have_text("CAPM")
    expect(page.locator("#word")).to_have_value(word)
    with page.expect_download() as download:
        page.locator("#grid a").first.click()
    texts = ElementTree.parse(download.value.path()).findall("{*}text")
    assert [text.text for text in texts] == [*'<script>"&', "e\u0301", "👩‍🔬", "語"]
    assert texts[0].get("color") == saved(tmp_path, 2).log()[0]["color[0]"]
    assert download.value.suggested_filename.endswith(".svg")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert saved(tmp_path).log() == old


def test_the_ten_fonts_look_different(page):
    style, shots = {"color": "black", "background": "white", "size": 72}, set()
    for font in fi.trademark.GENES["font"]:
        page.set_content(lettering.svg(["a"], [style | {"font": font}]))
        shots.add(page.locator("svg").screenshot())
    assert len(shots) == 10


STUDY = """
import fastiea as fi
space = fi.Space({"shade": list(range(0, 250, 10))})
search = fi.Search(space, fi.CAPM(size=6), seed=1)
evil = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"><text>%d</text></svg>'
done = fi.serve(search, lambda design: evil % design[0, 0], path="study.json", title="<b>&", port=0,
    open_browser=False, hide_algorithm=True, shuffle=True, rounds=2, favourite=True)
print(done is search, len(done.log()), done.favourite[0, 0])
"""


def test_a_user_study_from_python(page, launch, tmp_path):
    process, url = launch("-c", STUDY)
    page.goto(url)
    expect(page.locator("#title")).to_have_text("<b>&")
    assert "CAPM" not in page.request.get(f"{url}state").text()
    for heading in ("Round 1 of 2", "Round 2 of 2", "One last choice"):
        in_round(page, heading)
        page.locator("#grid button").first.click()
        page.locator("#go").click()
    in_round(page, "Thank you")
    printed, log = process.communicate(timeout=20)[0], fi.Search.load(tmp_path / "study.json").log()
    (favourite,) = (row for row in log if row["favourite"])
    assert printed.split() == ["True", "12", str(favourite["design"][0][0])]
    assert [row["position"] for row in log if row["picked"]] == [0, 0]
    assert [row["position"] for row in log] != [row["place"] for row in log]
    assert favourite["picked"]


@pytest.mark.parametrize(
    ("word", "order"), [("ab", "ab"), ("אב", "בא"), ("אב 12", "12 בא"), ("Go אב", "Go בא")]
)
def test_right_to_left_words_run_leftward(word, order):
    style = {"color": "red", "background": "white", "size": 72, "font": "sans"}
    root = ElementTree.fromstring(lettering.svg(list(word), [style] * len(word)))
    assert "".join(text.text for text in root.findall("{*}text")) == order
