"""A path through the zone for a picture of bands, from a model's own symmetry."""

import itertools
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .bands import BandModel

_NEIGHBOURS = np.array(list(itertools.product((0, -1, 1), repeat=3)))
_HEXAGONAL_CORNERS = [(1 / 3, 1 / 3, 0), (2 / 3, 1 / 3, 0)]


def _is_whole(values: NDArray[Any]) -> Any:
    return (np.abs(values - values.round()) < 2e-3).all(-1)


def _symmetry_at(model: BandModel, point: NDArray[Any]) -> int:
    return int(_is_whole(point @ model.rotations - point).sum())


def length_of(model: BandModel, steps: NDArray[Any]) -> Any:
    """In reciprocal angstroms."""
    return 2 * np.pi * np.linalg.norm(steps @ np.linalg.inv(model.lattice).T, axis=-1)


def corners(model: BandModel) -> list[NDArray[Any]]:
    """Up to three unlike points of high symmetry on the zone's surface, with its centre between each two."""
    varies = np.array(model.run_mesh) > 1
    halves = [np.array(point) for point in itertools.product((0, 0.5), repeat=3) if any(point)]
    thirds = [point for point in map(np.array, _HEXAGONAL_CORNERS) if _symmetry_at(model, point) % 3 == 0]
    chosen: list[NDArray[Any]] = []
    for point in sorted(halves + thirds, key=lambda own: -_symmetry_at(model, own)):
        if point[~varies].any() or any(_is_whole(point @ model.rotations - other).any() for other in chosen):
            continue
        copies = point + _NEIGHBOURS * varies
        chosen.append(copies[np.argmin(length_of(model, copies).round(9))])
    centre = np.zeros(3)
    return [point for end in chosen[:3] for point in (end, centre)][: max(2, 2 * len(chosen[:3]) - 1)]


def label_of(point: NDArray[Any]) -> str:
    if not point.any():
        return "$\\Gamma$"
    return "(" + " ".join(str(Fraction(coordinate).limit_denominator(12)) for coordinate in point) + ")"


def known_fractions(model: BandModel, start: NDArray[Any], end: NDArray[Any], known: NDArray[Any]) -> NDArray[Any]:
    """How far from `start` to `end` the images of the known k-points lie."""
    step = end - start
    axis = np.argmax(np.abs(step))
    images = (known @ model.rotations).reshape(-1, 3)
    fractions = np.concatenate([(images[:, axis] % 1 + shift - start[axis]) / step[axis] for shift in (-1, 0, 1)])
    on_line = _is_whole(start + fractions[:, None] * step - np.tile(images, (3, 1)))
    on_segment: NDArray[Any] = fractions[on_line & (np.abs(fractions - 0.5) < 0.501)]
    return np.asarray(np.unique(on_segment.round(4)))
