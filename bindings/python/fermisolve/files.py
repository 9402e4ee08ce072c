"""Writing the program's input files and reading its reports."""

import dataclasses
import os
import uuid
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import filled, joined, without_masks
from ._library import SMEARINGS, FermisolveWarning, number_of
from .mesh import Mesh
from .solver import UNITS

FORMAT_VERSION = 1  # of reports


def _is_per_system(levels: Sequence[Any], weights: Any) -> bool:
    """Whether a list of weights has an entry for each system of a list, rather than broadcasting against them."""
    if not np.iterable(weights):
        return False
    shapes, count = {np.shape(system) for system in levels}, len(weights)  # type: ignore[arg-type]
    flat = all(np.ndim(own) == 0 for own in weights)
    fits_levels = flat and all(shape[-1:] == (count,) for shape in shapes)
    if fits_levels and count == len(levels) and len(set(weights)) > 1:
        warnings.warn(
            f"{count} weights could be one for each system or for each level, and are taken as one for each "
            f"{'system' if len(shapes) > 1 else 'level'}; give each system an array of its own to be plain",
            FermisolveWarning,
            stacklevel=4,
        )
    if len(shapes) > 1:
        return count == len(levels) or not (fits_levels or count == 1)
    return flat and count == len(levels) and not fits_levels


def _flatten(levels: Sequence[Any], weights: Any) -> tuple[Any, Any, Any]:
    """The levels, weights and offsets of a list of systems."""
    per_system = _is_per_system(levels, weights)
    if per_system and len(weights) != len(levels):
        raise ValueError(f"there are {len(weights)} entries of weights for {len(levels)} systems of different lengths")
    if len({np.shape(system) for system in levels}) == 1:
        weights = np.reshape(weights, (-1,) + (1,) * np.ndim(levels[0])) if per_system else joined(weights)
        return joined(levels), weights, None
    if np.iterable(weights):
        each = weights if per_system else [weights] * len(levels)
        spread = (
            np.broadcast_to(np.ma.filled(own, 0), np.shape(system)) for own, system in zip(each, levels, strict=True)
        )
        weights = np.concatenate([own.ravel() for own in spread])
    return np.ma.concatenate([np.ma.ravel(system) for system in levels]), weights, np.cumsum([0, *map(np.size, levels)])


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
    if offsets is None and isinstance(levels, list | tuple) and levels and np.ndim(levels[0]):
        levels, weights, offsets = _flatten(levels, weights)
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


@dataclasses.dataclass(frozen=True)
class Report:
    """A report's datasets by name. `report["mu"]` and `report.mu` are short for `report.results["mu"]`."""

    results: dict[str, NDArray[Any]]
    sweep: dict[str, NDArray[Any]]
    timing: dict[str, NDArray[Any]]
    validation: dict[str, Any]
    attributes: dict[str, Any]
    unit: str
    warnings: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.results[name]

    def __contains__(self, name: str) -> bool:
        return name in self.results

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name not in vars(self).get("results", ()):
            raise AttributeError(f"the report has no {name}")
        return self.results[name]


def _datasets(group: Any, skipped: Sequence[str] = ()) -> dict[str, Any]:
    return {
        name: (item.asstr(errors="replace") if h5py.check_string_dtype(item.dtype) else item)[()]
        for name, item in group.items()
        if isinstance(item, h5py.Dataset) and name not in skipped
    }


def read_report(path: str | os.PathLike[str], *, occupations: bool = True) -> Report:
    """Reads a whole report. Occupations are as large as the input, so they can be left out."""
    if Path(path).is_file() and not h5py.is_hdf5(path):
        raise ValueError(f"{path} is not an HDF5 file")
    with h5py.File(path, "r", locking=False) as file:
        if "checkpoint" in file:
            raise ValueError(f"{path} is the checkpoint of an unfinished run; finish that with run.resume=true")
        if "mu" not in file or "format_version" not in file.attrs:
            raise ValueError(f"{path} is not a fermisolve report")
        if file.attrs["format_version"] > FORMAT_VERSION:
            raise ValueError(f"{path} has format version {file.attrs['format_version']}; upgrade fermisolve to read it")
        axes = [name for name, item in file.items() if "CLASS" in item.attrs]
        return Report(
            results=_datasets(file, [*axes, "warnings", "" if occupations else "occupations"]),
            sweep=_datasets(file.get("sweep", {}), ["given_mu"]),
            timing=_datasets(file["timing"]),
            validation=_datasets(file["validation"]),
            attributes=dict(file.attrs),
            unit=file["mu"].attrs["unit"],
            warnings=tuple(file["warnings"].asstr()) if "warnings" in file else (),
        )
