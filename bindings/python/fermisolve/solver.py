"""Solving arrays in host or GPU memory."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from ._arrays import HostArrays, arrays_for
from ._batches import as_number, make_batch
from ._call import Request
from ._library import BACKENDS, BOLTZMANN, IN_EV, SMEARINGS, UNITS, number_of
from ._plans import PLAIN_TYPES, Plan
from ._sweeps import Batch
from .mesh import Mesh
from .results import AT_MU, BASIC, PROPERTIES, Evaluation, Result

_COLUMNS = ("status", "missed_gap", *BASIC)


class _Shaped(Protocol):
    @property
    def shape(self) -> Any: ...


_Array = TypeVar("_Array", bound=_Shaped)


def prepare(
    levels: Any,
    electrons: Any,
    mu: Any = None,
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
    check: bool = False,
) -> tuple[HostArrays, Request, Batch, tuple[int, ...]]:
    """Checks the arguments of `solve` or `evaluate`. The last of its results is the shape of one system."""
    if mesh is not None and kT is None and temperature is None:
        kT = 0.0
    if (kT is None) == (temperature is None):
        raise ValueError("give one of kT and temperature")
    arrays = arrays_for(levels, weights, electrons, excess, kT, temperature, mu)
    in_ev = IN_EV[number_of("unit", unit, UNITS)]
    numbers = (
        math.nan if electrons is None and mu is not None else as_number(arrays, electrons),
        0.0 if excess is None else as_number(arrays, excess),
        as_number(arrays, temperature, BOLTZMANN / in_ev) if kT is None else as_number(arrays, kT),
        math.nan if guess is None else as_number(arrays, guess),
        math.nan if mu is None else as_number(arrays, mu),
    )
    batch, system, rounded = make_batch(arrays, levels, weights, numbers, offsets, system_axes)
    method = number_of("smearing", smearing, SMEARINGS)
    if order != 1 and SMEARINGS[method] != "methfessel-paxton":
        raise ValueError(f"order is {order}, but only methfessel-paxton has orders")
    if mesh is not None and not SMEARINGS[method].startswith("tetrahedra"):
        raise ValueError(f"a mesh needs a tetrahedron method, and the smearing is {smearing}")
    request = Request(
        _COLUMNS + (PROPERTIES if properties else ()) + (() if mu is None else AT_MU),
        bool(occupations),
        method,
        order,
        (1e-6 if rounded else 1e-12) if closed_shell_tolerance is None else float(closed_shell_tolerance),
        mu is not None,
        number_of("backend", backend, BACKENDS),
        device,
        threads,
        bool(check),
        0.05 / in_ev,
        None if mesh is None else mesh.record(system, diagonal, share_within),
    )
    return arrays, request, batch, system


def _results(kind: Any, levels: Any, offsets: Any, prepared: tuple[HostArrays, Request, Batch, tuple[int, ...]]) -> Any:
    arrays, request, batch, system = prepared
    results = arrays.solve(request, batch)
    del results["missed_gap"]
    filled, starts = results["occupations"], batch.offsets
    if filled is not None and starts is not None and offsets is None:
        results["occupations"] = [
            filled[..., starts[s] : starts[s + 1]].reshape((*filled.shape[:-1], *arrays.convert(own, "float64").shape))
            for s, own in enumerate(levels)
        ]
    elif filled is not None:
        results["occupations"] = filled.reshape((*filled.shape[:-1], *system))
    return kind(**results)


@functools.lru_cache(maxsize=256)
def _plan(levels: Any, weights: Any, kelvin: bool, settings: tuple[Any, ...]) -> Plan | None:
    """For levels and weights of that shape and type, or None if they need converting."""
    given: list[Any] = [1.0 if array is None else np.empty(*array) for array in (levels, weights)]
    widths = (None, 1.0) if kelvin else (1.0, None)
    _, request, batch, _ = prepare(given[0], 1.0, None, *widths, given[1], 0.0, None, None, *settings)
    for own, taken in zip(given, batch[:2], strict=True):
        if type(own) is not type(taken) or (np.ndim(own) and (own.dtype, own.size) != (taken.dtype, taken.size)):
            return None
    return Plan(request, batch, batch.numbers[2]) if batch.levels.size else None


@overload
def solve(levels: Sequence[Any], electrons: Any, **options: Any) -> Result[NDArray[Any]]: ...
@overload
def solve(levels: _Array, electrons: Any, **options: Any) -> Result[_Array]: ...
def solve(  # type: ignore[misc]
    levels: Any,
    electrons: Any,
    *,
    kT: Any = None,
    temperature: Any = None,
    weights: Any = 1.0,
    excess: Any = 0.0,
    guess: Any = None,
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
    check: bool = False,
) -> Result[Any]:
    """Finds each system's mu such that sum(weights * f((levels - mu) / kT)) = electrons + excess.

    Levels with one axis are one system, or with `offsets` many; so is a list of arrays of different lengths. Otherwise
    the first `system_axes` axes count systems. Weights broadcast against the levels. The other numbers broadcast
    against the systems, and their further axes make a sweep. Give kT, in the unit of the levels, or a temperature in
    kelvin together with that `unit`.

    CuPy, PyTorch and JAX arrays are solved where they are, and give results of their own kind. Those of PyTorch and
    JAX are differentiable. `device` and `threads` apply to host arrays.

    The tetrahedron methods need a `mesh`, use no weights, and have kT = 0 unless you give one.
    Masked levels and weights take no part. `closed_shell_tolerance` is 1e-12, or 1e-6 for float32 weights.

    A system with bad numbers gets NaN results, a `Status` of 16 or more and, unless its arrays are on a GPU, a warning.
    With `check` it raises `RefusedError`.
    """
    method = system_axes, smearing, order, mesh, diagonal, share_within, closed_shell_tolerance, unit
    settings = *method, occupations, properties, backend, device, threads, check
    if (
        type(levels) is np.ndarray
        and offsets is mesh is None
        and electrons is not None
        and (kT is None) != (temperature is None)
        and {type(electrons), type(excess), type(kT), type(temperature), type(guess)} <= PLAIN_TYPES
        and ((each := type(weights) is np.ndarray) or type(weights) in PLAIN_TYPES)
        and (
            plan := _plan(
                (levels.shape, levels.dtype), (weights.shape, weights.dtype) if each else None, kT is None, settings
            )
        )
    ):
        return plan.solve(levels, weights, electrons, excess, temperature if kT is None else kT, guess)
    prepared = prepare(levels, electrons, None, kT, temperature, weights, excess, guess, offsets, *settings)
    return _results(Result, levels, offsets, prepared)  # type: ignore[no-any-return]


@overload
def evaluate(levels: Sequence[Any], mu: Any, **options: Any) -> Evaluation[NDArray[Any]]: ...
@overload
def evaluate(levels: _Array, mu: Any, **options: Any) -> Evaluation[_Array]: ...
def evaluate(levels: Any, mu: Any, **options: Any) -> Evaluation[Any]:
    """The count and the other results at a given mu. It takes the keywords of `solve`.

    `electrons` is optional: it sets the filling from which `excess`, `n` and `p` count.
    """
    if mu is None:
        raise ValueError("give mu")
    prepared = prepare(levels, options.pop("electrons", None), mu, **options)
    return _results(Evaluation, levels, options.get("offsets"), prepared)  # type: ignore[no-any-return]
