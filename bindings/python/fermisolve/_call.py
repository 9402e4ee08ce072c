"""One call of the library, on arrays that are known by their addresses."""

import ctypes
import functools
import math
import os
import struct
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._library import BACKENDS, PROBLEM, FermisolveWarning, RefusedError, Status, check, context, library

NUMBERS = ("electrons", "excess", "kT", "guess", "mu")

# One of the NUMBERS: a float, or an address with its count and repeat. A repeat of 0 means one for each system.
Number = float | tuple[int, int, int]


class Request(NamedTuple):
    """All that a call needs besides its arrays. The columns start with status and missed_gap."""

    columns: tuple[str, ...]
    occupations: bool
    smearing: int
    order: int
    tolerance: float
    mu_given: bool
    backend: int
    device: int
    threads: int
    check: bool
    least_gap: float  # that is worth a warning
    mesh: Any = None


def describe_spectra(levels: Any, weights: Any, offsets: Any, length: int, address: Any) -> tuple[Any, ...]:
    """Levels [..., length] or with offsets. Their weights are a float, one for each level, or [length]."""
    shape, uniform = levels.shape, isinstance(weights, float)
    return (
        math.prod(shape[:-1]) if offsets is None else offsets.shape[0] - 1,
        length,
        0 if offsets is None else address(offsets),
        address(levels),
        levels.dtype.itemsize == 4,
        0 if uniform else address(weights),
        weights if uniform else 1.0,
        not uniform and weights.ndim < len(shape),
    )


def pack_problem(
    request: Request, spectra: Sequence[Any], numbers: Sequence[Number], points: int = 1, defects: int = 0
) -> bytes:
    """`spectra` is from describe_spectra."""
    systems, length, offsets, levels, single, weights, weight, shared = spectra
    values: list[Any] = []
    axes = [0] * 9
    for place, number in enumerate(numbers):
        if not isinstance(number, tuple):
            values += 0, 0, number
        elif number[2]:
            first = 3 * ("kT", "excess", "mu").index(NUMBERS[place])
            axes[first : first + 3] = number
            values += 0, 0, 0
        else:
            values += number[0], number[1] > 1, 0
    return PROBLEM.pack(
        *(PROBLEM.size, systems, length, offsets, levels, weights, weight, *values[:12], request.tolerance),
        *(single, shared, request.smearing, request.order, "dn_dmu" in request.columns, 0, points, *axes),
        *(0, 0, 1, *values[12:], request.mu_given, request.mesh.address if request.mesh else 0, defects),
    )


@functools.cache
def _column_list(names: tuple[str, ...]) -> tuple[struct.Struct, list[int], list[Any]]:
    texts = [ctypes.create_string_buffer(name.encode()) for name in names]
    return struct.Struct("PP" * len(names)), [part for text in texts for part in (ctypes.addressof(text), 0)], texts


def pack_columns(names: tuple[str, ...], addresses: Sequence[int]) -> bytes:
    layout, blank, _ = _column_list(names)
    parts = blank.copy()
    parts[1::2] = addresses
    return layout.pack(*parts)


def _rows(request: Request, table: int, items: int) -> bytes:
    count = len(request.columns)
    return pack_columns(
        request.columns, range(table, table + 8 * items * count, 8 * items) if items else [table] * count
    )


def call_on_host(
    request: Request, spectra: Sequence[Any], numbers: Sequence[Number], points: int, table: int, occupations: int
) -> None:
    """The table has a row for each column."""
    opened = context(request.backend, request.device, request.threads)
    problem, columns = pack_problem(request, spectra, numbers, points), _rows(request, table, spectra[0] * points)
    check(library.fermisolve_solve_columns(opened, problem, columns, len(request.columns), occupations))


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _download(address: int, count: int, stream: int) -> Any:
    """The library plans a sweep on the host, from the values along its axes."""
    values, driver = (ctypes.c_double * count)(), _driver()
    queue, own = ctypes.c_void_p(stream), ctypes.c_void_p()
    error = driver.cuStreamGetCtx(queue, ctypes.byref(own)) or driver.cuCtxPushCurrent_v2(own)
    if not error:
        error = driver.cuMemcpyDtoHAsync_v2(values, ctypes.c_void_p(address), ctypes.c_size_t(8 * count), queue)
        error = error or driver.cuStreamSynchronize(queue)
        driver.cuCtxPopCurrent_v2(ctypes.byref(own))
    if error:
        raise RuntimeError(f"reading a sweep's axis from the GPU gave CUDA error {error}")
    return values


def call_on_gpu(
    request: Request,
    spectra: Sequence[Any],
    numbers: Sequence[Number],
    points: int,
    table: int,
    occupations: int,
    device: int,
    stream: int,
) -> None:
    numbers, held = list(numbers), []
    for place, number in enumerate(numbers):
        if isinstance(number, tuple) and number[2]:
            held.append(_download(number[0], number[1], stream))
            numbers[place] = ctypes.addressof(held[-1]), number[1], number[2]
    opened = context(request.backend or BACKENDS.index("gpu"), device, 1)
    problem, columns = pack_problem(request, spectra, numbers, points), _rows(request, table, spectra[0] * points)
    check(library.fermisolve_solve_columns_device(opened, problem, columns, len(request.columns), occupations, stream))


def warn(message: str) -> None:
    """Blames the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, FermisolveWarning, stacklevel=level)


def _first(where: Any) -> str:
    place = ", ".join(map(str, np.unravel_index(np.argmax(where), where.shape))) if where.ndim else "0"
    return f"{np.count_nonzero(where)} of the systems, first number {place}"


def judge(request: Request, status: Any, missed_gaps: Any) -> None:
    """Warns of refused systems and of nearly closed shells, given arrays on the host."""
    refused, missed = np.asarray(status) >= Status.BAD_ELECTRONS, np.asarray(missed_gaps) > request.least_gap
    if refused.any():
        message = f"{_first(refused)}: refused as {Status(np.asarray(status)[refused][0]).name.lower()}"
        if request.check:
            raise RefusedError(message)
        warn(f"{message}, so its numbers are NaN; check=True makes this an error")
    if missed.any():
        warn(
            f"{_first(missed)}: the count misses a closed shell at a gap by under 1e-6 of itself, which dopes the "
            "system; if rounded weights are the cause, pass closed_shell_tolerance=1e-6, and if it is meant, pass it "
            "as excess"
        )
