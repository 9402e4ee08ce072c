"""Writing the program's input files."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike

from ._arrays import HOST, filled, without_masks
from ._batches import is_list_of_systems, is_ragged, join_systems, stack_systems
from ._library import SMEARINGS, UNITS, number_of
from .mesh import Mesh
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
) -> None:
    """Writes an input file, whole or not at all. The arguments mean what they do in `solve`.

    `levels` may also be a list of arrays of different lengths, with `weights` a scalar or a list like it.
    Masked levels and weights take no part.
    """
    if kT is not None and temperature is not None:
        raise ValueError("give only one of kT and temperature")
    if electrons is None and mu is None:
        raise ValueError("give electrons or mu")
    if offsets is None and is_list_of_systems(levels) and is_ragged(levels):
        levels, weights, offsets = join_systems(HOST, levels, weights)
    elif offsets is None and is_list_of_systems(levels):
        levels, weights = stack_systems(levels, weights)
    levels, weights = without_masks(levels, weights)
    newer = {"area": area, "gap": gap, "scissor": scissor, "mu": mu}
    datasets = {
        "levels": levels,
        "offsets": offsets,
        "weights": weights,
        "electrons": electrons,
        "excess": excess,
        "kT": kT,
        "temperature": temperature,
        "guess": guess,
        "volume": volume,
        **newer,
        **(vars(mesh) if mesh else {}),
        "names": None if names is None else np.array([str(name) for name in names], dtype=h5py.string_dtype()),
    }
    final = Path(path).resolve()
    draft = final.with_name(f"{final.name}.{uuid.uuid4().hex}.partial")
    try:
        with h5py.File(draft, "x") as file:
            file.attrs["format_version"] = 1 if all(value is None for value in newer.values()) else 2
            file.attrs["smearing"] = SMEARINGS[number_of("smearing", smearing, SMEARINGS)]
            file.attrs["order"] = order
            for name, values in datasets.items():
                if values is not None:
                    file[name] = np.ma.getdata(values) if name == "levels" else filled(values)
            file["levels"].attrs["unit"] = UNITS[number_of("unit", unit, UNITS)]
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)
