import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    # Rounds of a few microseconds would mostly time the timer.
    config.option.benchmark_min_time = "0.0005"


def pytest_benchmark_update_json(output_json):
    """Keep the name of the machine out of saved runs, and record the libraries' versions."""
    import numba
    import numpy

    output_json["machine_info"].pop("node", None)
    output_json["machine_info"]["libraries"] = {
        "Numba": numba.__version__,
        "NumPy": numpy.__version__,
    }
