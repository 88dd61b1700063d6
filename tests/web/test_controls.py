"""Keys, focus and steering, in a real browser."""

from playwright.sync_api import expect

from tests.web.playing import (
    designs,
    download,
    drawn,
    hold_answers,
    in_round,
    keys,
    pictures,
    play,
    studied,
)


def test_the_page_asks_for_picks_in_order_and_the_log_keeps_it(page, script, tmp_path):
    script("serve()")
    expect(page.locator("#prompt")).to_contain_text("your favourite first")
    keys(page, "4", "2")
    expect(page.locator("#grid .mark")).to_have_text(["", "2nd", "", "1st"])
    keys(page, "Enter")
    in_round(page, "Round 2")
    assert [row["pick"] for row in studied(tmp_path).log()[:4]] == [None, 2, None, 1]


def test_picks_are_locked_while_the_next_round_loads(page, script, tmp_path):
    script("serve()")
    drawn(page)
    release = hold_answers(page)
    keys(page, "1", "Enter", "2")
    designs(page).nth(2).click(force=True)
    expect(page.locator("#status")).to_have_text("Working…")
    expect(page.locator("#grid .mark")).to_have_text(["1st", "", "", ""])
    release()
    in_round(page, "Round 2")
    assert studied(tmp_path).showings[0].picks == (0,)


def test_quick_undos_all_count(page, script):
    script("serve()")
    play(page, range(1, 5))
    in_round(page, "Round 5")
    release = hold_answers(page)
    page.click("#undo", click_count=3)
    release()
    in_round(page, "Round 2")
    assert page.locator("#history li").count() == 1


def test_focus_stays_in_the_grid_and_enter_always_sends(page, script, tmp_path):
    script("serve()")
    drawn(page)
    keys(page, "ArrowRight", "ArrowRight", "Enter", "Enter")  # nothing is picked yet
    focused = designs(page).nth(1)
    expect(focused).to_be_focused()
    expect(focused).to_have_attribute("aria-pressed", "false")
    expect(focused).to_have_css("outline-style", "dashed")
    expect(focused).to_have_css("box-shadow", "none")  # which marks a pick
    keys(page, "Space", "Enter")
    in_round(page, "Round 2")
    expect(focused).to_be_focused()

    keys(page, "3")
    download(page, page.locator("#grid a").first)
    expect(designs(page).first).to_be_focused()
    keys(page, "Enter")
    in_round(page, "Round 3")
    assert [each.picks for each in studied(tmp_path).showings[:2]] == [(1,), (2,)]
    page.click("#skip")
    expect(designs(page).first).to_be_focused()


def test_each_kind_of_steering_reaches_the_search(page, script, tmp_path):
    script("serve()")
    drawn(page)
    first = studied(tmp_path).ask()
    page.get_by_label("Dislike design 2").click()
    keys(page, "1", "Enter")
    in_round(page, "Round 2")
    assert studied(tmp_path).showings[0].dislikes == (1,)

    keys(page, "2")
    page.get_by_label("Bring back pick 1 of round 1").click()
    expect(page.locator("#grid .mark", has_text="Added")).to_have_count(1)
    expect(designs(page).nth(1)).to_have_attribute("aria-pressed", "true")  # steering keeps marks
    assert first[0].tolist() in studied(tmp_path).ask().tolist()

    page.get_by_label("Open design 1").click()
    page.get_by_label("shade", exact=True).fill("77")
    page.get_by_label("shape", exact=True).select_option("flat")
    expect(page.locator("#large")).to_have_text("[[77, 2]]")
    page.click("#add")
    edited = page.locator("#grid figure", has_text="[[77, 2]]")
    expect(edited.locator(".mark")).to_have_text("Added")

    edited.locator(".open").click()
    page.get_by_label("Lock shape").click()
    expect(page.locator("#locks")).to_contain_text("shape flat")
    assert (studied(tmp_path).ask()[..., 1] == 2).all()
    page.locator("#locks button").click()
    expect(page.locator("#locks")).to_be_empty()
    assert studied(tmp_path).locks == [{}]


def test_a_study_can_switch_steering_off(page, script):
    _, url = script("serve(dislikes=False, locks=False, edits=False, revisits=False)")
    play(page, [1])
    in_round(page, "Round 2")
    shown = pictures(page)
    keys(page, "x", "o")
    expect(page.locator("#genes output").first).not_to_be_empty()
    steering = ".dislike, .disliked, .revisit, #add, #genes :is(select, input, button)"
    expect(page.locator(steering).filter(visible=True)).to_have_count(0)
    version = page.request.get(f"{url}state").json()["version"]
    for request in (
        {"action": "tell", "dislikes": [0]},
        {"action": "lock", "gene": "shape", "allele": 0},
        {"action": "add", "design": [[0, 0]]},
        {"action": "revisit", "showing": 1, "place": 0},
    ):
        assert page.request.post(f"{url}act", data=request | {"version": version}).status == 400
    page.reload()
    drawn(page)
    assert pictures(page) == shown


def test_an_added_design_spares_the_marks_and_the_order(page, script):
    script("serve(shuffle=True)")
    play(page, [1])
    in_round(page, "Round 2")
    before = pictures(page)
    keys(page, "4", "3", "ArrowLeft", "x", "o")
    page.get_by_label("shade", exact=True).fill("249")
    page.click("#add")
    expect(page.locator("#grid .mark")).to_have_text(["Added", "Disliked", "2nd", "1st"])
    assert pictures(page)[1:] == before[1:]
    keys(page, "u")
    expect(page.locator("#grid .mark")).to_have_text(["", "Disliked", "2nd", "1st"])
    assert pictures(page) == before


def test_a_pick_that_was_later_disliked_is_not_the_result(page, script):
    script("""
        first = search.ask()
        search.tell([0, 1])
        search.tell(dislikes=np.flatnonzero((search.add(first[0]) == first[0]).all((1, 2))))
        serve(lambda design: "second" if (design == first[1]).all() else "other")
    """)
    drawn(page)
    keys(page, "f")
    expect(page.locator("#outcome .design")).to_have_text(["second"])
