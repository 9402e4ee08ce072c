"""Levels that stay in the backend's memory from one step to the next."""

import ctypes
import math
import weakref
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import HOST
from ._batches import as_number, per_system, without_sweep
from ._call import judge, pack_problem
from ._library import BOLTZMANN, IN_EV, UNITS, Values, check, context, library, number_of
from .results import BASIC, PROPERTIES, Result
from .solver import prepare

_RECORD = (*BASIC, "status", *PROPERTIES)  # and four spare doubles


class Resident:
    """A batch for a loop in which few levels change. Each solve starts from the last one's mu.

    It takes host arrays and the keywords of `solve`, but no sweep, mesh or occupations. It is not thread-safe.
    """

    def __init__(self, levels: Any, electrons: ArrayLike, **options: Any) -> None:
        arrays, self._request, batch, _ = prepare(levels, electrons, **options)
        if arrays is not HOST or self._request.occupations:
            raise ValueError("a resident batch takes NumPy arrays, and gives no occupations")
        self._shape, self._type = batch.systems(), batch.levels.dtype
        self._boltzmann = BOLTZMANN / IN_EV[number_of("unit", options.get("unit", "eV"), UNITS)]
        held, spectra, numbers = without_sweep(batch)
        problem = pack_problem(self._request, spectra, numbers)
        opened = context(self._request.backend, self._request.device, self._request.threads)
        self._handle = ctypes.c_void_p()
        check(library.fermisolve_resident_create(opened, problem, ctypes.byref(self._handle)))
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
        """Replaces the numbers that are given."""
        if temperature is not None:
            if kT is not None:
                raise ValueError("give only one of kT and temperature")
            kT = as_number(HOST, temperature, self._boltzmann)
        given = {"electrons": electrons, "excess": excess, "kT": kT}
        held = [None if new is None else per_system(name, new, self._shape) for name, new in given.items()]
        values = [None if array is None else Values(HOST.address(array), 1, 0) for array in held]
        check(library.fermisolve_resident_set(self._handle, *values))

    def solve(self) -> Result[NDArray[Any]]:
        records = np.empty((*self._shape, len(_RECORD) + 4))
        check(library.fermisolve_resident_solve(self._handle, HOST.address(records)))
        results = {name: records[..., at][()] for at, name in enumerate(_RECORD) if name in self._request.columns}
        results["status"] = results["status"].view(np.int64)
        judge(self._request, results["status"], 0.0)
        return Result(**results)

    def close(self) -> None:
        """Frees the batch now. Leaving a `with` block does so too."""
        self._destroy()
        self._handle = ctypes.c_void_p()

    def __enter__(self) -> "Resident":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
