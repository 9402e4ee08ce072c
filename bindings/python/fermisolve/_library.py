"""libfermisolve through ctypes. The structures mirror fermisolve.h."""

import enum
import functools
import itertools
import os
import struct
from ctypes import (
    CDLL,
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_void_p,
)
from pathlib import Path

BACKENDS = ("auto", "gpu", "cpu", "reference")
UNITS = ("eV", "Ry", "Ha")
IN_EV = (1.0, 27.211386245988 / 2, 27.211386245988)
BOLTZMANN = 1.380649e-23 / 1.602176634e-19  # eV / K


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
    CROWDED = 4
    BAD_ELECTRONS = 16
    BAD_LEVEL = 17
    BAD_WEIGHT = 18
    BAD_TEMPERATURE = 19
    NOT_CONVERGED = 20
    BAD_CONCENTRATION = 21
    NO_GAP = 22


class RefusedError(FermisolveError, ValueError):
    """With check=True, a system has bad numbers."""


class Values(Structure):
    _fields_ = (("data", c_void_p), ("stride", c_int64), ("value", c_double))


class Axis(Structure):
    _fields_ = (("values", c_void_p), ("count", c_int64), ("repeat", c_int64))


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


class DefectsRecord(Structure):
    _fields_ = (
        *((name, c_int64) for name in ("rows", "defects", "elements")),
        *((name, c_void_p) for name in ("defect", "site", "charge", "energy", "sites", "degeneracy", "atoms")),
        ("potentials", POINTER(Axis)),
        *((name, Values) for name in ("volume", "vbm")),
        *((name, c_int64) for name in ("vbm_given", "dilute", "excess_is_density")),
        *((name, c_void_p) for name in ("fixed_totals", "fixed_states")),
        *((name, Axis) for name in ("anneal_kT_axis", "anneal_gap_change_axis")),
        ("freeze_states", c_int64),
        ("mobile", c_void_p),
    )


# A fermisolve_problem. Packing it in one call is faster than filling a Structure.
PROBLEM = struct.Struct("NqqPPPd" + "Pqd" * 4 + "d6iq" + "Pqq" * 3 + "Pqd" * 2 + "qPP")

LIBRARY_PATH = Path(os.environ.get("FERMISOLVE_LIBRARY") or Path(__file__).with_name("libfermisolve.so"))
library = CDLL(os.environ.get("FERMISOLVE_LIBRARY") or str(LIBRARY_PATH))
library.fermisolve_version.restype = c_char_p
library.fermisolve_last_error.restype = c_char_p
library.fermisolve_smearing_name.restype = c_char_p
library.fermisolve_open.argtypes = (c_int, c_int, c_int, POINTER(c_void_p))
library.fermisolve_solve_columns.argtypes = (c_void_p, c_char_p, c_char_p, c_int, c_void_p)
library.fermisolve_solve_columns_device.argtypes = (*library.fermisolve_solve_columns.argtypes, c_void_p)
library.fermisolve_resident_create.argtypes = (c_void_p, c_char_p, POINTER(c_void_p))
library.fermisolve_resident_update.argtypes = (c_void_p, c_int64, c_int64, c_void_p)
library.fermisolve_resident_set.argtypes = (c_void_p, POINTER(Values), POINTER(Values), POINTER(Values))
library.fermisolve_resident_solve.argtypes = (c_void_p, c_void_p)
library.fermisolve_resident_destroy.argtypes = (c_void_p,)

SMEARINGS = tuple(
    name.decode() for name in itertools.takewhile(bool, map(library.fermisolve_smearing_name, itertools.count()))
)


def version() -> str:
    return str(library.fermisolve_version().decode())


def check(code: int) -> None:
    """Raises the exception for a library call's error code."""
    if code:
        kind = {1: ValueError, 2: MemoryError}.get(code, FermisolveError)
        raise kind(library.fermisolve_last_error().decode(errors="replace"))


def number_of(what: str, name: str, names: tuple[str, ...]) -> int:
    """The place of a name among `names`, whatever its letter case."""
    if name in names:
        return names.index(name)
    for number, known in enumerate(names):
        if known.lower() == name.lower().replace("_", "-"):
            return number
    raise ValueError(f"{what} {name!r} is not one of {', '.join(names)}")


@functools.cache
def context(backend: int, device: int, threads: int) -> c_void_p:
    """A context that stays open for the life of the process. OMP_NUM_THREADS counts as it is then."""
    opened, asked = c_void_p(), os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if not threads and asked.isdecimal():
        threads = min(int(asked), len(os.sched_getaffinity(0)))
    check(library.fermisolve_open(backend, device, threads, byref(opened)))
    return opened


os.register_at_fork(after_in_child=context.cache_clear)  # a context's threads do not survive a fork
