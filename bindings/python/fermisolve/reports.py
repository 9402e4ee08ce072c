"""The program's reports, as arrays and as tables."""

import dataclasses
import importlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

FORMAT_VERSION = 1
_OF_TENSOR = ("row", "column")
_LISTS = {"total_cm3": "defect", "state_cm3": "state"}


def _optional(package: str) -> Any:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"this needs {package}; add it with: pip install {package}", name=package) from error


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
    defects: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)
    interpolation: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)
    transport: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.results[name]

    def __contains__(self, name: str) -> bool:
        return name in self.results

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name not in vars(self).get("results", ()):
            raise AttributeError(f"the report has no {name}")
        return self.results[name]

    def mean(self, name: str) -> NDArray[Any]:
        """A tensor's mean over the directions that conduct. Any other result is given as it is."""
        if self[name].ndim <= self["mu"].ndim:
            return self[name]
        return np.asarray(np.trace(self[name], axis1=-2, axis2=-1) / np.maximum(1, self.transport["directions"]))

    def _axes(self) -> dict[str, Any]:
        """Each axis of the results, with its values or None."""
        heat = next((name for name in ("temperature", "kT") if name in self.sweep), "temperature")
        doping = next((name for name in ("excess", "excess_cm3", "excess_cm2", "mu") if name in self.sweep), "doping")
        names = ("system", heat, doping, "anneal_temperature", "point")[: self["mu"].ndim]
        return {"given_mu" if name == "mu" else name: self.sweep.get(name) for name in names}

    def _variables(self) -> dict[str, tuple[tuple[str, ...], NDArray[Any]]]:
        """What lies along those axes, by name."""
        axes = tuple(self._axes())
        variables = {
            name: ((*axes, *_OF_TENSOR)[: values.ndim], values)
            for name, values in (self.results | self.defects).items()
            if name in self.results.keys() - {"occupations", *axes} or name.endswith(("fermi_level", "conduction_edge"))
        }
        if "anneal_gap_change" in self.sweep:
            variables["anneal_gap_change"] = ("anneal_temperature",), self.sweep["anneal_gap_change"]
        for column, element in enumerate(self.sweep.get("elements", ())):
            if "potentials" in self.defects:
                variables[f"potential_{element}"] = axes, self.defects["potentials"][..., column]
            else:
                variables[f"potential_{element}"] = ("point",), self.sweep["potentials"][:, column]
        for title, name in ("oxygen_pressure", "oxygen_pressure"), ("stable", "stable"), ("limit", "labels"):
            if name in self.sweep:
                variables[title] = ("point",), self.sweep[name]
        return variables

    def _labels(self, axis: str) -> list[str]:
        if axis == "defect":
            return list(self.defects["names"])
        states = zip(self.defects["state_names"], self.defects["charges"], strict=True)
        labels = [f"{name}:{charge:+d}" if charge else f"{name}:0" for name, charge in states]
        return [label + "'" * labels[:row].count(label) for row, label in enumerate(labels)]

    def to_xarray(self) -> Any:
        """An xarray.Dataset of all results but the occupations."""
        axes, variables = self._axes(), self._variables()
        coordinates = {name: values for name, values in axes.items() if values is not None}
        if self.transport:
            coordinates |= {axis: list("xyz") for axis in _OF_TENSOR}
        for name, axis in _LISTS.items():
            if name in self.defects:
                variables[name], coordinates[axis] = ((*axes, axis), self.defects[name]), self._labels(axis)
        return _optional("xarray").Dataset(variables, coordinates, {"unit": self.unit})

    def _columns(self, items: NDArray[Any], components: bool) -> dict[str, NDArray[Any]]:
        """The table's rows of those numbers."""
        axes = self._axes()
        where = np.unravel_index(items, self["mu"].shape)
        places = dict(zip(axes, where, strict=True))
        columns = {
            name: places[name] if values is None else values[places[name]]
            for name, values in axes.items()
            if values is not None or name in ("system", "point")
        }
        for name, (own, values) in self._variables().items():
            if own[-2:] != _OF_TENSOR:
                columns[name] = values[tuple(places[axis] for axis in own)]
                continue
            columns[name] = self.mean(name)[where]
            for row, column in list(np.ndindex(3, 3)) if components else []:
                columns[f"{name}_{'xyz'[row]}{'xyz'[column]}"] = values[where][:, row, column]
        for name, axis in _LISTS.items():
            for entry, label in enumerate(self._labels(axis) if name in self.defects else ()):
                columns[f"{label}_cm3" + "'" * (f"{label}_cm3" in columns)] = self.defects[name][where][:, entry]
        return columns

    def to_dataframe(self, components: bool = False) -> Any:
        """A pandas.DataFrame with a row for each system and sweep point. It has each tensor's mean."""
        return _optional("pandas").DataFrame(self._columns(np.arange(self["mu"].size), components))

    def _extreme(self, name: str, sign: int) -> dict[str, NDArray[Any]]:
        systems = len(self["mu"])
        table = self._columns(np.arange(self["mu"].size), components=True)
        known = next((title for title in (name, f"{name}_cm3") if title in table), None)
        if known is None or table[known].dtype.kind not in "fiu":
            raise ValueError(f"the report has no column of numbers {name!r}")
        values = sign * table[known].astype(float)
        values = np.where(np.isnan(values) | (table.get("stable", 1) == 0), -np.inf, values).reshape(systems, -1)
        rows = values.argmax(1) + np.arange(systems) * values.shape[1]
        return {title: column[rows] for title, column in table.items()}

    def highest(self, name: str) -> dict[str, NDArray[Any]]:
        """Each system's row of the table in which that column is highest. A defect's name stands for its total.

        Points at which the host is not stable are passed over.
        """
        return self._extreme(name, 1)

    def lowest(self, name: str) -> dict[str, NDArray[Any]]:
        """The same for the lowest."""
        return self._extreme(name, -1)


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
            defects=_datasets(file.get("defects", {})),
            interpolation=_datasets(file.get("interpolation", {})),
            transport=_datasets(file.get("transport", {})),
        )
