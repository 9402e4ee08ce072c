"""The library's sweeps, given mu and named columns, as a C caller reaches them."""

import ctypes
from ctypes import Structure, c_char_p, c_int64, c_void_p

import numpy as np
from fermisolve._library import BACKENDS, SMEARINGS, Problem, Values, check, context, library


class Axis(Structure):
    _fields_ = (("values", c_void_p), ("count", c_int64), ("repeat", c_int64))


class Sweep(Structure):
    _fields_ = (
        ("first", Problem),
        ("points", c_int64),
        *((f"{name}_axis", Axis) for name in ("kT", "excess", "mu")),
        ("excess_scale", Values),
        ("mu", Values),
        ("mu_given", c_int64),
    )


class Column(Structure):
    _fields_ = (("name", c_char_p), ("data", c_void_p))


def solve_columns(backend, names, levels, weights, smearing="fermi-dirac", order=1, **numbers):
    """One system. A number may be an array, which makes a sweep axis; the last such varies fastest."""
    levels, weights = np.array(levels, float), np.array(np.broadcast_to(weights, np.shape(levels)), float)
    sweep = Sweep()
    library.fermisolve_problem_init(ctypes.byref(sweep), ctypes.c_size_t(ctypes.sizeof(sweep)))
    problem = sweep.first
    problem.length, problem.levels, problem.weights = levels.size, levels.ctypes.data, weights.ctypes.data
    problem.smearing, problem.order, sweep.mu_given = SMEARINGS.index(smearing), order, "mu" in numbers
    axes = {name: np.array(value, float) for name, value in numbers.items() if np.ndim(value)}
    for name, value in reversed(numbers.items()):
        if name in axes:
            setattr(sweep, f"{name}_axis", Axis(axes[name].ctypes.data, len(value), sweep.points))
            sweep.points *= len(value)
        else:
            getattr(sweep if name == "mu" else problem, name).value = value
    shape = [len(axis) for axis in axes.values()]
    results = {name: np.empty(shape, "i8" if name in ("status", "passes") else "f8") for name in names}
    columns = (Column * len(names))(*(Column(name.encode(), results[name].ctypes.data) for name in names))
    opened = context(BACKENDS.index(backend), 0, 0)
    check(library.fermisolve_solve_columns(opened, ctypes.byref(sweep), columns, len(names), None))
    return results
