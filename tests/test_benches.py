from benches import table


def result(contender, median, target=None):
    info = {"section": "s", "contender": contender, "target": target, "calls": 10}
    return {"group": "work", "extra_info": info, "stats": {"median": median}}


def test_the_table_gives_ratios_and_marks_a_missed_target():
    run = {"benchmarks": [result("fastiea", 2e-5), result("a", 8e-5, 5), result("b", 1.0, 5)]}
    page = table.rewrite("x\n<!-- s -->\nold\n<!-- end -->\ny", table.tables(run))
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in page.splitlines()[4:6]]
    assert rows == [
        ["work", "2 µs", "a", "8 µs", "4x", "5x, missed"],
        ["", "", "b", "100 ms", "50,000x", "5x"],
    ]
    assert "old" not in page
