"""One call of the library, on arrays that are known by their addresses."""

import ctypes
import functools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._interrupts import poll_function
from ._library import BACKENDS, WARNINGS, RefusedError, Status, check, context, library, warn
from ._structures import Axis, Column, Problem, Values

# The numbers that every batch has for each system, by their fields in fermisolve_problem.
NUMBERS = ("electrons", "excess", "kT", "guess", "mu")

# The columns that every request starts with. Both hold integers.
DIAGNOSES = ("status", "warnings")


class Addressed(NamedTuple):
    """An array of numbers: one for each system, or with a `repeat` an axis of a sweep."""

    address: int
    length: int
    repeat: int = 0


Number = float | Addressed


class Request(NamedTuple):
    """All that a call needs besides its arrays."""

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
    unit_in_ev: float
    fields: tuple[tuple[str, int], ...] = ()  # further integer fields of the problem, with their values
    methods: Any = None  # a Methods, unless all systems have one smearing and no mesh


class Spectra(NamedTuple):
    """The fields of fermisolve_problem that describe the levels and their weights."""

    systems: int
    length: int
    offsets: int | None
    levels: int
    level_type: int
    weights: int | None
    weight: float
    shared_weights: bool


def describe_spectra(levels: Any, weights: Any, offsets: Any, length: int, address: Callable[[Any], int]) -> Spectra:
    """Levels [..., length] or with offsets. Their weights are a float, one for each level, or [length]."""
    uniform = isinstance(weights, float)
    return Spectra(
        systems=math.prod(levels.shape[:-1]) if offsets is None else offsets.shape[0] - 1,
        length=length,
        offsets=None if offsets is None else address(offsets),
        levels=address(levels),
        level_type=int(levels.dtype.itemsize == 4),
        weights=None if uniform else address(weights),
        weight=weights if uniform else 1.0,
        shared_weights=not uniform and weights.ndim < len(levels.shape),
    )


_DEFAULTS = Problem()
library.fermisolve_problem_init(ctypes.byref(_DEFAULTS), ctypes.sizeof(Problem))


def values_of(number: Number) -> Values:
    if isinstance(number, Addressed):
        return Values(data=number.address, stride=int(number.length > 1))
    return Values(value=number)


def _set_number(problem: Problem, name: str, number: Number) -> None:
    if name == "method_of":
        assert isinstance(number, Addressed)
        problem.method_of = number.address
    elif name.startswith("origin."):
        setattr(problem.origin, name.removeprefix("origin."), values_of(number))
    elif isinstance(number, Addressed) and number.repeat:
        setattr(problem, f"{name}_axis", Axis(values=number.address, count=number.length, repeat=number.repeat))
    else:
        setattr(problem, name, values_of(number))


def plain_problem(spectra: Spectra) -> Problem:
    """Those levels, and the defaults for all else."""
    problem = Problem.from_buffer_copy(_DEFAULTS)
    for name, value in zip(Spectra._fields, spectra, strict=True):
        setattr(problem, name, value)
    return problem


def make_problem(request: Request, spectra: Spectra, numbers: Mapping[str, Number], points: int = 1) -> Problem:
    """It points at arrays that the caller must keep."""
    problem = plain_problem(spectra)
    for name, value in request.fields:
        setattr(problem, name, value)
    for name, number in numbers.items():
        _set_number(problem, name, number)
    problem.points = points
    problem.smearing = request.smearing
    problem.order = request.order
    problem.closed_shell_tolerance = request.tolerance
    problem.properties = "dn_dmu" in request.columns
    problem.mu_given = request.mu_given
    problem.unit_in_ev = request.unit_in_ev
    problem.poll = poll_function()
    if request.methods:
        request.methods.add_to(problem)
    return problem


def make_columns(addresses: Iterable[tuple[str, int]]) -> Any:
    """A list of fermisolve_column, from each one's name and the address of its data."""
    columns: list[Any] = [(name.encode(), address) for name, address in addresses]
    return (Column * len(columns))(*columns)


def rows_as_columns(names: tuple[str, ...], table: int, items: int) -> Any:
    """The same for a table [names, items] at that address."""
    return make_columns((name, table + 8 * items * row) for row, name in enumerate(names))


def solve_on_host(request: Request, problem: Problem, columns: Any, occupations: int | None = None) -> None:
    opened = context(request.backend, request.device, request.threads)
    check(library.fermisolve_solve_columns(opened, ctypes.byref(problem), columns, len(columns), occupations))


class Launch(NamedTuple):
    """One call's arrays. The table has a row for each of the request's columns."""

    spectra: Spectra
    numbers: Mapping[str, Number]
    points: int
    table: int
    occupations: int | None

    def columns(self, request: Request) -> Any:
        return rows_as_columns(request.columns, self.table, self.spectra.systems * self.points)


def call_on_host(request: Request, launch: Launch) -> None:
    problem = make_problem(request, launch.spectra, launch.numbers, launch.points)
    solve_on_host(request, problem, launch.columns(request), launch.occupations)


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _download(axis: Addressed, stream: int) -> Any:
    """The library plans a sweep on the host, from the values along its axes."""
    driver = _driver()
    values = (ctypes.c_double * axis.length)()
    queue = ctypes.c_void_p(stream)
    own = ctypes.c_void_p()
    error = driver.cuStreamGetCtx(queue, ctypes.byref(own)) or driver.cuCtxPushCurrent_v2(own)
    if not error:
        size = ctypes.c_size_t(ctypes.sizeof(values))
        error = driver.cuMemcpyDtoHAsync_v2(values, ctypes.c_void_p(axis.address), size, queue)
        error = error or driver.cuStreamSynchronize(queue)
        driver.cuCtxPopCurrent_v2(ctypes.byref(own))
    if error:
        raise RuntimeError(f"reading a sweep's axis from the GPU gave CUDA error {error}")
    return values


def on_cpu_by_default(request: Request) -> Request:
    """A framework's arrays are solved where they are, unless a backend is named."""
    return request if request.backend else request._replace(backend=BACKENDS.index("cpu"))


def call_on_gpu(request: Request, launch: Launch, device: int, stream: int) -> None:
    numbers = dict(launch.numbers)
    downloaded = []
    for name, number in launch.numbers.items():
        if isinstance(number, Addressed) and number.repeat:
            downloaded.append(_download(number, stream))
            numbers[name] = number._replace(address=ctypes.addressof(downloaded[-1]))
    opened = context(request.backend or BACKENDS.index("gpu"), device, 1)
    problem = ctypes.byref(make_problem(request, launch.spectra, numbers, launch.points))
    columns = launch.columns(request)
    check(library.fermisolve_solve_columns_device(opened, problem, columns, len(columns), launch.occupations, stream))


def _first(where: Any) -> str:
    place = ", ".join(map(str, np.unravel_index(np.argmax(where), where.shape))) if where.ndim else "0"
    return f"{np.count_nonzero(where)} of the systems, first number {place}"


def report_diagnoses(request: Request, status: Any, warnings: Any) -> None:
    """Tells of refused systems and of the library's warnings, given those two columns on the host."""
    status = np.asarray(status)
    refused = status >= Status.BAD_ELECTRONS
    if refused.any():
        message = f"{_first(refused)}: refused as {Status(status[refused][0]).name.lower()}"
        if request.check:
            raise RefusedError(message)
        warn(f"{message}, so its numbers are NaN; check=True makes this an error")
    raised = int(np.bitwise_or.reduce(np.asarray(warnings), axis=None))
    for bit, text in enumerate(WARNINGS):
        if raised >> bit & 1:
            warn(f"{_first(np.asarray(warnings) >> bit & 1)}: {text}")
