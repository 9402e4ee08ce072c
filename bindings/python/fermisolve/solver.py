"""Solving arrays in host or GPU memory."""

import ctypes
import dataclasses
import math
import warnings
from typing import Any

import numpy as np

from ._arrays import HostArrays, arrays_for, filled, is_single, joined, without_masks
from ._library import (
    BACKENDS,
    SMEARINGS,
    Column,
    FermisolveWarning,
    Values,
    check,
    context,
    library,
    new_problem,
    number_of,
)
from .mesh import Mesh

UNITS = ("eV", "Ry", "Ha")
_IN_EV = (1, 27.211386245988 / 2, 27.211386245988)
_BASIC = ("missed_gap", "mu", "energy", "entropy", "free_energy", "residual", "status")
_PROPERTIES = ("dn_dmu", "heat_capacity", "vbm", "cbm", "n", "p")


@dataclasses.dataclass(frozen=True)
class Result:
    """One value per system, in arrays of the same kind as the levels. What was not asked for is None."""

    mu: Any
    energy: Any
    entropy: Any
    free_energy: Any
    residual: Any
    status: Any
    dn_dmu: Any = None
    heat_capacity: Any = None
    vbm: Any = None
    cbm: Any = None
    n: Any = None
    p: Any = None
    occupations: Any = None


class _Batch:
    """A fermisolve_problem, and the arrays that it points to."""

    def __init__(self, arrays: HostArrays, levels: Any, offsets: Any, system_axes: int) -> None:
        self.arrays = arrays
        self.held: list[Any] = []
        single = is_single(levels)
        self.levels = arrays.convert(levels, "float32" if single else "float64")
        self.problem = new_problem()
        self.problem.levels, self.problem.level_type = self.hold(self.levels), single
        shape = tuple(self.levels.shape)
        if not 0 <= system_axes < max(2, len(shape)) or not shape:
            raise ValueError(f"levels of shape {shape} have no axis left after {system_axes} for the systems")
        self.axes = 0 if len(shape) == 1 else system_axes
        self.shape = shape[: self.axes]
        self.problem.length = math.prod(shape[self.axes :])
        if offsets is not None:
            self.set_offsets(offsets)
        self.problem.systems = math.prod(self.shape)

    def hold(self, array: Any) -> int:
        self.held.append(array)
        return self.arrays.address(array)

    def set_offsets(self, offsets: Any) -> None:
        listed = np.asarray(offsets if arrays_for(offsets).device is None else offsets.tolist())
        if self.levels.ndim != 1 or listed.ndim != 1 or listed.dtype.kind not in "iu":
            raise ValueError("offsets must be a list of integers, and the levels must then have one axis")
        lengths = np.diff(listed.astype(np.int64))
        if not listed.size or listed[0] != 0 or listed[-1] != len(self.levels) or (lengths < 0).any():
            raise ValueError(f"offsets must rise from 0 to the number of levels, {len(self.levels)}")
        self.problem.offsets = self.hold(self.arrays.convert(listed.astype(np.int64), "int64"))
        self.problem.length = int(lengths.max(initial=0))
        self.shape = lengths.shape

    def spread(self, name: str, array: Any, shape: tuple[int, ...]) -> int:
        try:
            spread = self.arrays.module.broadcast_to(array, shape)
        except (ValueError, RuntimeError):
            raise ValueError(f"{name} of shape {tuple(array.shape)} cannot broadcast to {shape}") from None
        return self.hold(self.arrays.convert(spread, "float64"))

    def set_weights(self, weights: Any) -> None:
        if np.isscalar(weights):
            self.problem.weight = weights
            return
        array = self.arrays.convert(weights, "float64")
        shape = tuple(self.levels.shape)
        if math.prod(array.shape) == 1 and array.ndim < max(2, len(shape)):
            self.problem.weight = array.item()
            return
        self.problem.shared_weights = self.axes > 0 and array.ndim <= len(shape) - self.axes
        self.problem.weights = self.spread(
            "weights", array, shape[self.axes :] if self.problem.shared_weights else shape
        )

    def column(self, name: str, values: Any, scale: float = 1) -> Values:
        if np.isscalar(values):
            return Values(None, 0, np.float64(values) * scale)  # type: ignore[arg-type]
        array = self.arrays.convert(filled(values), "float64")
        return Values(self.spread(name, array if scale == 1 else array * scale, self.shape or (1,)), 1, 0)


def _warn_of_missed_gaps(gaps: Any, least: float) -> None:
    if gaps.size and gaps.max() > least:
        missed = np.flatnonzero(gaps > least)
        warnings.warn(
            f"{len(missed)} of the systems, first number {missed[0]}: the count misses a closed shell at a gap by under "
            "1e-6 of itself, which dopes the system; if rounded weights are the cause, pass "
            "closed_shell_tolerance=1e-6, and if it is meant, pass it as excess",
            FermisolveWarning,
            stacklevel=3,
        )


def solve(
    levels: Any,
    electrons: Any,
    *,
    kT: Any = None,
    temperature: Any = None,
    weights: Any = 1.0,
    excess: Any = 0.0,
    guess: Any = math.nan,
    offsets: Any = None,
    system_axes: int = 1,
    smearing: str = "fermi-dirac",
    order: int = 1,
    mesh: Mesh | None = None,
    diagonal: int | str = "shortest",
    share_within: float = 0,
    closed_shell_tolerance: float | None = None,
    unit: str = "eV",
    occupations: bool = False,
    properties: bool = False,
    backend: str = "auto",
    device: int = 0,
    threads: int = 0,
) -> Result:
    """Finds each system's mu such that sum(weights * f((levels - mu) / kT)) = electrons + excess.

    Levels with one axis are one system, or with `offsets` many. Otherwise the first `system_axes` axes count
    systems. Weights broadcast against the levels. The other numbers are scalars or have one value per system.
    Give kT, in the unit of the levels, or a temperature in kelvin together with that `unit`.

    Contiguous CuPy and PyTorch levels of float64 or float32 are solved in place on their own GPU, on the current
    stream, and the results stay there. `device` and `threads` apply to host arrays.

    The tetrahedron methods need a `mesh`, use no weights, and have kT = 0 unless you give one.
    Masked levels and weights take no part. `closed_shell_tolerance` is 1e-12, or 1e-6 for float32 weights.

    A system with bad numbers raises nothing: it gets NaN results and a `Status` of 16 or more.
    """
    if mesh is not None and kT is None and temperature is None:
        kT = 0.0
    if (kT is None) == (temperature is None):
        raise ValueError("give one of kT and temperature")
    levels, weights = without_masks(joined(levels), joined(weights))
    arrays = arrays_for(levels)
    in_ev = _IN_EV[number_of("unit", unit, UNITS)]
    backend_number = number_of("backend", backend, BACKENDS)
    with arrays.selected():
        batch = _Batch(arrays, levels, offsets, system_axes)
        batch.set_weights(weights)
        problem = batch.problem
        boltzmann = 1.380649e-23 / 1.602176634e-19 / in_ev
        problem.kT = batch.column("temperature", temperature, boltzmann) if kT is None else batch.column("kT", kT)
        problem.electrons = batch.column("electrons", electrons)
        problem.excess = batch.column("excess", excess)
        problem.guess = batch.column("guess", math.nan if guess is None else guess)
        problem.smearing = number_of("smearing", smearing, SMEARINGS)
        if order != 1 and SMEARINGS[problem.smearing] != "methfessel-paxton":
            raise ValueError(f"order is {order}, but only methfessel-paxton has orders")
        problem.order = order
        if mesh is not None:
            if not SMEARINGS[problem.smearing].startswith("tetrahedra"):
                raise ValueError(f"a mesh needs a tetrahedron method, and the smearing is {smearing}")
            record, held = mesh.record(tuple(batch.levels.shape[batch.axes :]), diagonal, share_within)
            problem.mesh = ctypes.pointer(record)
            batch.held += held
        if closed_shell_tolerance is not None or is_single(weights):
            problem.closed_shell_tolerance = 1e-6 if closed_shell_tolerance is None else closed_shell_tolerance

        names = _BASIC + _PROPERTIES if properties else _BASIC
        table = arrays.empty((len(names), *batch.shape))
        start, size = arrays.address(table), 8 * problem.systems
        columns = (Column * len(names))(*((name.encode(), start + row * size) for row, name in enumerate(names)))
        fillings = arrays.empty(tuple(batch.levels.shape)) if occupations else None
        outputs = columns, len(names), arrays.address(fillings) if occupations else None
        if arrays.device is None:
            check(library.fermisolve_solve_columns(context(backend_number, device, threads), problem, *outputs))
            _warn_of_missed_gaps(table[0], 0.05 / in_ev)
        else:
            opened = context(backend_number or BACKENDS.index("gpu"), arrays.device, 1)
            check(library.fermisolve_solve_columns_device(opened, problem, *outputs, arrays.stream()))

    results = {name: table[row] for row, name in enumerate(names) if row}
    results["status"] = table.view(arrays.module.int64)[names.index("status")]
    return Result(**results, occupations=fillings)
