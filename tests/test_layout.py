import ast
import re
from pathlib import Path

import pytest

import fastiea

PACKAGE = Path(fastiea.__file__).parent
LAYERS = [  # a module imports from its own layer and those after it
    {"__init__", "__main__", "commands", "web", "adapters", "capi", "plots"},
    {"trademark"},
    {"exact"},
    {"searching", "simulating", "evolving"},
    {"algorithms", "users", "tasks", "problems"},
    {"spaces", "bits"},
    {"rng", "appearance", "table"},
    {"_support"},
    {"kernels"},
    {"aliases"},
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
    names = (name.replace("_support.aliases", "aliases") for name in imported_by(path))
    used = {f"{name}.__init__".split(".")[1] for name in names if name.startswith("fastiea")}
    if path == PACKAGE / "users" / "__init__.py":
        used.remove("searching")  # for `users.fit`, the one exception
    if own == "reference":
        assert used <= {"reference"}
    else:
        (layer,) = (k for k, names in enumerate(LAYERS) if own in names)
        assert not used & set().union(*LAYERS[:layer])
        assert layer == 0 or "reference" not in used


def sources(outside=()):
    return [
        path
        for path in PACKAGE.rglob("*.py")
        if not {*outside} & {*path.relative_to(PACKAGE).parts}
    ]


def test_only_the_compiler_folder_uses_llvm_or_numbas_private_names():
    public = r"numba(\.(types|typeof|njit|TypingError|u?int\d+|float64))?"
    public += r"|numba\.extending\.(is_jitted|overload|overload_method)"
    private = r"\bnumba\.(core|np|cpython)|_numba_type_|_nrt|get_compile_result|CompileResult"
    for path in sources(outside=["compiler"]):
        for name in imported_by(path):
            assert not name.startswith(("numba", "llvmlite")) or re.fullmatch(public, name), path
        assert not re.search(private, path.read_text("utf-8")), path


def test_the_page_uses_only_the_public_face_of_a_search():
    for path in (PACKAGE / "web").glob("*.py"):
        assert not re.search(r"search\._", path.read_text("utf-8")), path


def test_nothing_that_decides_a_sample_calls_libm():
    exempt = ["exact", "reference", "commands", "transition.py", "logarithms.py"]
    libm = r"\b(math|np)\.(exp|expm1|log\w*|sin|cos|tan|tanh|pow\w*|geomspace|hypot)\("
    for path in sources(outside=exempt):
        assert not re.search(libm, path.read_text("utf-8")), path
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
                exact = ast.unparse(node.left) in ("2", "2.0", "10") or "prod(" in ast.unparse(node)
                assert exact, (path, node.lineno)


def test_no_folder_passes_18_modules():
    assert max(len(list(path.parent.glob("*.py"))) for path in sources()) <= 18
