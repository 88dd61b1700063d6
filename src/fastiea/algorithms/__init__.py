"""Interactive algorithms, and the protocol that they share with your own."""

from fastiea.algorithms.classic import CAPM, FPGA, PBIL, SGA
from fastiea.algorithms.learner import PreferenceLearner
from fastiea.algorithms.protocol import Algorithm

BUILT_IN: dict[str, type[Algorithm]] = {
    kind.__name__: kind for kind in (SGA, FPGA, PBIL, CAPM, PreferenceLearner)
}


def is_built_in(algorithm: Algorithm) -> bool:
    """Whether its step can be trusted to keep to the protocol, and so needs no checks."""
    return type(algorithm) in BUILT_IN.values()


__all__ = [
    "BUILT_IN",
    "CAPM",
    "FPGA",
    "PBIL",
    "SGA",
    "Algorithm",
    "PreferenceLearner",
    "is_built_in",
]
