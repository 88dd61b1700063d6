"""Building libfastiea, for programs that are not Python."""

import contextlib
import io
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import cffi

from fastiea.capi.pointers import HEADER, table

_START_UP = """
import sys

from _libfastiea import ffi

import fastiea.capi


@ffi.def_extern()
def fastiea_python_table(version):
    table = fastiea.capi.table()
    if 1 <= version <= table.version:
        return ffi.cast("void *", fastiea.capi.address())
    print(f"fastiea: no version {version}; this library has up to {table.version}", file=sys.stderr)
    return ffi.NULL
"""


def build_library(folder: str | os.PathLike[str]) -> list[str]:
    """Put libfastiea and its header in `folder`, and return the compiler flags that use them.

    The library runs this Python and this installation of fastiea, so both must stay in place.
    """
    target = Path(folder).resolve()
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        raise OSError(f"building libfastiea needs a C compiler, but {compiler[0]} was not found")
    libpython = _shared_libpython()

    glue = cffi.FFI()
    glue.cdef(
        'typedef ... fastiea_api; extern "Python" const fastiea_api *fastiea_python_table(int64_t);'
    )
    glue.embedding_api("")
    glue.embedding_init_code(_START_UP)
    extra = [os.path.abspath(each) for each in os.environ.get("PYTHONPATH", "").split(":") if each]
    paths = {
        "FASTIEA_PYTHON": sys.executable,
        "FASTIEA_LIBPYTHON": str(libpython),
        "FASTIEA_SET_PATH": f"import sys; sys.path[:0] = {extra!a}",
    }
    defines = "".join(f"#define {name} {_c_string(path)}\n" for name, path in paths.items())
    glue.set_source("_libfastiea", defines + HEADER.with_name("embedding.c").read_text("ascii"))

    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target) as scratch:
        source, library = Path(scratch, "glue.c"), Path(scratch, "libfastiea.so")
        with contextlib.redirect_stdout(io.StringIO()):
            glue.emit_c_code(str(source))
        includes = [f"-I{path}" for path in (sysconfig.get_path("include"), HEADER.parent)]
        links = [str(libpython), "-ldl", "-pthread", *_run_path(libpython.parent)]
        flags = ["-shared", "-fPIC", "-O2", *includes]
        command = [*compiler, *flags, str(source), "-o", str(library), *links]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise OSError(
                f"building libfastiea failed; are Python's headers installed?\n{done.stderr}"
            )
        library.replace(target / library.name)  # a running program keeps the old one
    shutil.copyfile(HEADER, target / HEADER.name)
    table()  # compiled now, so that programs start quickly
    return [f"-I{target}", f"-L{target}", "-lfastiea", *_run_path(target)]


def _shared_libpython() -> Path:
    """Find the shared libpython. A static Python, like conda-forge's, names only its archive."""
    variables = sysconfig.get_config_vars()
    folder = Path(variables.get("LIBDIR") or "")
    stem = f"libpython{variables.get('LDVERSION')}.so"
    for name in (variables.get("INSTSONAME") or "", f"{stem}.1.0", stem):
        if ".so" in Path(name).suffixes and (folder / name).is_file():
            return folder / name
    raise OSError(f"building libfastiea needs Linux and a shared libpython: {folder} has no {stem}")


def _run_path(folder: Path) -> list[str]:
    return ["-Xlinker", f"-rpath={folder}"]  # unlike -Wl, this keeps a comma in the path


def _c_string(path: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'
