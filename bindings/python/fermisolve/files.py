"""Writing the program's input files and reading its reports."""

import dataclasses
import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import SMEARINGS, number_of
from .solver import UNITS

FORMAT_VERSION = 1


def write_input(
    path: str | os.PathLike[str],
    levels: Any,
    electrons: ArrayLike,
    *,
    kT: ArrayLike | None = None,
    temperature: ArrayLike | None = None,
    weights: Any = None,
    excess: ArrayLike | None = None,
    guess: ArrayLike | None = None,
    volume: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    smearing: str = "fermi-dirac",
    order: int = 1,
    unit: str = "eV",
) -> None:
    """Writes an input file, whole or not at all. The arguments mean what they do in `solve`.

    `levels` may also be a list of arrays of different lengths, with `weights` a scalar or a list like it.
    """
    if kT is not None and temperature is not None:
        raise ValueError("give only one of kT and temperature")
    if offsets is None and isinstance(levels, list | tuple) and len({np.shape(system) for system in levels}) > 1:
        if np.iterable(weights):
            pairs = zip(weights, levels, strict=True)
            weights = np.concatenate([np.broadcast_to(own, np.shape(system)).ravel() for own, system in pairs])
        offsets = np.cumsum([0, *map(np.size, levels)])
        levels = np.concatenate([np.ravel(system) for system in levels])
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
        "names": None if names is None else np.array([str(name) for name in names], dtype=h5py.string_dtype()),
    }
    final = Path(path).resolve()
    draft = final.with_name(f"{final.name}.{uuid.uuid4().hex}.partial")
    try:
        with h5py.File(draft, "x") as file:
            file.attrs["format_version"] = FORMAT_VERSION
            file.attrs["smearing"] = SMEARINGS[number_of("smearing", smearing, SMEARINGS)]
            file.attrs["order"] = order
            for name, values in datasets.items():
                if values is not None:
                    file[name] = values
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

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.results[name]

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name not in vars(self).get("results", ()):
            raise AttributeError(f"the report has no {name}")
        return self.results[name]


def _datasets(group: Any, skipped: str = "") -> dict[str, Any]:
    return {
        name: (item.asstr(errors="replace") if h5py.check_string_dtype(item.dtype) else item)[()]
        for name, item in group.items()
        if isinstance(item, h5py.Dataset) and name != skipped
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
        return Report(
            results=_datasets(file, "" if occupations else "occupations"),
            sweep=_datasets(file.get("sweep", {})),
            timing=_datasets(file["timing"]),
            validation=_datasets(file["validation"]),
            attributes=dict(file.attrs),
            unit=file["mu"].attrs["unit"],
        )
