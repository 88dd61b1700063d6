"""What a person does on the page, and what they leave on disk."""

import re

from playwright.sync_api import expect

import fastiea as fi

PRELUDE = """
import time
import numpy as np
import fastiea as fi

space = fi.Space({"shade": list(range(250)), "shape": ["round", "square", "flat"]})
search = fi.Search(space, fi.SGA(size=4), seed=1, repeats=False)

def words(design):
    return str(design.tolist())

def serve(render=words, **options):
    return fi.serve(search, render, **{"path": "study.json", "port": 0} | options)
"""


def next_address(process):
    return next(match[0] for line in process.stdout if (match := re.search(r"http://\S+", line)))


def drawn(page):
    expect(page.locator("#round")).not_to_be_empty()
    expect(page.locator("#status")).to_be_empty()


def in_round(page, text):
    expect(page.locator("#round")).to_have_text(text)
    drawn(page)


def designs(page):
    return page.locator("#grid .design")


def pictures(page):
    return designs(page).evaluate_all("frames => frames.map(frame => frame.dataset.picture)")


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def play(page, rounds, of=""):
    """Pick the first design in each of these rounds."""
    for round_ in rounds:
        in_round(page, f"Round {round_}{of and f' of {of}'}")
        keys(page, "1", "Enter")


def hold_answers(page):
    """Keep actions from the server until the function returned is called.

    This is done inside the page: Chromium may miss a route that is added just before a request.
    """
    page.evaluate("""() => {
        const send = fetch, gate = new Promise((open) => (window.release = open));
        window.fetch = (path, options) => gate.then(() => send(path, options));
    }""")
    return lambda: page.evaluate("release()")


def lose_next_request(page):
    page.evaluate("""() => {
        const send = fetch;
        window.fetch = () => ((window.fetch = send), Promise.reject(new TypeError()));
    }""")


def download(page, link):
    with page.expect_download() as started:
        link.click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def saved(tmp_path, number=1):
    return fi.Search.load(tmp_path / "fastiea-searches" / f"search-{number}.json")


def studied(tmp_path):
    return fi.Search.load(tmp_path / "study.json")
