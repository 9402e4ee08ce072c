"""Writing the program's input files."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import HOST, filled, without_masks
from ._batches import is_list_of_systems, is_ragged, join_systems, stack_systems
from ._io import write_arrays
from .mesh import Mesh
from .origin import Origin
from .reports import FORMAT_VERSION, Report, read_report

__all__ = ["FORMAT_VERSION", "Report", "read_report", "write_input"]


def write_input(
    path: str | os.PathLike[str],
    levels: Any,
    electrons: ArrayLike | None = None,
    *,
    kT: ArrayLike | None = None,
    temperature: ArrayLike | None = None,
    weights: Any = None,
    excess: ArrayLike | None = None,
    guess: ArrayLike | None = None,
    volume: ArrayLike | None = None,
    area: ArrayLike | None = None,
    gap: ArrayLike | None = None,
    scissor: ArrayLike | None = None,
    mu: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    smearing: str = "fermi-dirac",
    order: int = 1,
    unit: str = "eV",
    mesh: Mesh | None = None,
    origin: Origin | None = None,
    velocities: ArrayLike | None = None,
) -> None:
    """Writes an input file, whole or not at all. The arguments mean what they do in `solve`.

    `levels` may also be a list of arrays of different lengths, with `weights` a scalar or a list like it.
    Masked levels and weights take no part. The `origin` that `load` gives is taken, and not stored.
    `velocities` are those of `solve_transport`, for levels that are one array.
    """
    if offsets is None and is_list_of_systems(levels) and is_ragged(levels):
        levels, weights, offsets = join_systems(HOST, levels, weights)
    elif offsets is None and is_list_of_systems(levels):
        levels, weights = stack_systems(levels, weights)
    levels, weights = without_masks(levels, weights)

    datasets = {
        "levels": np.ma.getdata(levels),
        "offsets": offsets,
        "weights": weights,
        "electrons": electrons,
        "excess": excess,
        "kT": kT,
        "temperature": temperature,
        "guess": guess,
        "volume": volume,
        "area": area,
        "gap": gap,
        "scissor": scissor,
        "mu": mu,
        "velocities": velocities,
        **(vars(mesh) if mesh else {}),
        "names": None if names is None else np.array([str(name) for name in names], str),
    }
    arrays = {name: filled(values) for name, values in datasets.items() if values is not None}
    write_arrays(path, arrays, smearing, order, unit)
