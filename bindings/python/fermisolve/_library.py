"""libfermisolve through ctypes. The structures mirror fermisolve.h."""

import enum
import functools
import itertools
import os
from ctypes import (
    CDLL,
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_void_p,
    sizeof,
)
from pathlib import Path

BACKENDS = ("auto", "gpu", "cpu", "reference")


class FermisolveError(RuntimeError):
    """The GPU is missing or failed."""


class FermisolveWarning(UserWarning):
    """A result is computed as asked, but is probably not what was meant."""


class Status(enum.IntEnum):
    """How a system ended. From 16 up it was refused, and its results are NaN."""

    OK = 0
    EMPTY = 1
    FULL = 2
    INEXACT = 3
    BAD_ELECTRONS = 16
    BAD_LEVEL = 17
    BAD_WEIGHT = 18
    BAD_TEMPERATURE = 19
    NOT_CONVERGED = 20
    NO_GAP = 22


class Values(Structure):
    _fields_ = (("data", c_void_p), ("stride", c_int64), ("value", c_double))


class Axis(Structure):
    _fields_ = (("values", c_void_p), ("count", c_int64), ("repeat", c_int64))


class Column(Structure):
    _fields_ = (("name", c_char_p), ("data", c_void_p))


class MeshRecord(Structure):
    _fields_ = (
        ("spins", c_int64),
        ("kpoints", c_int64),
        ("degeneracy", c_double),
        ("share_within", c_double),
        ("divisions", c_int64 * 3),
        ("kmap", c_void_p),
        ("reciprocal", c_double * 9),
        ("diagonal", c_int64),
        ("tetrahedra", c_int64),
        ("corners", c_void_p),
        ("multiplicity", c_void_p),
    )


class Problem(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("systems", c_int64),
        ("length", c_int64),
        ("offsets", c_void_p),
        ("levels", c_void_p),
        ("weights", c_void_p),
        ("weight", c_double),
        ("electrons", Values),
        ("excess", Values),
        ("kT", Values),
        ("guess", Values),
        ("closed_shell_tolerance", c_double),
        ("level_type", c_int32),
        ("shared_weights", c_int32),
        ("smearing", c_int32),
        ("order", c_int32),
        ("properties", c_int32),
        ("reserved", c_int32),
        ("points", c_int64),
        ("kT_axis", Axis),
        ("excess_axis", Axis),
        ("mu_axis", Axis),
        ("excess_scale", Values),
        ("mu", Values),
        ("mu_given", c_int64),
        ("mesh", POINTER(MeshRecord)),
    )


library = CDLL(os.environ.get("FERMISOLVE_LIBRARY") or str(Path(__file__).with_name("libfermisolve.so")))
library.fermisolve_version.restype = c_char_p
library.fermisolve_last_error.restype = c_char_p
library.fermisolve_smearing_name.restype = c_char_p
library.fermisolve_open.argtypes = (c_int, c_int, c_int, POINTER(c_void_p))
library.fermisolve_problem_init.argtypes = (POINTER(Problem), c_size_t)
library.fermisolve_solve_columns.argtypes = (c_void_p, POINTER(Problem), POINTER(Column), c_int, c_void_p)
library.fermisolve_solve_columns_device.argtypes = (*library.fermisolve_solve_columns.argtypes, c_void_p)

SMEARINGS = tuple(
    name.decode() for name in itertools.takewhile(bool, map(library.fermisolve_smearing_name, itertools.count()))
)


def new_problem() -> Problem:
    problem = Problem()
    library.fermisolve_problem_init(problem, sizeof(Problem))
    return problem


def version() -> str:
    return str(library.fermisolve_version().decode())


def check(code: int) -> None:
    """Raises the exception for a library call's error code."""
    if code:
        kind = {1: ValueError, 2: MemoryError}.get(code, FermisolveError)
        raise kind(library.fermisolve_last_error().decode(errors="replace"))


def number_of(what: str, name: str, names: tuple[str, ...]) -> int:
    """The place of a name among `names`, whatever its letter case."""
    for number, known in enumerate(names):
        if known.lower() == name.lower().replace("_", "-"):
            return number
    raise ValueError(f"{what} {name!r} is not one of {', '.join(names)}")


@functools.cache
def context(backend: int, device: int, threads: int) -> c_void_p:
    """A context that stays open for the life of the process."""
    opened = c_void_p()
    check(library.fermisolve_open(backend, device, threads, byref(opened)))
    return opened


os.register_at_fork(after_in_child=context.cache_clear)  # a context's threads do not survive a fork
