import os
import shutil
import signal
import subprocess
import sys
import textwrap

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.playing import PRELUDE, drawn, next_address

expect.set_options(timeout=60_000)  # a new algorithm may have to compile


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A tab that fails the test on any script error, dialog, or request to another server."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}), []
    tab = context.new_page()
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda dialog: faults.append(dialog))
    tab.on(
        "request",
        lambda sent: (
            sent.url.startswith(("http://127.0.0.1:", "data:", "blob:")) or faults.append(sent)
        ),
    )
    yield tab
    context.close()
    assert faults == []


@pytest.fixture
def launch(tmp_path):
    """Start Python with these arguments in `tmp_path`; return the process and its page's URL."""
    processes = []

    def start(*arguments):
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        processes.append(process)
        return process, next_address(process)

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def finder(page, launch):
    """Start `fastiea serve` with these options, and open its page."""

    def start(*options, port=0):
        started = launch("-m", "fastiea", "serve", "--no-browser", "--port", str(port), *options)
        page.goto(started[1])
        drawn(page)
        return started

    return start


@pytest.fixture
def script(page, launch):
    """Run code in which `serve(render, **options)` plays `search`, and open its page."""

    def start(code):
        started = launch("-c", PRELUDE + textwrap.dedent(code))
        page.goto(started[1])
        return started

    return start
