"""The C interface: `fastiea.h`, its table of function pointers, and the library that embeds it."""

from fastiea.capi.library import build_library
from fastiea.capi.pointers import HEADER, address, ffi, table

__all__ = ["HEADER", "address", "build_library", "ffi", "table"]
