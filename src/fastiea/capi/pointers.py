"""The table of `fastiea.h`, filled with compiled kernels. It needs no C compiler."""

import functools
import re
from pathlib import Path
from typing import Any

import cffi
from numba import types

from fastiea.kernels.compiler.jit import c_address
from fastiea.kernels.foreign import c_interface
from fastiea.kernels.public.arguments import NULL_POINTER, OK
from fastiea.rng import Rng

HEADER = Path(__file__).with_name("fastiea.h")

# cffi reads declarations and integer constants, but no other directives.
DECLARATIONS = re.sub(
    r"(?ms)^#ifdef.*?^#endif|^#(?!define \w+ \d)[^\n]*", "", HEADER.read_text("ascii")
)

ffi = cffi.FFI()
ffi.cdef(DECLARATIONS)
VERSION: int = int(re.findall(r"#define FASTIEA_VERSION (\d+)", DECLARATIONS)[0])


@ffi.callback("fastiea_status(uint64_t, fastiea_rng *)")
def _seed(seed: int, rng: Any) -> int:
    if not rng:
        return NULL_POINTER
    rng.position = Rng(seed).__getstate__()["position"]
    return OK


@functools.cache
def table() -> Any:
    """A cffi `fastiea_api *`, valid for the life of this process."""
    api = ffi.new("fastiea_api *", {"version": VERSION, "seed": _seed})
    for name, field in ffi.typeof("fastiea_api").fields:
        if not getattr(api, name):
            arguments = (
                types.float64 if arg.cname == "double" else types.int64 for arg in field.type.args
            )
            entry = c_address(getattr(c_interface, name), types.int64(*arguments))
            setattr(api, name, ffi.cast(field.type, entry))
    return api


def address() -> int:
    """The table's address, to hand to C code that is loaded in this process."""
    return int(ffi.cast("uintptr_t", table()))
