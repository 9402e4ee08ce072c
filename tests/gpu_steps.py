"""The solver on a CPU, with the room that a GPU's teams have; see c/gpu_steps.c."""

import ctypes
from typing import Any, NamedTuple

import numpy as np
from fermisolve._batches import HostProblem
from fermisolve._library import check, library
from fermisolve._structures import Axis, ResultRecord
from fermisolve.solver import prepare
from support import BUILD


class Solved(NamedTuple):
    held: HostProblem
    results: Any
    passes: Any
    bytes_read: Any

    def validate(self):
        """Raises unless the reference agrees with every result."""
        validation = (ctypes.c_double * 5)()
        for item in range(len(self.results)):
            result = ctypes.c_void_p(self.results[item:].ctypes.data)
            check(
                library.fermisolve_validate(ctypes.byref(self.held.problem), ctypes.c_int64(item), result, validation)
            )


def solve_in_gpu_steps(levels, electrons, excesses=None, **options):
    """`excesses` makes a sweep."""
    _, request, batch, _ = prepare(levels, electrons, **options)
    held = HostProblem(request, batch)
    if excesses is not None:
        held.problem.points = len(excesses)
        held.problem.excess_axis = Axis(excesses.ctypes.data, len(excesses), 1)
    items = held.problem.systems * max(1, held.problem.points)
    outputs = np.empty(items, np.dtype(ResultRecord)), *np.empty((2, items), np.int64)
    addresses = [ctypes.c_void_p(array.ctypes.data) for array in outputs]
    assert ctypes.CDLL(str(BUILD / "libgpu_steps.so")).solve_in_gpu_steps(ctypes.byref(held.problem), *addresses) == 0
    return Solved(held, *outputs)
