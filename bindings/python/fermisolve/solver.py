"""Solving arrays in host or GPU memory."""

import functools
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from ._arguments import Prepared, prepare
from ._call import NUMBERS, on_cpu_by_default
from ._plans import MOST_PLANNED_SYSTEMS, PLAIN_TYPES, Plan
from .bands import BandModel
from .mesh import Mesh
from .origin import Origin
from .results import DENSITIES, Evaluation, Result


class _Shaped(Protocol):
    @property
    def shape(self) -> Any: ...


_Array = TypeVar("_Array", bound=_Shaped)


def shaped_like_levels(filled: Any, levels: Any, offsets: Any, prepared: Prepared) -> Any:
    starts = prepared.batch.offsets
    leading = filled.shape[:-1]
    if starts is None or offsets is not None:
        return filled.reshape((*leading, *prepared.system_shape))
    shapes = [prepared.arrays.convert(system, "float64").shape for system in levels]
    return [filled[..., starts[s] : starts[s + 1]].reshape((*leading, *shape)) for s, shape in enumerate(shapes)]


def _results(prepared: Prepared, levels: Any, offsets: Any) -> dict[str, Any]:
    """The fields of a Result."""
    columns = prepared.arrays.solve(prepared.request, prepared.batch)
    results = {DENSITIES.get(name, name): values for name, values in columns.items() if name != "warnings"}
    if results["occupations"] is not None:
        results["occupations"] = shaped_like_levels(results["occupations"], levels, offsets, prepared)
    return results


class _Settings(NamedTuple):
    """The keywords that a plan is made for."""

    system_axes: Any
    smearing: Any
    order: Any
    diagonal: Any
    share_within: Any
    closed_shell_tolerance: Any
    unit: Any
    origin: Any
    occupations: Any
    properties: Any
    backend: Any
    device: Any
    threads: Any
    check: Any


@functools.lru_cache(maxsize=256)
def _plan(levels: Any, weights: Any, of_tensors: bool, in_kelvin: bool, settings: tuple[Any, ...]) -> Plan | None:
    """For levels and any weights of that shape and type, or None if they need converting."""
    some_levels = np.empty(*levels)
    some_weights: Any = 1.0 if weights is None else np.empty(*weights)
    keywords = _Settings(*settings)._asdict() | {"temperature" if in_kelvin else "kT": 1.0}
    _, request, batch, _ = prepare(some_levels, 1.0, weights=some_weights, **keywords)
    for given, taken in (some_levels, batch.levels), (some_weights, batch.weights):
        if type(given) is not type(taken) or (
            np.ndim(given) and (given.dtype, given.size) != (taken.dtype, taken.size)
        ):
            return None
    if request.methods or not batch.levels.size or batch.levels.size > MOST_PLANNED_SYSTEMS * batch.longest():
        return None
    return Plan(
        on_cpu_by_default(request) if of_tensors else request, batch, kT_scale=batch.numbers[NUMBERS.index("kT")]
    )


def _find_plan(of_tensors: bool, in_kelvin: bool, settings: tuple[Any, ...], levels: Any, weights: Any) -> Plan | None:
    weight_kind = (weights.shape, weights.dtype) if type(weights) is np.ndarray else None
    try:
        return _plan((levels.shape, levels.dtype), weight_kind, of_tensors, in_kelvin, settings)
    except TypeError:  # a setting holds a list or an array, which cannot be looked up
        return None


def _solve_tensors(in_kelvin: bool, settings: tuple[Any, ...], *numbers: Any) -> Result[Any] | None:
    torch = sys.modules.get("torch")
    if not torch or not isinstance(numbers[0], torch.Tensor) or torch.compiler.is_compiling():
        return None
    from ._torch_plans import solve_planned

    return solve_planned(functools.partial(_find_plan, True, in_kelvin, settings), *numbers)


@overload
def solve(levels: Sequence[Any] | BandModel, electrons: Any, **options: Any) -> Result[NDArray[Any]]: ...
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
    excess_cm3: Any = None,
    excess_cm2: Any = None,
    volume: Any = None,
    area: Any = None,
    gap: Any = None,
    scissor: Any = None,
    guess: Any = None,
    offsets: Any = None,
    system_axes: int = 1,
    smearing: str | Sequence[str] = "fermi-dirac",
    order: int | Sequence[int] = 1,
    mesh: Mesh | Sequence[Mesh | None] | None = None,
    diagonal: int | str | Sequence[int | str] = "shortest",
    share_within: float | Sequence[float] = 0,
    closed_shell_tolerance: float | None = None,
    unit: str = "eV",
    origin: Origin | None = None,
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

    A `BandModel` may stand for the levels, and `mesh` is then its divisions.

    `gap` or `scissor` moves the levels above the closed shell. With the cell's `volume` or `area`, in angstroms, the
    excess may be a density, and the properties have densities too.

    CuPy, PyTorch and JAX arrays are solved where they are, and give results of their own kind. Those of PyTorch and
    JAX are differentiable. `device` and `threads` apply to host arrays.

    The tetrahedron methods need a `mesh`, use no weights, and have kT = 0 unless you give one. The keywords from
    `smearing` to `share_within` may be lists, with an entry for each system.
    Masked levels and weights take no part. `closed_shell_tolerance` is 1e-12, or 1e-6 for float32 weights.

    A system with bad numbers gets NaN results, a `Status` of 16 or more and, unless its arrays are on a GPU, a warning.
    With `check` it raises `RefusedError`.
    """
    # In the order of _Settings, since a plain tuple is quicker to make.
    settings = (
        *(system_axes, smearing, order, diagonal, share_within, closed_shell_tolerance, unit, origin),
        *(occupations, properties, backend, device, threads, check),
    )
    width = temperature if kT is None else kT
    may_have_plan = (
        offsets is mesh is gap is scissor is volume is area is excess_cm3 is excess_cm2 is None
        and electrons is not None
        and (kT is None) != (temperature is None)
    )
    if may_have_plan and type(levels) is np.ndarray:
        is_plain = {type(electrons), type(excess), type(width), type(guess)} <= PLAIN_TYPES and (
            type(weights) in PLAIN_TYPES or type(weights) is np.ndarray
        )
        if is_plain and (plan := _find_plan(False, kT is None, settings, levels, weights)):
            return plan.solve(levels, weights, electrons, excess, width, guess)
    elif may_have_plan and origin is None:
        result = _solve_tensors(kT is None, settings, levels, weights, electrons, excess, width, guess)
        if result is not None:
            return result

    named_settings: dict[str, Any] = dict(zip(_Settings._fields, settings, strict=True))
    options = {"kT": kT, "temperature": temperature, "weights": weights, "guess": guess, "offsets": offsets}
    options |= {"excess": excess, "excess_cm3": excess_cm3, "excess_cm2": excess_cm2, "volume": volume, "area": area}
    options |= {"gap": gap, "scissor": scissor, "mesh": mesh, **named_settings}
    if isinstance(levels, BandModel):
        defaults = solve.__kwdefaults__ or {}
        return levels.solve(electrons, **{name: own for name, own in options.items() if own is not defaults[name]})
    return Result(**_results(prepare(levels, electrons, **options), levels, offsets))


@overload
def evaluate(levels: Sequence[Any] | BandModel, mu: Any, **options: Any) -> Evaluation[NDArray[Any]]: ...
@overload
def evaluate(levels: _Array, mu: Any, **options: Any) -> Evaluation[_Array]: ...
def evaluate(levels: Any, mu: Any, **options: Any) -> Evaluation[Any]:
    """The count and the other results at a given mu. It takes the keywords of `solve`.

    `electrons` is optional: it sets the filling from which `excess`, `n` and `p` count.
    """
    if mu is None:
        raise ValueError("give mu")
    if isinstance(levels, BandModel):
        return levels.evaluate(mu, **options)
    prepared = prepare(levels, options.pop("electrons", None), mu, **options)
    return Evaluation(**_results(prepared, levels, options.get("offsets")))
