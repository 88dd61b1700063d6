import pytest

from fastiea.exact import matrices
from fastiea.exact.chains import reduction, solving


@pytest.fixture(params=["eliminated", "reduced", "iterated"])
def tolerance(request, monkeypatch):
    """Run a test each way, by making every chain of more than a few states count as large."""
    if request.param == "eliminated":
        return 1e-10
    monkeypatch.setattr(matrices, "DENSE_STATES", 4)
    monkeypatch.setattr(solving, "_LAYER_BATCH", 1)
    if request.param == "iterated":
        monkeypatch.setattr(reduction, "_MOST_PASSES", 0)
    return 1e-6
