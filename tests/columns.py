"""The library's sweeps, given mu and named columns, as a C caller reaches them."""

import numpy as np
from fermisolve._library import BACKENDS, SMEARINGS, Axis, Column, check, context, library, new_problem


def solve_columns(backend, names, levels, weights, smearing="fermi-dirac", order=1, **numbers):
    """One system. A number may be an array, which makes a sweep axis; the last such varies fastest."""
    levels, weights = np.array(levels, float), np.array(np.broadcast_to(weights, np.shape(levels)), float)
    problem = new_problem()
    problem.length, problem.levels, problem.weights = levels.size, levels.ctypes.data, weights.ctypes.data
    problem.smearing, problem.order, problem.mu_given = SMEARINGS.index(smearing), order, "mu" in numbers
    axes = {name: np.array(value, float) for name, value in numbers.items() if np.ndim(value)}
    for name, value in reversed(numbers.items()):
        if name in axes:
            setattr(problem, f"{name}_axis", Axis(axes[name].ctypes.data, len(value), problem.points))
            problem.points *= len(value)
        else:
            getattr(problem, name).value = value
    shape = [len(axis) for axis in axes.values()]
    results = {name: np.empty(shape, "i8" if name in ("status", "passes") else "f8") for name in names}
    columns = (Column * len(names))(*(Column(name.encode(), results[name].ctypes.data) for name in names))
    opened = context(BACKENDS.index(backend), 0, 0)
    check(library.fermisolve_solve_columns(opened, problem, columns, len(names), None))
    return results
