import ast
from pathlib import Path

import pytest

import fastiea

PACKAGE = Path(fastiea.__file__).parent
LAYERS = [  # a module imports from its own layer and those after it
    {"__init__", "__main__", "commands", "web", "adapters", "capi", "plots"},
    {"trademark"},
    {"exact"},
    {"searching"},
    {"algorithms", "users"},
    {"spaces", "bits"},
    {"rng", "appearance", "table"},
    {"_support"},
    {"kernels"},
]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    "path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: str(path.relative_to(PACKAGE))
)
def test_imports_point_down(path):
    own = path.relative_to(PACKAGE).with_suffix("").parts[0]
    used = {
        f"{name}.__init__".split(".")[1] for name in imported_by(path) if name.startswith("fastiea")
    }
    if own == "reference":
        assert used <= {"reference"}
    else:
        (layer,) = (k for k, names in enumerate(LAYERS) if own in names)
        assert not used & set().union(*LAYERS[:layer])
        assert layer == 0 or "reference" not in used
