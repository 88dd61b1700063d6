"""Interactive algorithms, and the protocol that they share with your own."""

from fastiea.algorithms.classic import CAPM, FPGA, PBIL, SGA
from fastiea.algorithms.learner import PreferenceLearner
from fastiea.algorithms.protocol import Algorithm

BUILT_IN: dict[str, type[Algorithm]] = {
    kind.__name__: kind for kind in (SGA, FPGA, PBIL, CAPM, PreferenceLearner)
}

__all__ = ["BUILT_IN", "CAPM", "FPGA", "PBIL", "SGA", "Algorithm", "PreferenceLearner"]
