import mpmath
import numpy as np
import pytest
from numba import njit

from fastiea.kernels.random import elementary

MAGNITUDES = np.geomspace(5e-324, 1e308, 500)


@pytest.mark.parametrize(
    ("name", "oracle", "inputs", "floor"),
    [
        ("exp", mpmath.exp, [*np.linspace(-750, 712, 999), 0, 1e-9, -1e300, 1e300], 2e-323),
        ("log", mpmath.log, [*MAGNITUDES, *np.linspace(0, 2, 501), 1 - 2**-53], 0),
        ("log1p", mpmath.log1p, [*MAGNITUDES, *np.linspace(0, 2, 501)], 0),
        ("cos_of_turn", lambda x: mpmath.cospi(2 * x), np.linspace(0, 1, 1001), 4e-16),
    ],
)
def test_within_a_few_ulps(name, oracle, inputs, floor):
    function = getattr(elementary, name)
    compiled = njit(lambda x: function(x))
    with mpmath.workdps(40):
        expected = [float(oracle(mpmath.mpf(x))) for x in inputs]
    np.testing.assert_allclose([compiled(float(x)) for x in inputs], expected, 1e-15, floor)
