"""ASE's calculators as the keywords of `solve`. Only the objects' methods and attributes are used."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._library import warn
from .solver import evaluate


def _parameters(calculator: Any) -> dict[str, Any]:
    """In lower case. GPAW has them as a dictionary or, in its new calculator, as an object."""
    for name in "params", "parameters":
        stated: Any = getattr(calculator, name, None)
        stated = stated.todict() if hasattr(stated, "todict") else stated
        if isinstance(stated, Mapping) and stated:
            return {str(key).lower(): value for key, value in stated.items()}
    return {}


def _occupations(calculator: Any, parameters: Mapping[str, Any]) -> Mapping[str, Any]:
    """GPAW's choice of smearing, which may be an object."""
    chosen: Any = parameters.get("occupations")
    if chosen is None:
        chosen = getattr(getattr(calculator, "wfs", None), "occupations", None)  # its default
    chosen = chosen.todict() if hasattr(chosen, "todict") else chosen
    return chosen if isinstance(chosen, Mapping) else {}


def _stated_smearing(parameters: Mapping[str, Any], occupations: Mapping[str, Any]) -> dict[str, Any]:
    if "width" in occupations:
        name = occupations.get("name", "fermi-dirac")
        order = occupations.get("order", 0) if name == "methfessel-paxton" else 1
        smearing = "gaussian" if order == 0 else {"marzari-vanderbilt": "cold"}.get(name, name)
        return {"smearing": smearing, "order": max(1, order), "kT": occupations["width"]}
    ismear = parameters.get("ismear", 1)
    if "sigma" in parameters and ismear >= -1:
        smearing = {-1: "fermi-dirac", 0: "gaussian"}.get(ismear, "methfessel-paxton")
        return {"smearing": smearing, "order": max(1, ismear), "kT": parameters["sigma"]}
    return {}


def _fixed_moment(calculator: Any, parameters: Mapping[str, Any], occupations: Mapping[str, Any]) -> float | None:
    if calculator.get_number_of_spins() != 2:
        return None
    if occupations.get("fixmagmom"):
        kpoints = range(len(calculator.get_k_point_weights()))
        up, down = (sum(calculator.get_occupation_numbers(k, spin).sum() for k in kpoints) for spin in (0, 1))
        return round(float(up - down), 8)
    return float(parameters["nupdown"]) if parameters.get("nupdown", -1) >= 0 else None


def _stated_count(calculator: Any, parameters: Mapping[str, Any]) -> float | None:
    if hasattr(calculator, "get_number_of_electrons"):
        return float(calculator.get_number_of_electrons())
    return float(parameters["nelect"]) if parameters.get("nelect") else None


def _count(calculator: Any, stated: float | None, spectrum: dict[str, Any]) -> float:
    """Its own count, or else the nearest whole one. Either is held against its Fermi level."""
    fermi_level = calculator.get_fermi_level()
    if fermi_level is None and stated is None:
        raise ValueError("the calculator has neither a count nor a Fermi level; pass electrons to load")
    if fermi_level is None:
        return float(stated or 0)
    below = float(np.mean(evaluate(mu=fermi_level, kT=0.0, **spectrum).electrons))
    count = round(below) if stated is None else stated
    if abs(below - count) > (1e-6 if stated is None else 0.25 * count):
        warn(
            f"taking {count:g} electrons, and {below:.3f} lie below the calculator's Fermi level; if that is wrong, "
            "pass electrons to load, or for spinors halve the weights"
        )
    return float(count)


def from_calculator(calculator: Any, electrons: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords, and what else is known. With a fixed moment, each spin is a system with its own Fermi level."""
    parameters = _parameters(calculator)
    occupations = _occupations(calculator, parameters)
    spins = range(calculator.get_number_of_spins())
    of_kpoints = np.asarray(calculator.get_k_point_weights(), float)
    levels = np.array([[calculator.get_eigenvalues(kpt=k, spin=s) for k in range(len(of_kpoints))] for s in spins])
    has_spinors = parameters.get("lnoncollinear") or parameters.get("lsorbit")
    degeneracy = 1 if has_spinors else 2 / len(spins)
    keywords = {"levels": levels, "weights": (of_kpoints / of_kpoints.sum() * degeneracy)[:, None], "system_axes": 0}

    stated = _stated_count(calculator, parameters)
    moment = _fixed_moment(calculator, parameters, occupations)
    if electrons is None:
        electrons = stated if moment is not None and stated is not None else _count(calculator, stated, keywords)
    if moment is not None and np.ndim(electrons) == 0:
        electrons = np.array([electrons + moment, electrons - moment]) / 2
    if moment is not None:
        keywords["system_axes"] = 1
    atoms = getattr(calculator, "atoms", None)
    about = {"volume": atoms.get_volume()} if atoms is not None and atoms.cell.rank == 3 else {}
    return keywords | {"electrons": electrons} | _stated_smearing(parameters, occupations), about
