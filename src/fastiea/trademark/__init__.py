"""The comparative study's example, and the study itself."""

from fastiea.trademark.example import GENES, LETTERS, fluctuating_user, ranking_user, space

__all__ = ["GENES", "LETTERS", "fluctuating_user", "ranking_user", "space"]
