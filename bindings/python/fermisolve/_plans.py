"""The checks and packing of a call, kept for the next with the same shapes and settings.

A loop over short systems would otherwise spend its time on those. A plan serves NumPy levels with plain numbers.
"""

import math
import struct
from typing import Any

import numpy as np

from ._arrays import HOST
from ._call import Request, describe_spectra, judge, pack_columns, pack_problem
from ._library import PROBLEM, check, context, library
from ._sweeps import Batch
from .results import PROPERTIES, Result

PLAIN_TYPES = {float, int, np.float64, np.int64, type(None)}

# A fermisolve_problem in which only the levels, the weights and the values of the next four numbers are open.
_OPEN = struct.Struct("32sPPd" + "16xd" * 4)
_PROBLEM = struct.Struct(f"{_OPEN.format}{PROBLEM.size - _OPEN.size}s")


class Plan:
    def __init__(self, request: Request, batch: Batch, kT_scale: float) -> None:
        problem = pack_problem(
            request, describe_spectra(batch.levels, batch.weights, None, batch.longest(), lambda _: 0), batch.numbers
        )
        self.head, self.tail, self.request, self.kT_scale = problem[:32], problem[_OPEN.size :], request, kT_scale
        self.shape, self.opened = (
            (len(request.columns), *batch.systems()),
            (request.backend, request.device, request.threads),
        )
        self.row = 8 * math.prod(batch.systems())
        self.blank = dict.fromkeys((*PROPERTIES, "occupations"))

    def solve(self, levels: Any, weights: Any, electrons: Any, excess: Any, width: Any, guess: Any) -> Result[Any]:
        request, address, row = self.request, HOST.address, self.row
        levels, table, names = np.ascontiguousarray(levels), np.empty(self.shape), request.columns
        if type(weights) is np.ndarray:
            weights = np.ascontiguousarray(weights)
            each, weight = address(weights), 1.0
        else:
            each, weight = 0, 1.0 if weights is None else weights
        guess = math.nan if guess is None else guess
        problem = _PROBLEM.pack(
            self.head, address(levels), each, weight, electrons, excess or 0.0, width * self.kT_scale, guess, self.tail
        )
        start, filled = address(table), np.empty(levels.shape) if request.occupations else None
        columns = pack_columns(names, range(start, start + row * len(names), row))
        if code := library.fermisolve_solve_columns(
            context(*self.opened), problem, columns, len(names), None if filled is None else address(filled)
        ):
            check(code)

        result = object.__new__(Result)  # a frozen class's own __init__ is slow
        fields, status = result.__dict__, table.view(np.int64)[0]
        fields.update(self.blank)
        fields.update(zip(names, table))  # noqa: B905 (strict is slower)
        fields["status"], fields["occupations"], missed = status, filled, fields.pop("missed_gap")
        if (status or missed) if table.ndim == 1 else table[:2].view(np.int64).any():
            judge(request, status, missed)
        return result
