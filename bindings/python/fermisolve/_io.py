"""libfermisolve_io through ctypes. It is loaded at first use, so arrays can be solved without it."""

import ctypes
import functools
import math
import os
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._interrupts import poll_function
from ._library import LIBRARY_PATH, FermisolveError, check, warn
from ._structures import ArrayRecord, DftRun, ImportRequest, Piece, Problem, Range, Skipped, Source

WIDTH_MAY_LACK = 1
DEFECTS_ALONE = 2

# fermisolve_array_type
_ABSENT = 0
_TYPES: dict[int, Any] = {1: np.float64, 2: np.float32, 3: np.int64}
_TEXT = 4


@functools.cache
def _io() -> ctypes.CDLL:
    folder, name = os.path.split(LIBRARY_PATH)
    try:
        io = ctypes.CDLL(os.path.join(folder, name.replace("libfermisolve", "libfermisolve_io")))
    except OSError as error:
        raise FermisolveError(
            f"files and tables of defects need libfermisolve_io, which is built where HDF5 is installed: {error}"
        ) from None
    io.fermisolve_input_problem.restype = ctypes.POINTER(Problem)
    io.fermisolve_input_source.restype = ctypes.POINTER(Source)
    io.fermisolve_input_setting.restype = ctypes.c_char_p
    io.fermisolve_input_warning.restype = ctypes.c_char_p
    return io


def _c_texts(texts: Sequence[Any]) -> Any:
    return (ctypes.c_char_p * len(texts))(*map(os.fsencode, texts))


def copy_of(address: int | None, kind: Any, shape: Sequence[int]) -> NDArray[Any]:
    """An array in the library's memory."""
    array = np.empty(shape, kind)
    if address and array.size:
        ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array


def as_text(value: Any) -> str:
    """A setting's value: a text, a number, or a list of numbers with every digit."""
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    return ",".join(map(repr, np.ravel(value).tolist()))


class OwnedModel:
    """A fermisolve_bands. It lives as long as this does, with whatever it points at."""

    def __init__(self, handle: ctypes.c_void_p, *arrays: Any) -> None:
        """Without arrays, it is one that the library of files made."""
        self.handle = handle
        self.arrays = arrays
        if not arrays:
            weakref.finalize(self, _io().fermisolve_fit_free, handle)


class Input:
    """A fermisolve_input, for a `with` block. `settings` maps keys such as "input.file" to their values."""

    def __init__(self, settings: Mapping[str, Any], flags: int = 0, config: Any = None) -> None:
        self._handle = ctypes.c_void_p()
        texts = _c_texts([f"{key}={as_text(value)}" for key, value in settings.items()])
        path = None if config is None else os.fsencode(config)
        check(_io().fermisolve_input_open(path, texts, len(texts), flags, ctypes.byref(self._handle)))
        self.problem: Problem = _io().fermisolve_input_problem(self._handle).contents

    def __enter__(self) -> "Input":
        return self

    def __exit__(self, *_: object) -> None:
        _io().fermisolve_input_close(self._handle)

    def setting(self, key: str) -> str | None:
        text = _io().fermisolve_input_setting(self._handle, key.encode())
        return None if text is None else os.fsdecode(text)

    def warnings(self) -> list[str]:
        lines: list[str] = []
        while line := _io().fermisolve_input_warning(self._handle, len(lines)):
            lines.append(line.decode(errors="replace"))
        return lines

    def _describe(self, name: str) -> tuple[ArrayRecord, tuple[int, ...]]:
        record = ArrayRecord()
        check(_io().fermisolve_input_array(self._handle, name.encode(), ctypes.byref(record)))
        return record, tuple(record.shape[: record.rank])

    def array(self, name: str) -> Any:
        """None if there is none of that name."""
        record, shape = self._describe(name)
        if record.type == _ABSENT:
            return None
        if record.type != _TEXT:
            return copy_of(record.data, _TYPES[record.type], shape)
        texts = ctypes.cast(record.data, ctypes.POINTER(ctypes.c_char_p))[: shape[0]]
        return np.array([text.decode(errors="replace") for text in texts], object)

    def fit(self, system: int) -> OwnedModel:
        model = ctypes.c_void_p()
        check(_io().fermisolve_input_fit(self._handle, ctypes.c_int64(system), ctypes.byref(model)))
        return OwnedModel(model)

    def refine(self, mesh: Any, share: float) -> NDArray[Any]:
        kpoints = ctypes.c_void_p()
        count = ctypes.c_int64()
        places = ctypes.byref(kpoints), ctypes.byref(count)
        check(_io().fermisolve_input_refine(self._handle, mesh, ctypes.c_double(share), *places))
        return copy_of(kpoints.value, float, [count.value, 3])

    def offsets(self) -> Any:
        address = self.problem.offsets
        return copy_of(address, np.int64, [self.problem.systems + 1]) if address else None

    def _read(self, first: int, count: int, weights: Any) -> NDArray[Any]:
        levels: NDArray[Any] = np.empty(count, np.float32 if self.problem.level_type else np.float64)
        piece = Piece(range=Range(first=first, count=count), levels=levels.ctypes.data)
        piece.weights = None if weights is None else weights.ctypes.data
        source = _io().fermisolve_input_source(self._handle).contents
        check(source.read(source.state, ctypes.byref(piece)))
        return levels

    def levels(self) -> NDArray[Any]:
        """All of them, in the shape that they are stored in."""
        _, shape = self._describe("levels")
        return self._read(0, math.prod(shape), None).reshape(shape)

    def system(self, number: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """One system's levels and their weights."""
        problem = self.problem
        offsets = self.offsets()
        first = number * problem.length if offsets is None else offsets[number]
        count = problem.length if offsets is None else offsets[number + 1] - first
        if _io().fermisolve_input_source(self._handle).contents.has_weights:
            weights = np.empty(count)
            return self._read(first, count, weights), weights
        weights = copy_of(problem.weights, float, [count]) if problem.weights else np.full(count, problem.weight)
        return self._read(first, count, None), weights


def fit_run(run: DftRun, multiplier: float) -> OwnedModel:
    model = ctypes.c_void_p()
    check(_io().fermisolve_fit(ctypes.byref(run), ctypes.c_double(multiplier), ctypes.byref(model)))
    return OwnedModel(model)


def _describe_array(name: str, array: NDArray[Any]) -> tuple[ArrayRecord, Any]:
    """Also returns what holds the data."""
    record = ArrayRecord(name=name.encode(), rank=array.ndim)
    record.shape[: array.ndim] = array.shape
    if array.dtype.kind == "U":
        texts = _c_texts(array.tolist())
        record.type = _TEXT
        record.data = ctypes.addressof(texts)
        return record, texts
    is_single = array.dtype.kind == "f" and array.itemsize <= 4
    kind = np.int64 if array.dtype.kind in "iub" else np.float32 if is_single else np.float64
    data = np.ascontiguousarray(array, kind)
    record.type = next(number for number, own in _TYPES.items() if own is kind)
    record.data = data.ctypes.data
    return record, data


def write_arrays(path: Any, arrays: Mapping[str, Any], smearing: str, order: int, unit: str) -> None:
    described = [_describe_array(name, np.asarray(array)) for name, array in arrays.items()]
    records = (ArrayRecord * len(described))(*(record for record, _ in described))
    code = _io().fermisolve_write_input(
        os.fsencode(path), records, len(records), smearing.encode(), int(order), unit.encode()
    )
    check(code)


def import_file(output: Any, path: Any, options: Sequence[str]) -> None:
    """Warns of each file that the option skip-bad leaves out."""
    skipped: list[bytes] = []
    paths = _c_texts([path])
    words = _c_texts(options)
    request = ImportRequest(
        output=os.fsencode(output),
        paths=ctypes.addressof(paths),
        path_count=1,
        options=ctypes.addressof(words),
        option_count=len(words),
        skipped=Skipped(lambda _, line: skipped.append(line)),
        poll=poll_function(),
    )
    check(_io().fermisolve_import(ctypes.byref(request)))
    for line in skipped:
        warn(f"skipped {line.decode(errors='replace')}")


def count_atoms(formula: str, element: str) -> float:
    atoms = ctypes.c_double()
    check(_io().fermisolve_count_atoms(formula.encode(), element.encode(), ctypes.byref(atoms)))
    return atoms.value
