"""An input file's datasets as the arguments of `solve`."""

import math
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ._call import warn
from ._library import IN_EV, UNITS
from .mesh import Mesh
from .solver import solve

_ENERGIES = {"ev": 1.0, "mev": 1e-3, "ry": IN_EV[1], "rydberg": IN_EV[1], "ha": IN_EV[2], "hartree": IN_EV[2]}
_OTHER_UNITS = {"temperature": ("k", "kelvin"), "volume": ("angstrom^3",), "area": ("angstrom^2",)}
_NETCDF_FILL = np.float32(9.969209968386869e36)
_PER_SYSTEM = ("electrons", "excess", "kT", "temperature", "guess", "volume")
_OF_VERSION_2 = ("area", "excess_cm3", "excess_cm2", "gap", "scissor", "mu")
_IN_LEVELS_UNIT = ("kT", "guess", "gap", "scissor", "mu")


def _text(value: Any) -> str:
    value = np.ravel(value)[0]
    return str(value.decode() if isinstance(value, bytes) else value).strip()


def read_numbers(dataset: Any, where: Any = ()) -> NDArray[Any]:
    """With netCDF's packing and fill value applied."""
    values, attributes = np.asarray(dataset[where]), dataset.attrs
    missing = values == attributes.get("_FillValue", _NETCDF_FILL)
    if missing.any():
        values = np.where(missing, math.nan, values)
    if "scale_factor" in attributes or "add_offset" in attributes:
        values = (
            values.astype(float) * np.ravel(attributes.get("scale_factor", 1))[0]
            + np.ravel(attributes.get("add_offset", 0))[0]
        )
    return values


def _unit(dataset: Any, known: Any) -> str:
    """In lower case, or "" if it has none."""
    unit = _text(dataset.attrs.get("unit", dataset.attrs.get("units", ""))).lower()
    if unit and unit not in known:
        raise ValueError(f"{dataset.name} is in {unit!r}, and load takes only {', '.join(known)}")
    return unit


def _mesh(group: Any) -> Mesh:
    parts = {name: group[name][()] for name in ("reciprocal", "kmap", "tetrahedra", "multiplicity") if name in group}
    return Mesh(**parts, degeneracy=float(np.ravel(group["degeneracy"])[0]) if "degeneracy" in group else None)


def _with_own_mesh(file: Any, arguments: dict[str, Any]) -> None:
    if len(file["meshes"]) > 1 or "offsets" in arguments:
        raise ValueError("each of its systems has its own mesh; load their runs one at a time")
    group = file["meshes/0"]
    arguments["levels"] = arguments["levels"].reshape(*group["spins_and_kpoints"][()].astype(int), -1)
    arguments.update(mesh=_mesh(group), system_axes=0, share_within=float(group["share_within"][()]), weights=1.0)
    arguments["diagonal"] = int(group["diagonal"][()]) if "diagonal" in group else "shortest"


def _open_gap(arguments: dict[str, Any], gap: Any, scissor: Any) -> None:
    cold = {name: value for name, value in arguments.items() if name not in ("kT", "temperature", "excess", "mu")}
    edges, levels = solve(**cold, kT=0.0, properties=True), arguments["levels"]
    width = edges.cbm - edges.vbm  # type: ignore[operator]
    rise = scissor if gap is None else gap - width
    if not np.all((width > 0) & (width + rise > 0) & np.isfinite(width + rise)):
        raise ValueError("it asks for a corrected gap, and a system has none")
    top, rise = np.broadcast_arrays(edges.vbm, rise)  # type: ignore[arg-type]
    if "offsets" in arguments:
        top, rise = (np.repeat(values, np.diff(arguments["offsets"])) for values in (top, rise))
    top, rise = (values.reshape(values.shape + (1,) * (levels.ndim - values.ndim)) for values in (top, rise))
    arguments["levels"] = np.where(levels > top, levels + rise, levels)


def read_input(path: Any, overrides: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments, and what else the file says of its systems."""
    with h5py.File(path, "r", locking=False) as file:
        version = int(np.ravel(file.attrs.get("format_version", 1))[0])
        if version not in (1, 2):
            raise ValueError(f"it has format version {version}; upgrade fermisolve to read it")
        in_ev = _ENERGIES[_unit(file["levels"], _ENERGIES) or "ev"]
        own = in_ev if in_ev in IN_EV else 1.0
        levels = read_numbers(file["levels"])
        arguments: dict[str, Any] = {
            "levels": levels if own == in_ev else levels * in_ev,
            "unit": UNITS[IN_EV.index(own)],
        }
        arguments["smearing"] = _text(file.attrs.get("smearing", "fermi-dirac")).lower()
        arguments["order"] = (
            int(np.ravel(file.attrs.get("order", 1))[0]) if arguments["smearing"] == "methfessel-paxton" else 1
        )
        if "weights" in file:
            arguments["weights"] = read_numbers(file["weights"])
        if "offsets" in file and file["offsets"].size != 2:
            arguments["offsets"] = file["offsets"][()].astype(np.int64).ravel()
        for name in _PER_SYSTEM + (_OF_VERSION_2 if version > 1 else ()):
            if name in file:
                values = read_numbers(file[name]).astype(float)
                if name in _IN_LEVELS_UNIT:
                    values = values * (_ENERGIES.get(_unit(file[name], _ENERGIES), in_ev) / own)
                elif name in _OTHER_UNITS:
                    _unit(file[name], _OTHER_UNITS[name])
                arguments[name] = values.item() if values.size == 1 and levels.ndim == 1 else values
        about = {name: arguments.pop(name) for name in ("volume", "area") if name in arguments}
        about |= {name: file[name][()] for name in ("native_mu", "total_energy", "converged") if name in file}
        about |= {name: file[name].asstr()[()] for name in ("names", "formula") if name in file}
        for doubt in file["warnings"].asstr()[()] if "warnings" in file else ():
            warn(doubt)
        if "kT" in overrides or "temperature" in overrides:
            arguments = {name: value for name, value in arguments.items() if name not in ("kT", "temperature")}
        arguments |= ({"order": 1} if "smearing" in overrides else {}) | overrides
        if arguments["smearing"] == "per-system":
            raise ValueError("its systems have different smearings; pass one as smearing=, or load them one at a time")
        if arguments["smearing"].startswith("tetrahedra"):
            _with_own_mesh(file, arguments) if "meshes" in file else arguments.update(mesh=_mesh(file))
    for name, measure, scale in ("excess_cm3", "volume", 1e-24), ("excess_cm2", "area", 1e-16):
        if name in arguments:
            if measure not in about or "excess" in arguments:
                raise ValueError(f"/{name} needs /{measure}, and no other excess")
            arguments["excess"] = arguments.pop(name) * (about[measure] * scale)
    if "gap" in arguments or "scissor" in arguments:
        _open_gap(arguments, arguments.pop("gap", None), arguments.pop("scissor", None))
    return arguments, about
