"""Broadcasting, as the library's systems and sweep points."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._call import NUMBERS, Number, Request

_SWEEPABLE = ("excess", "kT", "mu")
_MOST_COPIED = 1 << 21  # levels, where a sweep cannot share them


class Batch(NamedTuple):
    """Arrays that broadcast together once the last axis of the levels and weights is left out."""

    levels: Any  # [..., length], or flat with offsets
    weights: Any  # a float, or an array with the levels' last axis
    numbers: Sequence[Any]  # the NUMBERS: floats, or arrays of float64
    offsets: Any = None  # on the host

    def systems(self) -> tuple[int, ...]:
        return (
            tuple(self.levels.shape[:-1]) if self.offsets is None else (*self.levels.shape[:-1], len(self.offsets) - 1)
        )

    def shape(self) -> tuple[int, ...]:
        """That of the results."""
        shape = self.systems()
        if not isinstance(self.weights, float):
            shape = broadcast("weights", (*self.weights.shape[:-1], *[1] * (self.offsets is not None)), shape)
        for name, number in zip(NUMBERS, self.numbers, strict=True):
            if not isinstance(number, float):
                shape = broadcast(name, tuple(number.shape), shape)
        return shape

    def longest(self) -> int:
        return int(self.levels.shape[-1] if self.offsets is None else np.diff(self.offsets).max(initial=0))

    def addressed(self, repeats: Sequence[int], address: Any) -> list[Number]:
        return [
            number if isinstance(number, float) else (address(number), math.prod(number.shape), repeat)
            for number, repeat in zip(self.numbers, repeats, strict=True)
        ]


def broadcast(name: str, own: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    rank = max(len(own), len(shape))
    pairs = list(zip((1,) * (rank - len(own)) + own, (1,) * (rank - len(shape)) + shape, strict=True))
    if any(a != b and a != 1 and b != 1 for a, b in pairs):
        raise ValueError(f"{name} of shape {own} cannot broadcast with {shape}")
    return tuple(b if a == 1 else a for a, b in pairs)


def _ranked(value: Any, rank: int) -> Any:
    return value if isinstance(value, float) else value.reshape((1,) * (rank - value.ndim) + tuple(value.shape))


def _spread(arrays: Any, array: Any, shape: Sequence[int]) -> Any:
    return arrays.contiguous(array if tuple(array.shape) == shape else arrays.module.broadcast_to(array, tuple(shape)))


def _varying(value: Any) -> set[int]:
    return set() if isinstance(value, float) else {axis for axis, size in enumerate(value.shape) if size != 1}


def _in_parts(arrays: Any, request: Request, batch: Batch, shape: tuple[int, ...], axis: int) -> tuple[Any, Any]:
    """Along an axis that the library cannot sweep, a few copies of the levels at a time stand as systems."""
    ragged = batch.offsets is not None
    rank, parts = len(shape) + (not ragged), []
    levels = _ranked(batch.levels, rank)
    weights = (
        batch.weights if isinstance(batch.weights, float) or batch.weights.ndim == 1 else _ranked(batch.weights, rank)
    )
    step = 1 if ragged else max(1, _MOST_COPIED // max(1, math.prod(levels.shape)))
    for first in range(0, shape[axis], step):
        count = min(step, shape[axis] - first)
        part = (*[slice(None)] * axis, slice(first, first + count))
        own_levels, own_weights, *numbers = (
            value[part] if axis in _varying(value) and (place != 1 or value.ndim > 1) else value
            for place, value in enumerate((levels, weights, *batch.numbers))
        )
        copies = arrays.module.broadcast_to(own_levels, (*levels.shape[:axis], count, *levels.shape[axis + 1 :]))
        parts.append(solve_broadcast(arrays, request, Batch(copies, own_weights, numbers, batch.offsets)))
    tables, occupations = zip(*parts, strict=True)
    if len(parts) == 1:
        return tables[0], occupations[0]
    join = arrays.module.concatenate
    return join(tables, axis + 1), join(occupations, axis) if request.occupations else None


def solve_broadcast(arrays: Any, request: Request, batch: Batch) -> tuple[Any, Any]:
    """Returns a table [columns, *shape] whose integer rows hold the bits of int64, and the occupations or None."""
    levels, weights, numbers, offsets = batch
    uniform = isinstance(weights, float)
    shape, ragged = batch.shape(), offsets is not None
    rank, own = len(shape), batch.systems()
    own = (1,) * (rank - len(own)) + own
    if ragged and shape[-1] != own[-1]:
        raise ValueError(f"with offsets, the last axis of the other numbers counts the systems, and is {shape[-1]}")
    if 0 in shape:
        filled = (*shape[: rank - ragged], levels.shape[-1])
        return arrays.empty((len(request.columns), *shape)), arrays.empty(filled) if request.occupations else None
    numbers = [_ranked(number, rank) for number in numbers]
    swept = {axis for axis in range(rank) if own[axis] != shape[axis]}
    unsweepable = {axis for axis in range(rank - 1) if shape[axis] > 1 and own[axis] > 1} if ragged else set()
    if not uniform and weights.ndim > 1:
        unsweepable |= swept & _varying(_ranked(weights, rank + (not ragged))[..., :1])
    for name, number in zip(NUMBERS, numbers, strict=True):
        if request.occupations or name not in _SWEEPABLE or _varying(number) - swept:
            unsweepable |= _varying(number) & swept
    if unsweepable:
        return _in_parts(arrays, request, Batch(levels, weights, numbers, offsets), shape, min(unsweepable))

    # The library is fastest with kT on the slowest axes of a sweep.
    points = sorted(swept, key=lambda axis: (axis not in _varying(numbers[NUMBERS.index("kT")]), axis))
    order, repeats = [axis for axis in range(rank) if axis not in swept] + points, [0] * len(NUMBERS)
    for place, number in enumerate(numbers):
        along = [step for step, axis in enumerate(points) if axis in _varying(number)]
        if along:
            spanned = points[along[0] : along[-1] + 1]
            wanted = tuple(shape[axis] if axis in spanned else 1 for axis in order)
            numbers[place] = _spread(arrays, arrays.permuted(number, order), wanted)
            repeats[place] = math.prod(shape[axis] for axis in points[along[-1] + 1 :])
        elif _varying(number):
            numbers[place] = _spread(arrays, number, own)
    levels = arrays.contiguous(_ranked(levels, rank + (not ragged)))
    if not uniform:
        weights = _spread(arrays, weights, tuple((weights if weights.ndim == 1 and not ragged else levels).shape))
    table, occupations = arrays.launch(
        request,
        Batch(levels, weights, numbers, offsets),
        repeats,
        tuple(shape[axis] for axis in order),
        math.prod(shape[axis] for axis in points),
    )
    return arrays.contiguous(arrays.permuted(table, [0] + [order.index(axis) + 1 for axis in range(rank)])), occupations


def in_front(arrays: Sequence[Any], mapped: Sequence[bool], ragged: bool) -> list[Any]:
    """For vmap: the new first axis of the mapped levels, weights and numbers becomes that of the results."""
    extra = [0 if ragged else 1] * 2 + [0] * len(NUMBERS)
    rank = max(
        array.ndim - more - new
        for array, more, new in zip(arrays, extra, mapped, strict=True)
        if hasattr(array, "ndim")
    )
    return [
        array.reshape((array.shape[0], *[1] * (rank + more + 1 - array.ndim), *array.shape[1:])) if new else array
        for array, more, new in zip(arrays, extra, mapped, strict=True)
    ]
