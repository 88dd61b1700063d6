"""Argument checks of the public kernels: types at compile time, and values (faults) on entry."""

from typing import Annotated, Any

from numba import int64, types, uint64

from fastiea._support.aliases import Array
from fastiea.kernels.compiler.jit import Takes, inline, macro
from fastiea.kernels.compiler.rng_type import RNG
from fastiea.kernels.compiler.scalars import raise_numbered
from fastiea.kernels.compiler.views import flat_view
from fastiea.kernels.designs.rules import GUIDANCE
from fastiea.kernels.random.splitmix import MAX_CHOICES


def _array(dtype: Any, ndim: int | None, *, written: bool = False) -> Takes:
    def accepts(kind: Any) -> bool:
        return (
            isinstance(kind, types.Array)
            and (kind.dtype, kind.ndim, kind.layout, kind.aligned)
            == (dtype, ndim or kind.ndim, "C", True)
            and (kind.mutable or not written)
        )

    axes = f"{ndim}-D " if ndim else ""
    return Takes(f"a {'writable ' * written}C-contiguous {axes}array of {dtype}", accepts)


def _is_real(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Float | types.Boolean | types.Omitted)


def _is_vector(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 1 and _is_real(kind.dtype)


def _is_length(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Omitted | types.NoneType)


type Row = Annotated[Array, _array(types.uint64, 1)]
type Rows = Annotated[Array, _array(types.uint64, 2)]
type OutRows = Annotated[Array, _array(types.uint64, 2, written=True)]
type Integers = Annotated[Array, _array(types.int64, 1)]
type OutIntegers = Annotated[Array, _array(types.int64, 1, written=True)]
type Matrix = Annotated[Array, _array(types.int64, 2)]
type OutMatrix = Annotated[Array, _array(types.int64, 2, written=True)]
type Designs = Annotated[Array, _array(types.int64, 3)]
type OutDesigns = Annotated[Array, _array(types.int64, 3, written=True)]
type OutFloats = Annotated[Array, _array(types.float64, 1, written=True)]
type Numbers = Annotated[Array, Takes("a 1-D array of numbers", _is_vector)]
type OutIndices = Annotated[Array, _array(types.int64, None, written=True)]
type Number = Annotated[float, Takes("a number", _is_real)]
type Count = Annotated[int, Takes("an integer", lambda kind: isinstance(kind, types.Integer))]
type OptionalCount = Annotated[int | None, Takes("an integer or None", _is_length)]
type Generator = Annotated[Any, Takes("a fastiea.Rng", lambda kind: kind == RNG)]
type Advice = Annotated[Any, Takes("the guidance of steer", lambda kind: kind == GUIDANCE)]

# The codes of `capi/fastiea.h`.
OK, NULL_POINTER, BAD_SIZE, BAD_RATE, BAD_VALUE, OVERLAP, FULL = 1, -1, -2, -3, -4, -5, -6

_faults: list[tuple[int, str]] = []


def _fault(status: int, message: str) -> int:
    """Register a fault. Its number is positive: `a or b` is the first, `fault * False` none."""
    _faults.append((status, message))
    return len(_faults)


WIDTH = _fault(
    BAD_SIZE, "length must be at least 1, and each row must have ceil(length / 64) words"
)
ROWS = _fault(BAD_SIZE, "the arrays differ in their number of rows")
NO_PARENTS = _fault(BAD_SIZE, "there must be from 1 to 2**32 parents")
TABLE = _fault(BAD_SIZE, "a table must have shape (parents, 2), and named parents (children, 2)")
WORK = _fault(BAD_SIZE, "work is shorter than transition_work_size")
STATE = _fault(BAD_SIZE, "state must have a length from appearance_size, and be reset before use")
GENES = _fault(BAD_SIZE, "every array must have the same genes, at least one, in whole chromosomes")
PICKS = _fault(BAD_SIZE, "there must be one or two picks, and room for them in out")
RATE = _fault(BAD_RATE, "a probability or spread must be in [0, 1], and alpha finite and >= 0")
WEIGHTS = _fault(BAD_VALUE, "weights must be finite and at least 0, and not all zero")
NO_SUCH_ROW = _fault(BAD_VALUE, "a parent or pick is out of range")
ALLELE = _fault(BAD_VALUE, "an allele is out of range, or an allele count is not from 1 to 2**32")
KIND = _fault(BAD_VALUE, "a kind must be 0, 1 or 2, as in Space.kinds")
PADDING = _fault(BAD_VALUE, "a row has padding bits set beyond length")
POINTS = _fault(BAD_VALUE, "points must be None, or from 1 to length - 1 with chi left at 0.5")
TOURNAMENT = _fault(BAD_VALUE, "a tournament must have from 1 to 2**20 entrants")
SCORES = _fault(BAD_VALUE, "a score is NaN")
NO_SUCH_GENE = _fault(BAD_VALUE, "the gene is outside the row")
OVERLAPPING = _fault(OVERLAP, "an output overlaps an input that is still to be read")

STATUSES = (OK, *(status for status, _ in _faults))
_MESSAGES = "\n".join(message for _, message in _faults)


@macro
def refuse(name: str, fault: int) -> None:
    """Raise ValueError if there is a fault. `name` is the kernel's name, as a constant."""
    raise_numbered(fault, name, _MESSAGES)


@inline
def rate_fault(p: float) -> int:
    return 0 if 0.0 <= p <= 1.0 else RATE


@inline
def counts_fault(alleles: Array) -> int:
    stray = False
    for count in alleles:
        stray |= uint64(count - 1) >= uint64(MAX_CHOICES)
    return ALLELE * stray


@inline
def rows_fault(named: Array, rows: int) -> int:
    stray = False
    for row in flat_view(named, 0, named.size):
        stray |= uint64(row) >= uint64(rows)
    return NO_SUCH_ROW * stray


@inline
def _extent(array: Array) -> tuple[int, int]:
    """The addresses that an array spans. A vector may be strided, or run backward."""
    start, span = int64(array.ctypes.data), array.nbytes
    if array.ndim == 1 and span:
        reach = (len(array) - 1) * array.strides[0]
        start, span = start + min(reach, 0), abs(reach) + array.itemsize
    return start, start + span


@inline
def overlap_fault(a: Array, b: Array) -> int:
    (a_start, a_end), (b_start, b_end) = _extent(a), _extent(b)
    return OVERLAPPING * (max(a_start, b_start) < min(a_end, b_end))


@inline
def shift_fault(a: Array, b: Array) -> int:
    """`overlap_fault` for work that may be done in place: arrays may start at the same address."""
    return overlap_fault(a, b) * (a.ctypes.data != b.ctypes.data)
