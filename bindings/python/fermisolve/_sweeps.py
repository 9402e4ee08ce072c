"""Broadcasting, as the library's systems and sweep points."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._call import NUMBERS, Addressed, Number, Request

_SWEEPABLE = ("excess", "kT", "mu")
_MOST_COPIED = 1 << 21  # levels, where a sweep cannot share them


class Batch(NamedTuple):
    """Arrays that broadcast together once the last axis of the levels and weights is left out."""

    levels: Any  # [..., length], or flat with offsets
    weights: Any  # a float, or an array with the levels' last axis
    numbers: Sequence[Any]  # floats, or arrays
    offsets: Any = None  # on the host
    names: tuple[str, ...] = NUMBERS  # of the numbers, which start with these

    def systems(self) -> tuple[int, ...]:
        leading = tuple(self.levels.shape[:-1])
        return leading if self.offsets is None else (*leading, len(self.offsets) - 1)

    def shape(self) -> tuple[int, ...]:
        """That of the results."""
        shape = self.systems()
        if not isinstance(self.weights, float):
            leading = tuple(self.weights.shape[:-1])
            shape = broadcast("weights", leading if self.offsets is None else (*leading, 1), shape)
        for name, number in zip(self.names, self.numbers, strict=True):
            if not isinstance(number, float):
                shape = broadcast(name, tuple(number.shape), shape)
        return shape

    def longest(self) -> int:
        return int(self.levels.shape[-1] if self.offsets is None else np.diff(self.offsets).max(initial=0))

    def addressed(self, address: Callable[[Any], int], repeats: Sequence[int] = ()) -> dict[str, Number]:
        """`repeats` has that of each number, or 0 for one that is no axis of a sweep."""
        numbers: dict[str, Number] = dict(zip(self.names, self.numbers, strict=True))
        for place, (name, number) in enumerate(zip(self.names, self.numbers, strict=True)):
            if not isinstance(number, float):
                numbers[name] = Addressed(address(number), math.prod(number.shape), repeats[place] if repeats else 0)
        return numbers


def _padded(shape: Sequence[int], rank: int) -> tuple[int, ...]:
    return (1,) * (rank - len(shape)) + tuple(shape)


def broadcast(name: str, own: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    rank = max(len(own), len(shape))
    pairs = list(zip(_padded(own, rank), _padded(shape, rank), strict=True))
    if any(a != b and a != 1 and b != 1 for a, b in pairs):
        raise ValueError(f"{name} of shape {own} cannot broadcast with {shape}")
    return tuple(b if a == 1 else a for a, b in pairs)


def _ranked(value: Any, rank: int) -> Any:
    return value if isinstance(value, float) else value.reshape(_padded(value.shape, rank))


def _spread(arrays: Any, array: Any, shape: Sequence[int]) -> Any:
    return arrays.contiguous(array if tuple(array.shape) == shape else arrays.module.broadcast_to(array, tuple(shape)))


def _varying(value: Any) -> set[int]:
    return set() if isinstance(value, float) else {axis for axis, size in enumerate(value.shape) if size != 1}


def _is_common(weights: Any) -> bool:
    """Whether all systems and points have the same weights."""
    return isinstance(weights, float) or weights.ndim == 1


def _aligned(batch: Batch, rank: int) -> Batch:
    """Gives every array an axis for each of the results' axes. With offsets, the levels' last stands for one."""
    level_rank = rank if batch.offsets is not None else rank + 1
    return batch._replace(
        levels=_ranked(batch.levels, level_rank),
        weights=batch.weights if _is_common(batch.weights) else _ranked(batch.weights, level_rank),
        numbers=[_ranked(number, rank) for number in batch.numbers],
    )


def _part(value: Any, axis: int, part: slice) -> Any:
    return value[(*[slice(None)] * axis, part)] if axis in _varying(value) else value


def _in_parts(arrays: Any, request: Request, batch: Batch, length: int, axis: int) -> tuple[Any, Any]:
    """Along an axis that the library cannot sweep, a few copies of the levels at a time stand as systems."""
    shape = batch.levels.shape
    step = 1 if batch.offsets is not None else max(1, _MOST_COPIED // max(1, math.prod(shape)))
    tables = []
    occupations = []
    for first in range(0, length, step):
        count = min(step, length - first)
        part = slice(first, first + count)
        copies = batch._replace(
            levels=arrays.module.broadcast_to(
                _part(batch.levels, axis, part), (*shape[:axis], count, *shape[axis + 1 :])
            ),
            weights=batch.weights if _is_common(batch.weights) else _part(batch.weights, axis, part),
            numbers=[_part(number, axis, part) for number in batch.numbers],
        )
        table, filled = solve_broadcast(arrays, request, copies)
        tables.append(table)
        occupations.append(filled)
    if len(tables) == 1:
        return tables[0], occupations[0]
    join = arrays.module.concatenate
    return join(tables, axis + 1), join(occupations, axis) if request.occupations else None


def _unsweepable_axes(request: Request, batch: Batch, systems: tuple[int, ...], swept: set[int]) -> set[int]:
    """Those of an aligned batch along which something varies that the library's sweeps cannot vary."""
    axes: set[int] = set()
    if batch.offsets is not None:  # one call takes one list of ragged systems
        axes |= {axis for axis, size in enumerate(systems[:-1]) if size > 1}
    if not _is_common(batch.weights):
        axes |= swept & _varying(batch.weights[..., :1])
    for name, number in zip(batch.names, batch.numbers, strict=True):
        varies_with_system = bool(_varying(number) - swept)
        if request.occupations or name not in _SWEEPABLE or varies_with_system:
            axes |= swept & _varying(number)
    return axes


def _as_sweep(arrays: Any, request: Request, batch: Batch, shape: tuple[int, ...], swept: set[int]) -> tuple[Any, Any]:
    """Solves an aligned batch in one call, whose results have the systems' axes first and then the points'."""
    systems = _padded(batch.systems(), len(shape))
    # The library is fastest with kT on the slowest axes of a sweep.
    of_kT = _varying(batch.numbers[NUMBERS.index("kT")])
    point_axes = sorted(swept, key=lambda axis: (axis not in of_kT, axis))
    order = [axis for axis in range(len(shape)) if axis not in swept] + point_axes
    numbers = list(batch.numbers)
    repeats = [0] * len(numbers)
    for place, number in enumerate(batch.numbers):
        along = [step for step, axis in enumerate(point_axes) if axis in _varying(number)]
        if along:
            spanned = point_axes[along[0] : along[-1] + 1]
            wanted = tuple(shape[axis] if axis in spanned else 1 for axis in order)
            numbers[place] = _spread(arrays, arrays.permuted(number, order), wanted)
            repeats[place] = math.prod(shape[axis] for axis in point_axes[along[-1] + 1 :])
        elif _varying(number):
            numbers[place] = _spread(arrays, number, systems)

    weights = batch.weights
    if not isinstance(weights, float):
        shared = weights.ndim == 1 and batch.offsets is None
        weights = _spread(arrays, weights, tuple(weights.shape if shared else batch.levels.shape))
    table, occupations = arrays.launch(
        request,
        batch._replace(levels=arrays.contiguous(batch.levels), weights=weights, numbers=numbers),
        repeats,
        tuple(shape[axis] for axis in order),
        math.prod(shape[axis] for axis in point_axes),
    )
    back = [0] + [order.index(axis) + 1 for axis in range(len(shape))]
    return arrays.contiguous(arrays.permuted(table, back)), occupations


def solve_broadcast(arrays: Any, request: Request, batch: Batch) -> tuple[Any, Any]:
    """Returns a table [columns, *shape] whose integer rows hold the bits of int64, and the occupations or None."""
    shape = batch.shape()
    ragged = batch.offsets is not None
    systems = _padded(batch.systems(), len(shape))
    if ragged and shape[-1] != systems[-1]:
        raise ValueError(f"with offsets, the last axis of the other numbers counts the systems, and is {shape[-1]}")
    if 0 in shape:
        filled = (*(shape[:-1] if ragged else shape), batch.levels.shape[-1])
        return arrays.empty((len(request.columns), *shape)), arrays.empty(filled) if request.occupations else None
    batch = _aligned(batch, len(shape))
    swept = {axis for axis in range(len(shape)) if systems[axis] != shape[axis]}
    unsweepable = _unsweepable_axes(request, batch, systems, swept)
    if unsweepable:
        return _in_parts(arrays, request, batch, shape[min(unsweepable)], min(unsweepable))
    return _as_sweep(arrays, request, batch, shape, swept)


def in_front(arrays: Sequence[Any], mapped: Sequence[bool], ragged: bool) -> list[Any]:
    """For vmap: the new first axis of the mapped levels, weights and numbers becomes that of the results."""
    level_axes = [0 if ragged else 1] * 2 + [0] * len(NUMBERS)
    described = list(zip(arrays, level_axes, mapped, strict=True))
    rank = max(array.ndim - own - is_mapped for array, own, is_mapped in described if hasattr(array, "ndim"))
    return [
        array.reshape((array.shape[0], *_padded(array.shape[1:], rank + own))) if is_mapped else array
        for array, own, is_mapped in described
    ]
