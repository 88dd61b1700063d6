import numpy as np
import pytest

from fastiea.bits import transition
from fastiea.commands import cli, self_test
from fastiea.kernels.bits import variation


def test_the_command_passes(capsys):
    assert cli.main(["check"]) == 0
    assert "MISMATCH" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("module", "kernel", "mu_at", "factor", "name"),
    [
        (variation, "vary_words", 6, 1.01, "crossover and mutation rates"),
        (transition, "log_transition_probability", 5, 1 - 1e-8, "transition probabilities"),
    ],
)
def test_a_planted_fault_fails_the_command(
    module, kernel, mu_at, factor, name, monkeypatch, capsys
):
    sound = getattr(module, kernel)
    monkeypatch.setattr(self_test, "CHECKS", {name: self_test.CHECKS[name]})
    monkeypatch.setattr(
        module, kernel, lambda *args: sound(*args[:mu_at], args[mu_at] * factor, *args[mu_at + 1 :])
    )
    assert cli.main(["check"]) == 1
    assert "MISMATCH" in capsys.readouterr().out


def test_the_test_of_a_law_can_fail(random):
    outcomes = random.choice(3, 50_000, p=[0.5, 0.3, 0.2])
    self_test.expect_law("a fair sample", outcomes, [0.5, 0.3, 0.2])
    for law in ([0.5, 0.32, 0.18], [0.6, 0.4, 0], [0.6, 0.4], [1 - 2e-9, 1e-9, 1e-9]):
        with pytest.raises(self_test.Mismatch):
            self_test.expect_law("a wrong law", outcomes, law)
    with pytest.raises(self_test.Mismatch):
        self_test.expect_close("NaN", np.nan, np.nan)
