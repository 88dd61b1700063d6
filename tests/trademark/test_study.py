import numpy as np
import pandas as pd
import pytest

import fastiea as fi
from fastiea import trademark
from fastiea.commands import cli

SPACE = trademark.space()


def test_the_space_has_the_papers_size():
    assert SPACE.size == 32 * 10**20


@pytest.mark.parametrize("user", [trademark.ranking_user(), trademark.fluctuating_user()])
def test_the_optimum_scores_exactly_100_under_every_rule_set(user):
    letter = {"color": "crimson", "font": "serif bold", "size": 72, "background": "cornsilk"}
    best = SPACE.encode([letter] * 5)
    if isinstance(user, fi.users.Fluctuating):
        best[1:4, 3] = 0
    assert (fi.simulate(SPACE, fi.SGA(), user, runs=50, initial=best, seed=1).best == 100).all()


def test_the_background_conditions():
    designs = np.zeros((4, 5, 4), int)
    designs[:, :, 3] = [[0, 0, 0, 0, 0], [0, 1, 1, 1, 0], [0, 1, 1, 1, 2], [0, 0, 1, 2, 2]]
    scores = trademark.fluctuating_user()(designs)
    assert scores - scores[0] == pytest.approx([0, 12, -1, -5])


def test_the_command_writes_the_tables_and_the_figure(tmp_path, capsys):
    assert cli.main(["study", "--runs", "300", "--out", str(tmp_path)]) == 0
    table = pd.read_csv(tmp_path / "table2.csv")
    assert table["round"].tolist() == [10, 20, 30, 40, 50]
    assert table["SGA paper"].tolist() == [50, 65, 74, 80, 85]
    direct = fi.simulate(SPACE, fi.CAPM.paper(), trademark.ranking_user(), seed=9, target=100)
    assert table["CAPM shown"].tolist() == pytest.approx(direct.mean_best[9::10], abs=1.2)
    fluctuating = pd.read_csv(tmp_path / "table3.csv")
    assert (fluctuating["SGA so far"] > fluctuating["SGA shown"]).all()
    assert (tmp_path / "figure2.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "report.md").read_text() in capsys.readouterr().out


def test_tuning_finds_the_presets(tmp_path, capsys):
    assert cli.main(["study", "--tune", "--runs", "1000", "--out", str(tmp_path)]) == 0
    report = capsys.readouterr().out
    assert f"SGA mu {fi.SGA.paper().mu};" in report
    assert f"CAPM mu {fi.CAPM.paper().mu}," in report


def test_an_unwritable_folder_is_an_error_message(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert cli.main(["study", "--out", str(tmp_path / "file")]) == 1
    assert "File exists" in capsys.readouterr().err


def test_ctrl_c_in_a_rerun_leaves_the_old_files_alone(tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    (tmp_path / "table2.csv").write_text("old")
    monkeypatch.setattr(fi.plots, "curves", interrupt)
    assert cli.main(["study", "--runs", "5", "--out", str(tmp_path)]) == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
