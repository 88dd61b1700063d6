import importlib
import sys

import pytest


def test_importing_fastiea_loads_no_host(python):
    code = "import sys, fastiea.adapters; print({'deap', 'pymoo', 'pygad'} & set(sys.modules))"
    assert python(code) == "set()"


@pytest.mark.parametrize("host", ["deap", "pymoo", "pygad"])
def test_a_missing_host_names_its_extra(host, monkeypatch):
    for name in [host, *(name for name in sys.modules if name.startswith(f"{host}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    for name in [name for name in sys.modules if name.startswith(f"fastiea.adapters.{host}")]:
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(ImportError, match=rf"pip install '\.\[{host}\]'"):
        importlib.import_module(f"fastiea.adapters.{host}")
