"""Other packages' defect systems as the arguments of `solve_defects`. Only the objects' attributes are used."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from ._defect_tables import write_table
from ._io import count_atoms


def _trapezoids(energies: Any, density: Any) -> Any:
    steps = np.diff(energies)
    return density * (np.append(steps, 0) + np.append(0, steps)) / 2


def _columns(rows: list[dict[str, Any]]) -> dict[str, list[Any]]:
    """A table by columns. A row that lacks one, as it may an element's, has 0 there."""
    titles = dict.fromkeys(title for row in rows for title in row)
    return {title: [row.get(title, 0) for row in rows] for title in titles}


def _spectrum_by_trapezoids(dos: Any) -> dict[str, Any]:
    """Each band is integrated by itself, as far as the middle of the gap. The valence top is at 0."""
    energies = np.asarray(dos.edos, float)
    density = np.maximum(dos.dos, 0)
    top = int(np.abs(energies).argmin())
    bottom = int(np.abs(energies - dos.bandgap).argmin())
    middle = (top + bottom) // 2
    valence = slice(max(middle, top + 1))
    conduction = slice(min(middle, bottom - 1) + 1, None)
    valence_weights = _trapezoids(energies[valence], density[valence])
    return {
        "levels": np.concatenate([energies[valence], energies[conduction]]),
        "weights": np.concatenate([valence_weights, _trapezoids(energies[conduction], density[conduction])]),
        "electrons": math.fsum(valence_weights),
    }


def from_py_sc_fermi(system: Any) -> dict[str, Any]:
    """A py-sc-fermi `DefectSystem`, with that package's rule for integrating the density of states."""
    per_cm3 = 1e24 / system.volume
    rows = []
    fixed: dict[Any, float] = {}
    for species in system.defect_species:
        if species.fixed_concentration is not None:
            fixed[(species.name,)] = species.fixed_concentration * per_cm3
        for state in species.charge_states.values():
            rows.append(
                {
                    "name": species.name,
                    "charge": state.charge,
                    "energy": state.energy or 0.0,
                    "sites": species.nsites,
                    "degeneracy": state.degeneracy,
                }
            )
            if state.fixed_concentration is not None:
                fixed[species.name, state.charge] = state.fixed_concentration * per_cm3
    return {
        **_spectrum_by_trapezoids(system.dos),
        "volume": system.volume,
        "vbm": 0.0,
        "defects": _columns(rows),
        "statistics": "dilute",
        "fixed_cm3": fixed,
        "temperature": system.temperature,
    }


def spectrum_of_fermi_dos(dos: Any) -> dict[str, Any]:
    """A pymatgen `FermiDos`, whose own densities are scaled to `nelecs`, and its energies moved for `bandgap`."""
    weights = np.maximum(dos.tdos * dos.de, 0)
    filled = min((dos.idx_vbm + dos.idx_cbm) // 2, dos.idx_cbm - 1) + 1
    return {"levels": np.asarray(dos.energies, float), "weights": weights, "electrons": math.fsum(weights[:filled])}


class _NamedPoints(dict[str, list[float]]):
    """Each element's potentials, with the points' names where a DataFrame has them."""

    index: list[str]


def _region_of_doped(thermodynamics: Any) -> dict[str, Any]:
    """The phases and the host, or nothing if the limits are not named by the phases that meet there.

    doped keeps no energies of phases. But a phase's energy is the sum of its atoms' potentials at each limit that it
    bounds, and is above that sum at the others. The host bounds them all.
    """
    limits = thermodynamics.chempots["limits_wrt_el_refs"]
    meeting = [name.split("-") for name in limits]
    elements = list(next(iter(limits.values())))
    try:
        atoms = {name: [count_atoms(name, element) for element in elements] for own in meeting for name in own}
    except ValueError:
        return {}
    hosts = [name for name in atoms if all(name in own for own in meeting)]
    if len(hosts) > 1:
        hosts = [name for name in hosts if name == getattr(thermodynamics, "bulk_formula", None)]
    if not hosts or len(limits) < 2:
        return {}
    corners = np.array([[limit[element] for element in elements] for limit in limits.values()])
    energies = {name: float((corners @ own).max()) for name, own in atoms.items()}
    energies[hosts[0]] = float((corners @ atoms[hosts[0]]).min())
    return {"phases": {"formula": list(energies), "energy": list(energies.values())}, "host": hosts[0]}


def _defects_of_doped(thermodynamics: Any, dos: Any) -> dict[str, list[Any]]:
    references = thermodynamics.chempots["elemental_refs"]
    clusters = {id(entry): label for label, own in thermodynamics.clustered_defect_entries.items() for entry in own}
    rows = []
    site_of: dict[str, Any] = {}  # a defect takes the site of its first state
    sites: dict[Any, float] = {}
    for entry in thermodynamics.defect_entries.values():
        name = entry.name.rpartition("_")[0]
        own_sites = entry.bulk_site_concentration * dos.volume * 1e-24
        site = site_of.setdefault(name, clusters.get(id(entry), name))
        atoms = {element.symbol: count for element, count in entry.defect.element_changes.items() if count}
        for element in atoms.keys() - references.keys():
            raise ValueError(f"the chempots lack {element}, which {name} needs")
        energy = entry.get_ediff() + entry.charge_state * entry.calculation_metadata.get("vbm", thermodynamics.vbm)
        degeneracy = entry.equilibrium_concentration(formation_energy=0.0, per_site=True, site_competition=None)
        rows.append(
            {
                "name": name,
                "charge": entry.charge_state,
                "energy": energy - sum(count * references[element] for element, count in atoms.items()),
                "sites": sites.setdefault(site, own_sites),
                "degeneracy": degeneracy * own_sites / sites[site],  # a site has one count, and its defects' may differ
                "site": f"site {site}",
                **atoms,
            }
        )
    return _columns(rows)


def from_doped(
    thermodynamics: Any,
    bulk_dos: Any = None,
    *,
    region: str | None = None,
    folder: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """A doped `DefectThermodynamics`, with its own `bulk_dos` or that pymatgen `FermiDos`. Add a temperature.

    The points of potential are its limits, with their names and relative to its elemental references. `region`, such
    as "grid 40", takes others from the region that they span. With `folder`, the tables defects.csv and phases.csv
    are written there for the program.
    """
    dos = thermodynamics.bulk_dos if bulk_dos is None else bulk_dos
    if not hasattr(dos, "tdos"):
        raise ValueError("set the thermodynamics' bulk_dos, or pass a FermiDos")
    if not thermodynamics.chempots:
        raise ValueError("the thermodynamics have no chempots, without which formation energies have no zero")
    table = _defects_of_doped(thermodynamics, dos)
    growth = _region_of_doped(thermodynamics)
    if not growth and (region or folder):
        raise ValueError("the region needs at least two limits that are named by their phases, such as CdTe-Cd")
    if folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
        write_table(Path(folder, "defects.csv"), table)
        write_table(Path(folder, "phases.csv"), growth["phases"])
    found = {**spectrum_of_fermi_dos(dos), "volume": dos.volume, "vbm": thermodynamics.vbm, "defects": table, **growth}
    if region:
        return found | {"region": region}

    limits = thermodynamics.chempots["limits_wrt_el_refs"]
    references = thermodynamics.chempots["elemental_refs"]
    elements = [title for title in table if title in references]
    if growth:
        elements += [element for element in references if count_atoms(growth["host"], element)]
    potentials = _NamedPoints({element: [limit[element] for limit in limits.values()] for element in elements})
    potentials.index = list(limits)
    return found | {"potentials": potentials}
