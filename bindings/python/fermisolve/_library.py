"""libfermisolve through ctypes: its functions, its names, its errors and its warnings."""

import enum
import functools
import itertools
import os
import re
import sys
import warnings
from collections.abc import Callable
from ctypes import CDLL, POINTER, byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

from ._interrupts import STOPPED, raise_caught
from ._structures import Values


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


LIBRARY_PATH = os.environ.get("FERMISOLVE_LIBRARY") or str(Path(__file__).parent / "lib" / "libfermisolve.so")
library = CDLL(LIBRARY_PATH)
library.fermisolve_version.restype = c_char_p
library.fermisolve_last_error.restype = c_char_p
library.fermisolve_unit_in_ev.restype = c_double
library.fermisolve_boltzmann.restype = c_double
library.fermisolve_problem_init.argtypes = (c_void_p, c_size_t)
library.fermisolve_open.argtypes = (c_int, c_int, c_int, POINTER(c_void_p))
library.fermisolve_solve_columns.argtypes = (c_void_p, c_void_p, c_void_p, c_int, c_void_p)
library.fermisolve_solve_columns_device.argtypes = (*library.fermisolve_solve_columns.argtypes, c_void_p)
library.fermisolve_pull_back.argtypes = (c_void_p, c_void_p, c_void_p)
library.fermisolve_pull_back_device.argtypes = (c_void_p, c_void_p, c_void_p, c_void_p)
library.fermisolve_resident_create.argtypes = (c_void_p, c_void_p, POINTER(c_void_p))
library.fermisolve_resident_update.argtypes = (c_void_p, c_int64, c_int64, c_void_p)
library.fermisolve_resident_set.argtypes = (c_void_p, POINTER(Values), POINTER(Values), POINTER(Values))
library.fermisolve_resident_update_device.argtypes = (c_void_p, c_int64, c_int64, c_void_p, c_void_p)
library.fermisolve_resident_occupy.argtypes = (c_void_p, c_void_p, c_void_p)
library.fermisolve_resident_occupy_device.argtypes = (c_void_p, c_void_p, c_void_p, c_void_p)
library.fermisolve_resident_destroy.argtypes = (c_void_p,)


def _texts(function_name: str) -> tuple[str, ...]:
    """What a function gives for the numbers from 0 until it gives NULL."""
    function = getattr(library, function_name)
    function.restype = c_char_p
    texts: Callable[[int], bytes] = function
    return tuple(text.decode() for text in itertools.takewhile(bool, map(texts, itertools.count())))


BACKENDS = _texts("fermisolve_backend_name")
SMEARINGS = _texts("fermisolve_smearing_name")
POINTWISE = _texts("fermisolve_pointwise_name")
WARNINGS = _texts("fermisolve_warning_text")
UNITS = _texts("fermisolve_unit_name")
IN_EV = tuple(library.fermisolve_unit_in_ev(unit) for unit in range(len(UNITS)))
BOLTZMANN = tuple(library.fermisolve_boltzmann(unit) for unit in range(len(UNITS)))  # in each unit per kelvin


def version() -> str:
    return str(library.fermisolve_version().decode())


def in_keywords(message: str) -> str:
    """The library calls a setting by its key in a config, such as input.gap. Here it is the keyword gap."""
    return re.sub(r"(?<![\w/.-])(input|solver|sweep|defects)\.(?!h5|csv|ini)(?=[a-z])", "", message)


def check(code: int) -> None:
    """Raises the exception for a library call's error code."""
    if not code:
        return
    if code == STOPPED:
        raise_caught()
    kind = {1: ValueError, 2: MemoryError, 5: OSError}.get(code, FermisolveError)
    raise kind(in_keywords(library.fermisolve_last_error().decode(errors="replace")))


def warn(message: str) -> None:
    """Blames the first caller outside this package."""
    level = 1
    frame = sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level += 1
        frame = frame.f_back
    warnings.warn(in_keywords(message), FermisolveWarning, stacklevel=level)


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
    opened = c_void_p()
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if not threads and asked.isdecimal():
        threads = min(int(asked), len(os.sched_getaffinity(0)))
    check(library.fermisolve_open(backend, device, threads, byref(opened)))
    return opened


os.register_at_fork(after_in_child=context.cache_clear)  # a context's threads do not survive a fork
