"""Levels, weights and numbers as callers give them, checked and brought into a Batch."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import HOST, HostArrays, arrays_for, filled, is_single, joined, without_masks
from ._call import DIAGNOSES, Request, describe_spectra, make_columns, make_problem, report_diagnoses, solve_on_host
from ._library import warn
from ._sweeps import Batch

_PLAIN = (float, int, np.generic)


def _shape(value: Any) -> tuple[int, ...]:
    return tuple(value.shape) if hasattr(value, "shape") else () if isinstance(value, _PLAIN) else np.shape(value)


def is_list_of_systems(levels: Any) -> bool:
    return isinstance(levels, (list, tuple)) and len(levels) > 0 and len(_shape(levels[0])) > 0


def _is_per_system(levels: Sequence[Any], weights: Any) -> bool:
    """Whether a list of weights has an entry for each system of a list, rather than broadcasting against them."""
    if not isinstance(weights, (list, tuple)) and not _shape(weights):
        return False
    shapes = {_shape(system) for system in levels}
    count = len(weights)
    flat = all(not _shape(own) for own in weights)
    fits_levels = flat and all(shape[-1:] == (count,) for shape in shapes)
    if fits_levels and count == len(levels) and len(set(weights)) > 1:
        warn(
            f"{count} weights could be one for each system or for each level, and are taken as one for each "
            f"{'system' if len(shapes) > 1 else 'level'}; give each system an array of its own to be plain"
        )
    if len(shapes) > 1:
        return count == len(levels) or not (fits_levels or count == 1)
    return flat and count == len(levels) and not fits_levels


def stack_systems(levels: Sequence[Any], weights: Any) -> tuple[Any, Any]:
    """The levels and weights of a list of systems of one shape, which may have one weight each."""
    if _is_per_system(levels, weights):
        return joined(levels), np.reshape(weights, (-1,) + (1,) * np.ndim(levels[0]))
    return joined(levels), joined(weights)


def is_ragged(levels: Sequence[Any]) -> bool:
    return any(_shape(system) != _shape(levels[0]) for system in levels)


def join_systems(arrays: HostArrays, levels: Sequence[Any], weights: Any) -> tuple[Any, Any, tuple[int, ...]]:
    """The flat levels, weights and offsets of a list of systems of different shapes."""
    per_system = _is_per_system(levels, weights)
    module = arrays.module
    offsets = [0]
    if per_system and len(weights) != len(levels):
        raise ValueError(f"there are {len(weights)} entries of weights for {len(levels)} systems of different lengths")
    for system in levels:
        offsets.append(offsets[-1] + math.prod(_shape(system)))
    if per_system or (weights is not None and _shape(weights)):
        each = weights if per_system else [weights] * len(levels)
        each = [np.ma.filled(own, 0) if arrays is HOST else arrays.convert(own, "float64") for own in each]
        weights = module.concatenate(
            [module.broadcast_to(own, _shape(system)).ravel() for own, system in zip(each, levels, strict=True)]
        )
    if arrays is HOST:
        return np.ma.concatenate([np.ma.ravel(system) for system in levels]), weights, tuple(offsets)
    return module.concatenate([arrays.convert(system, "float64").ravel() for system in levels]), weights, tuple(offsets)


def _checked_offsets(arrays: HostArrays, offsets: Any, levels: Any) -> Any:
    """An array, or a tuple where a framework traces the call."""
    if arrays.traces:
        listed: Any = tuple(offsets.tolist() if hasattr(offsets, "tolist") else offsets)
        whole = all(isinstance(at, (int, np.integer)) for at in listed)
        rising = whole and sorted(listed) == list(listed)
    else:
        listed = np.asarray(offsets if arrays_for(offsets) is HOST else offsets.tolist())
        whole = listed.ndim == 1 and listed.dtype.kind in "iu"
        rising = whole and (listed[1:] >= listed[:-1]).all()
    if levels.ndim != 1 or not whole:
        raise ValueError("offsets must be a list of integers, and the levels must then have one axis")
    if not len(listed) or listed[0] != 0 or listed[-1] != levels.shape[0] or not rising:
        raise ValueError(f"offsets must rise from 0 to the number of levels, {levels.shape[0]}")
    return listed


def _weights(arrays: HostArrays, weights: Any, shape: tuple[int, ...], axes: int) -> Any:
    array = arrays.convert(weights, "float64")
    own = tuple(array.shape)
    if len(own) > len(shape) or any(own[axis] != 1 and own[axis] != shape[axis] for axis in range(-len(own), 0)):
        raise ValueError(f"weights of shape {own} cannot broadcast to {shape}")
    if math.prod(own) == 1 and len(own) < max(2, len(shape)) and isinstance(uniform := arrays.uniform(array), float):
        return uniform
    wanted = shape[axes:] if len(own) <= len(shape) - axes else shape
    if own != wanted:
        array = arrays.module.broadcast_to(array, wanted)
    return array.reshape((*wanted[: len(wanted) - len(shape) + axes], math.prod(shape[axes:])))


def as_number(arrays: HostArrays, value: Any, scale: float = 1.0) -> Any:
    """A float, or an array of float64."""
    if isinstance(value, _PLAIN):
        return float(value) * scale  # type: ignore[arg-type]
    array = arrays.convert(filled(value) if arrays is HOST else value, "float64")
    return array if scale == 1 else arrays.convert(array * scale, "float64")


def make_batch(
    arrays: HostArrays,
    levels: Any,
    weights: Any,
    numbers: Sequence[Any],
    names: tuple[str, ...],
    offsets: Any,
    system_axes: int,
) -> tuple[Batch, tuple[int, ...], bool]:
    """Also returns the shape of one system, and whether the weights are rounded to float32, as JAX's may be."""
    given_offsets = offsets is not None
    rounded = is_single(weights[0] if is_list_of_systems(weights) else weights)
    if not given_offsets and is_list_of_systems(levels):
        if is_ragged(levels):
            levels, weights, offsets = join_systems(arrays, levels, weights)
        elif arrays is not HOST:
            levels = arrays.module.stack([arrays.convert(system, "float64") for system in levels])
    if arrays is HOST:
        levels, weights = without_masks(joined(levels), joined(weights))
    levels = arrays.convert(levels, "float32" if is_single(levels) else "float64")
    shape = tuple(levels.shape)
    if not 0 <= system_axes < max(2, len(shape)) or not shape:
        raise ValueError(f"levels of shape {shape} have no axis left after {system_axes} for the systems")
    axes = 0 if len(shape) == 1 else system_axes
    if given_offsets:
        offsets = _checked_offsets(arrays, offsets, levels)
    if len(shape) > axes + 1:
        levels = levels.reshape((*shape[:axes], math.prod(shape[axes:])))
    if weights is None or isinstance(weights, _PLAIN):
        weights = 1.0 if weights is None else float(weights)  # type: ignore[arg-type]
    else:
        weights = _weights(arrays, weights, shape, axes)
    if not axes and offsets is None:  # one system may have its one number in a list
        numbers = [
            value if type(value) is float or tuple(value.shape) != (1,) else value.reshape(()) for value in numbers
        ]
    return Batch(levels, weights, numbers, offsets, names), shape[axes:], rounded or is_single(weights)


def per_system(name: str, number: Any, systems: tuple[int, ...]) -> Any:
    try:
        return np.array(np.broadcast_to(as_number(HOST, number), systems), float, order="C")
    except ValueError:
        raise ValueError(f"{name} of shape {np.shape(number)} cannot broadcast to the systems, {systems}") from None


class HostProblem:
    """A fermisolve_problem of host arrays with one number for each system, and the arrays that it points to."""

    def __init__(self, request: Request, batch: Batch) -> None:
        self.request = request
        self.held = batch._replace(
            levels=HOST.contiguous(batch.levels),
            weights=batch.weights if isinstance(batch.weights, float) else HOST.contiguous(batch.weights),
            numbers=[
                number
                if isinstance(number, float) or name == "method_of"
                else per_system(name, number, batch.systems())
                for name, number in zip(batch.names, batch.numbers, strict=True)
            ],
            offsets=None if batch.offsets is None else np.array(batch.offsets, np.int64),
        )
        held = self.held
        spectra = describe_spectra(held.levels, held.weights, held.offsets, held.longest(), HOST.address)
        self.problem = make_problem(request, spectra, held.addressed(HOST.address))

    def solve(self, shape: tuple[int, ...], entries: Mapping[str, tuple[int, ...]]) -> dict[str, NDArray[Any]]:
        """Gives the status and the columns that `entries` names, each of that shape and then its own."""
        results = {name: np.empty(shape, np.int64) for name in DIAGNOSES}
        results |= {name: np.empty(shape + own) for name, own in entries.items()}  # type: ignore[misc]
        columns = make_columns((name, HOST.address(values)) for name, values in results.items())
        solve_on_host(self.request, self.problem, columns)
        report_diagnoses(self.request, results["status"], results["warnings"])
        return results
