"""Levels that stay in the backend's memory from one step to the next."""

import ctypes
import functools
import math
import sys
import weakref
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import prepare
from ._arrays import HOST
from ._batches import HostProblem, as_number, per_system
from ._call import report_diagnoses
from ._library import BOLTZMANN, IN_EV, check, context, library
from ._structures import ResultRecord, Values
from .results import Result
from .solver import shaped_like_levels

_RECORD = np.dtype(ResultRecord)


def _on_gpu(array: Any, kind: np.dtype[Any]) -> tuple[int, int, int]:
    """The address and size of a CuPy or PyTorch array, and the stream whose work comes first."""
    interface = array.__cuda_array_interface__
    if np.dtype(interface["typestr"]) != kind or interface.get("strides") is not None:
        raise ValueError(f"an array on the GPU must be contiguous, and hold {kind.name}")
    stream = interface.get("stream") or 0
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        stream = sys.modules["torch"].cuda.current_stream(array.device).cuda_stream
    return interface["data"][0], math.prod(interface["shape"]), stream


class Resident:
    """A batch for a loop, as in a self-consistent field. Each solve starts from the last one's mu.

    It is made from host arrays and the keywords of `solve`, but takes no sweep or mesh. It is not thread-safe.
    """

    def __init__(self, levels: Any, electrons: ArrayLike, **options: Any) -> None:
        prepared = prepare(levels, electrons, **options)
        arrays, request, batch, _ = prepared
        if arrays is not HOST:
            raise ValueError("a resident batch is made from NumPy arrays")
        self._request = request
        self._shape = batch.systems()
        self._type = batch.levels.dtype
        self._shape_of_levels = batch.levels.shape
        self._arrange = (
            functools.partial(shaped_like_levels, levels=levels, offsets=options.get("offsets"), prepared=prepared)
            if request.occupations
            else None
        )
        self._columns = [name for name in _RECORD.names or () if name in request.columns]
        self._handle = ctypes.c_void_p()
        held = HostProblem(request, batch)
        opened = context(request.backend, request.device, request.threads)
        check(library.fermisolve_resident_create(opened, ctypes.byref(held.problem), ctypes.byref(self._handle)))
        self._destroy = weakref.finalize(self, library.fermisolve_resident_destroy, self._handle.value)

    def update(self, levels: Any, first: int = 0) -> None:
        """Replaces the levels from flat index `first` of the whole batch on. An array on the GPU is copied there."""
        if hasattr(levels, "__cuda_array_interface__"):
            address, size, stream = _on_gpu(levels, self._type)
            check(library.fermisolve_resident_update_device(self._handle, first, size, address, stream))
            return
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

    def solve(self, occupations_out: Any = None) -> Result[Any]:
        """`occupations_out` is an array on the GPU, which then receives the occupations in the batch's flat order."""
        records: Any = np.empty(self._shape, _RECORD)
        occupations = occupations_out
        if occupations_out is not None:
            address, size, stream = _on_gpu(occupations_out, np.dtype(float))
            if size != math.prod(self._shape_of_levels):
                raise ValueError(f"occupations_out has {size} numbers for {math.prod(self._shape_of_levels)} levels")
            check(library.fermisolve_resident_occupy_device(self._handle, HOST.address(records), address, stream))
        elif self._arrange:
            flat = np.empty(self._shape_of_levels)
            check(library.fermisolve_resident_occupy(self._handle, HOST.address(records), HOST.address(flat)))
            occupations = self._arrange(flat)
        else:
            check(library.fermisolve_resident_occupy(self._handle, HOST.address(records), None))
        results = {name: records[name][()] for name in self._columns}
        if results["status"].any():
            report_diagnoses(self._request, results["status"], 0)
        return Result(**results, occupations=occupations)

    def close(self) -> None:
        """Frees the batch now. Leaving a `with` block does so too."""
        self._destroy()
        self._handle = ctypes.c_void_p()

    def __enter__(self) -> "Resident":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
