import pytest

from fastiea.exact.chains import chain


@pytest.fixture(params=["eliminated", "iterated"])
def tolerance(request, monkeypatch):
    """Run a test both ways, by making every chain of more than a few states count as large."""
    if request.param == "eliminated":
        return 1e-10
    monkeypatch.setattr(chain, "DENSE_STATES", 4)
    monkeypatch.setattr(chain, "_LAYER_BATCH", 1)
    return 1e-6
