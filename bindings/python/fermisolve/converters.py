"""Other packages' defect systems as the arguments of `solve_defects`. Only the objects' attributes are used."""

import math
from typing import Any

import numpy as np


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


def from_doped(thermodynamics: Any, bulk_dos: Any = None) -> dict[str, Any]:
    """A doped `DefectThermodynamics`, with its own `bulk_dos` or that pymatgen `FermiDos`. Add a temperature.

    The points of potential are its limits, in their order and relative to its elemental references.
    """
    dos = thermodynamics.bulk_dos if bulk_dos is None else bulk_dos
    if not hasattr(dos, "tdos"):
        raise ValueError("set the thermodynamics' bulk_dos, or pass a FermiDos")
    if not thermodynamics.chempots:
        raise ValueError("the thermodynamics have no chempots, without which formation energies have no zero")
    limits = thermodynamics.chempots["limits_wrt_el_refs"]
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
    table = _columns(rows)
    return {
        **spectrum_of_fermi_dos(dos),
        "volume": dos.volume,
        "vbm": thermodynamics.vbm,
        "defects": table,
        "potentials": {title: [limit[title] for limit in limits.values()] for title in table if title in references},
    }
