"""Numba's private names, and the advice to give when a release has removed one."""

import numba

ADVICE = (
    f"fastiea is tested with Numba 0.68, and this is {numba.__version__}. "
    "To get a tested one: pip install 'numba>=0.68,<0.69'"
)

try:
    from numba.core import cgutils
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler import Compiler
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.datamodel.models import ArrayIterator as ArrayIteratorModel
    from numba.core.imputils import impl_ret_borrowed, lower_constant
    from numba.core.registry import CPUDispatcher
    from numba.core.sigutils import normalize_signature
    from numba.core.types import CompileResultWAP
    from numba.core.typing.templates import AttributeTemplate, infer_global, make_overload_template
    from numba.np.arrayobj import populate_array
except ImportError as error:
    raise ImportError(f"{error}. {ADVICE}") from error

__all__ = [
    "ADVICE",
    "ArrayIteratorModel",
    "AttributeTemplate",
    "CPUDispatcher",
    "CompileResultWAP",
    "Compiler",
    "JITCodeLibrary",
    "cgutils",
    "global_compiler_lock",
    "impl_ret_borrowed",
    "infer_global",
    "lower_constant",
    "make_overload_template",
    "normalize_signature",
    "populate_array",
]
