"""Levels that stay in the backend's memory from one step to the next."""

import ctypes
import math
import weakref
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import prepare
from ._arrays import HOST
from ._batches import HostProblem, as_number, per_system
from ._call import report_diagnoses
from ._library import BOLTZMANN, IN_EV, check, context, library
from ._structures import ResultRecord, Values
from .results import Result

_RECORD = np.dtype(ResultRecord)


class Resident:
    """A batch for a loop in which few levels change. Each solve starts from the last one's mu.

    It takes host arrays and the keywords of `solve`, but no sweep, mesh or occupations. It is not thread-safe.
    """

    def __init__(self, levels: Any, electrons: ArrayLike, **options: Any) -> None:
        arrays, request, batch, _ = prepare(levels, electrons, **options)
        if arrays is not HOST or request.occupations:
            raise ValueError("a resident batch takes NumPy arrays, and gives no occupations")
        self._request = request
        self._shape = batch.systems()
        self._type = batch.levels.dtype
        self._columns = [name for name in _RECORD.names or () if name in request.columns]
        self._handle = ctypes.c_void_p()
        held = HostProblem(request, batch)
        opened = context(request.backend, request.device, request.threads)
        check(library.fermisolve_resident_create(opened, ctypes.byref(held.problem), ctypes.byref(self._handle)))
        self._destroy = weakref.finalize(self, library.fermisolve_resident_destroy, self._handle.value)

    def update(self, levels: ArrayLike, first: int = 0) -> None:
        """Replaces the levels from flat index `first` of the whole batch on."""
        values = np.ascontiguousarray(np.ma.filled(np.ma.asarray(levels, self._type), math.nan))
        check(library.fermisolve_resident_update(self._handle, first, values.size, HOST.address(values)))

    def set(
        self,
        *,
        electrons: ArrayLike | None = None,
        excess: ArrayLike | None = None,
        kT: ArrayLike | None = None,
        temperature: ArrayLike | None = None,
    ) -> None:
        """Replaces the numbers that are given. An excess has the unit of the one that the batch was made with."""
        if temperature is not None:
            if kT is not None:
                raise ValueError("give only one of kT and temperature")
            kT = as_number(HOST, temperature, BOLTZMANN[IN_EV.index(self._request.unit_in_ev)])
        given = {"electrons": electrons, "excess": excess, "kT": kT}
        held = [None if new is None else per_system(name, new, self._shape) for name, new in given.items()]
        values = [None if array is None else Values(data=HOST.address(array), stride=1) for array in held]
        check(library.fermisolve_resident_set(self._handle, *values))

    def solve(self) -> Result[NDArray[Any]]:
        records = np.empty(self._shape, _RECORD)
        check(library.fermisolve_resident_solve(self._handle, HOST.address(records)))
        results = {name: records[name][()] for name in self._columns}
        if results["status"].any():
            report_diagnoses(self._request, results["status"], 0)
        return Result(**results)

    def close(self) -> None:
        """Frees the batch now. Leaving a `with` block does so too."""
        self._destroy()
        self._handle = ctypes.c_void_p()

    def __enter__(self) -> "Resident":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
