from benches import table


def run(**medians):
    info = {"section": "s", "target": 5, "calls": 10, "on_page": True}
    results = [
        {"group": "work", "extra_info": info | {"contender": name}, "stats": {"median": median}}
        for name, median in medians.items()
    ]
    return {"benchmarks": results}


def cells(text):
    return [
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if "|" in line
    ][2:]


def test_the_page_gives_ratios_the_way_round_that_reads():
    blocks = table.tables(run(fastiea=2e-5, a=8e-5, b=1e-5), run(fastiea=1, a=3), for_page=True)
    page = table.rewrite("x\n<!-- s -->\nold\n<!-- end -->\ny", blocks)
    assert cells(page) == [
        ["work", "2 µs", "a", "4x faster", "3x faster"],
        ["", "", "b", "2x the time", ""],
    ]
    assert "old" not in page


def test_the_printed_table_marks_a_missed_target():
    rows = cells(table.tables(run(fastiea=2e-5, a=8e-5, b=1.0))["s"])
    assert [row[-2:] for row in rows] == [
        ["4x faster", "5x faster, missed"],
        ["50,000x faster", "5x faster"],
    ]
