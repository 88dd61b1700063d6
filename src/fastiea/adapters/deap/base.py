"""`deap.base`, with a toolbox that clones quickly."""

from deap import base as _stock

from fastiea.adapters.deap.copying import clone as _clone
from fastiea.adapters.deap.rebinding import fill_in as _fill_in


class Toolbox(_stock.Toolbox):
    """DEAP's toolbox, whose `clone` gives the same copies as `deepcopy`, sooner."""

    def __init__(self) -> None:
        super().__init__()
        self.register("clone", _clone)


__all__ = _fill_in(globals(), _stock)
