"""What `render` may return, and how a browser shows it."""

import io
import shutil
import subprocess
import wave
from urllib.parse import urlsplit

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import expect

from fastiea.web.media import media_of
from tests.web.playing import PRELUDE, designs, download, drawn, in_round, keys, play


@pytest.fixture(params=["Agg", "TkAgg"])
def backend(request, monkeypatch):
    """Matplotlib's backend for scripts. Tk, as on a desktop, gets a virtual screen."""
    monkeypatch.setenv("MPLBACKEND", request.param)
    if request.param == "Agg":
        yield
        return
    pytest.importorskip("tkinter")
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as screen:
        monkeypatch.setenv("DISPLAY", f":{screen.stdout.readline().strip()}")
        yield
        screen.terminate()


def test_pyplot_runs_on_the_callers_thread_once_a_design_and_is_closed(backend, page, script):
    process, _ = script("""
        import threading
        import matplotlib.pyplot as plt
        threads, seen = set(), []

        def render(design):
            threads.add(threading.current_thread())
            seen.append(design.tobytes())
            plt.plot(design[0])
            return plt.gcf()

        serve(render, rounds=2)
        print(threads == {threading.main_thread()}, plt.get_fignums(), len(seen) - len(set(seen)))
    """)
    drawn(page)
    page.reload()
    play(page, (1, 2), of=2)
    assert process.communicate(timeout=60)[0].split() == ["True", "[]", "0"]


def test_a_failing_render_spoils_only_its_card(page, script):
    script("""
        def render(design):
            if (design == search.ask()[1]).all():
                raise OSError("no <b>font</b>")
            return words(design)

        serve(render)
    """)
    for round_ in (1, 2):
        in_round(page, f"Round {round_}")
        expect(page.locator("#grid .alarm")).to_have_count(1)
        expect(designs(page).nth(1)).to_contain_text("OSError: no <b>font</b>")
        keys(page, "1", "Enter")
    in_round(page, "Round 3")


def test_a_click_moves_no_more_data_in_a_long_search(page, script):
    def bytes_moved(rounds):
        script(f"""
            search = fi.Search(fi.Space([1000] * 4), fi.SGA(size=4), seed=1, repeats=False)
            for _ in range({rounds} - 1):
                search.ask()
                search.tell([0])
            noise = np.random.default_rng(1).random((64, 64))
            serve(lambda design: noise, path="{rounds}.json")
        """)
        drawn(page)
        page.wait_for_load_state("networkidle")
        page.evaluate("performance.clearResourceTimings()")
        keys(page, "1", "Enter")
        in_round(page, f"Round {rounds + 1}")
        requests = page.evaluate("performance.getEntriesByType('resource').map(e => e.toJSON())")
        return sum(each["encodedBodySize"] for each in requests)

    assert 10_000 < bytes_moved(300) < 1.3 * bytes_moved(3)


def test_sound_plays_and_text_stays_text(page, script):
    script("""
        def render(design):
            if (design == search.ask()[0]).all():
                return "<img src=x onerror=alert(1)>"
            return np.sin(np.arange(4000) / 3), 8000

        serve(render)
    """)
    drawn(page)
    expect(designs(page).first).to_have_text("<img src=x onerror=alert(1)>")
    sound = page.locator("#grid audio").first
    expect(sound).to_have_js_property("duration", 0.5)
    assert download(page, page.locator("#grid a").nth(1))[0].endswith(".wav")
    sound.click(position={"x": 22, "y": 27})
    expect(designs(page).nth(1)).to_be_focused()
    keys(page, "2", "Enter")
    in_round(page, "Round 2")


def test_drawing_goes_on_after_a_restart(page, script, launch):
    process, url = script("serve(lambda design: time.sleep(600))")
    expect(page.locator("#status")).to_have_text("Drawing 4…")
    process.kill()
    process.wait()
    launch("-c", f"{PRELUDE}serve(port={urlsplit(url).port})")
    expect(designs(page)).to_contain_text(["[["] * 4)


def test_a_tall_picture_among_strips_is_seen_whole(page, script):
    page.set_viewport_size({"width": 390, "height": 700})
    script("serve(lambda d: np.ones((600, 100) if (d == search.ask()[1]).all() else (60, 600)))")
    drawn(page)
    assert 300 < page.locator("#grid img").nth(1).bounding_box()["height"] < 560


def test_pictures_fill_the_window_keep_their_pixels_and_can_be_enlarged(page, script):
    page.emulate_media(color_scheme="dark")
    script("serve(lambda design: np.eye(8)[..., None] * [1, 0, 0, 1])")
    drawn(page)
    box = page.locator("#grid img").last.bounding_box()
    assert box["height"] > 280
    assert box["y"] + box["height"] < page.locator("#dock").bounding_box()["y"]
    shot = np.array(Image.open(io.BytesIO(page.locator("#grid img").last.screenshot())))
    assert np.unique(shot[2:-2, 2:-2, :3].reshape(-1, 3), axis=0).tolist() == [
        [255, 0, 0],
        [255, 255, 255],
    ]
    keys(page, "o")
    expect(page.locator("#large img")).to_be_visible()
    assert page.locator("#large img").bounding_box()["height"] > 2 * 280


def test_every_kind_of_picture():
    pixels = np.array([[0, 255], [255, 0]], np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "tiff")
    arrays = pixels, pixels / 255, pixels > 0, pixels.astype(int)
    for picture in (*arrays, Image.fromarray(pixels), file.getvalue()):
        mimetype, content = media_of(picture)
        assert mimetype == "image/png"
        assert np.array_equal(Image.open(io.BytesIO(content)), pixels)
    for svg in ("\n<svg/>", b"<svg/>"):
        assert b"xmlns=" in media_of(svg).content
    assert media_of(Figure()).mimetype == "image/svg+xml"
    with pytest.raises(TypeError, match="render must return"):
        media_of(None)
    with pytest.raises(ValueError, match="well-formed"):
        media_of("<svg ")


@pytest.mark.parametrize(
    ("samples", "expected"),
    [([0.0, 1.0, -1.0], [0, 32767, -32767]), ([4.0, -1.0], [32767, -8192]), ([[1, -2]], [1, -2])],
)
def test_samples_become_a_wav_file(samples, expected):
    made = media_of((np.array(samples), 8000))
    with wave.open(io.BytesIO(made.content)) as sound:
        assert (sound.getframerate(), sound.getnframes()) == (8000, len(samples))
        assert np.frombuffer(sound.readframes(9), "<i2").tolist() == expected
    assert media_of(made.content) == made
