"""The checks and structures of a call, kept for the next with the same shapes and settings.

A loop over short systems would otherwise spend its time on those. A plan serves NumPy levels with plain numbers.
"""

import ctypes
import math
from typing import Any

import numpy as np

from ._arrays import HOST
from ._call import Request, describe_spectra, make_problem, report_diagnoses, rows_as_columns
from ._interrupts import poll_function
from ._library import check, context, library
from ._sweeps import Batch
from .results import OPTIONAL, Result

PLAIN_TYPES = {float, int, np.float64, np.int64, type(None)}
MOST_PLANNED_SYSTEMS = 4096  # a plan keeps room for their results


class _Call:
    """A problem and room for its results, which one thread at a time fills in and solves."""

    def __init__(self, request: Request, batch: Batch) -> None:
        spectra = describe_spectra(batch.levels, batch.weights, None, batch.longest(), address=lambda _: 0)
        self.problem = make_problem(request, spectra, batch.addressed(HOST.address))
        self.address = ctypes.addressof(self.problem)
        self.table = np.empty((len(request.columns), *batch.systems()))
        self.columns = rows_as_columns(request.columns, HOST.address(self.table), spectra.systems)
        # Looking up a structure within a structure is slow.
        self.electrons = self.problem.electrons
        self.excess = self.problem.excess
        self.kT = self.problem.kT
        self.guess = self.problem.guess


class Plan:
    def __init__(self, request: Request, batch: Batch, kT_scale: float) -> None:
        self.request = request
        self.kT_scale = kT_scale
        self.backend = request.backend, request.device, request.threads
        self.blank = dict.fromkeys(OPTIONAL)
        self.idle: list[_Call] = []
        # Only the arrays' shapes and types are needed, so they take no memory.
        levels, weights = (
            array if isinstance(array, float) else np.broadcast_to(np.zeros((), array.dtype), array.shape)
            for array in (batch.levels, batch.weights)
        )
        self.batch = batch._replace(levels=levels, weights=weights)

    def run(self, levels: Any, weights: Any, electrons: Any, excess: Any, width: Any, guess: Any) -> tuple[Any, Any]:
        """The table of the request's columns, and the occupations or None. `electrons` may have one for each system."""
        request = self.request
        try:
            call = self.idle.pop()
        except IndexError:
            call = _Call(request, self.batch)
        problem = call.problem
        levels = np.ascontiguousarray(levels)
        problem.levels = HOST.address(levels)
        if type(weights) is np.ndarray:
            weights = np.ascontiguousarray(weights)
            problem.weights = HOST.address(weights)
        else:
            problem.weight = 1.0 if weights is None else weights
        problem.poll = poll_function()
        if type(electrons) is np.ndarray:
            electrons = np.ascontiguousarray(electrons, float)
            call.electrons.data = HOST.address(electrons)
            call.electrons.stride = 1
        else:
            call.electrons.data = None
            call.electrons.value = electrons
        call.excess.value = excess or 0.0
        call.kT.value = width * self.kT_scale
        call.guess.value = math.nan if guess is None else guess
        occupations = np.empty(levels.shape) if request.occupations else None
        code = library.fermisolve_solve_columns(
            context(*self.backend),
            call.address,
            call.columns,
            len(request.columns),
            None if occupations is None else HOST.address(occupations),
        )
        if code:
            check(code)
        table = call.table.copy()
        self.idle.append(call)
        integers = table.view(np.int64)
        if (integers[0] or integers[1]) if table.ndim == 1 else integers[:2].any():
            report_diagnoses(request, integers[0], integers[1])
        return table, occupations

    def result_of(self, fields: Any) -> Result[Any]:
        result = object.__new__(Result)  # a frozen class's own __init__ is slow
        result.__dict__.update(self.blank)
        result.__dict__.update(fields)
        return result

    def solve(self, *numbers: Any) -> Result[Any]:
        """Takes the arguments of `run`."""
        table, occupations = self.run(*numbers)
        result = self.result_of(zip(self.request.columns, table))  # noqa: B905 (strict is slower)
        fields = result.__dict__
        del fields["warnings"]
        fields["status"] = fields["status"].view(np.int64)
        fields["occupations"] = occupations
        return result
