"""The library's sweeps, given mu and named columns, including those that `solve` does not show."""

import numpy as np
from fermisolve._arrays import HOST
from fermisolve._sweeps import solve_broadcast
from fermisolve.solver import prepare


def solve_columns(backend, names, levels, weights, smearing="fermi-dirac", order=1, electrons=None, **numbers):
    """One system. A number may be an array, which makes a sweep axis; the results have those in the order given."""
    axes = [name for name, value in numbers.items() if np.ndim(value)]
    numbers |= dict(zip(axes, np.ix_(*(np.array(numbers[name], float) for name in axes)), strict=True))
    method = {"smearing": smearing, "order": order, "backend": backend}
    _, request, batch, _ = prepare(
        np.ravel(levels), electrons, weights=np.broadcast_to(weights, np.shape(levels)).ravel(), **method, **numbers
    )
    table, _ = solve_broadcast(HOST, request._replace(columns=tuple(names)), batch)
    return {
        name: row.view("i8") if name in ("status", "passes", "bytes_read", "condition") else row
        for name, row in zip(names, table, strict=True)
    }
