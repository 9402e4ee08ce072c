"""Other packages' defect systems as the arguments of `solve_defects`. Only the objects' attributes are used."""

import math
from typing import Any

import numpy as np


def _trapezoids(energies: Any, density: Any) -> Any:
    steps = np.diff(energies)
    return density * (np.append(steps, 0) + np.append(0, steps)) / 2


def from_py_sc_fermi(system: Any) -> dict[str, Any]:
    """A py-sc-fermi `DefectSystem`, with that package's rule for integrating the density of states."""
    dos, per_cm3, rows, fixed = system.dos, 1e24 / system.volume, [], dict[Any, float]()
    energies, density = np.asarray(dos.edos, float), np.maximum(dos.dos, 0)
    top, bottom = (int(np.abs(energies - edge).argmin()) for edge in (0, dos.bandgap))
    middle = (top + bottom) // 2
    valence, conduction = slice(max(middle, top + 1)), slice(min(middle, bottom - 1) + 1, None)
    weights = [_trapezoids(energies[side], density[side]) for side in (valence, conduction)]
    for species in system.defect_species:
        if species.fixed_concentration is not None:
            fixed[(species.name,)] = species.fixed_concentration * per_cm3
        for state in species.charge_states.values():
            rows.append((species.name, state.charge, state.energy or 0.0, species.nsites, state.degeneracy))
            if state.fixed_concentration is not None:
                fixed[species.name, state.charge] = state.fixed_concentration * per_cm3
    return {
        "levels": np.concatenate([energies[valence], energies[conduction]]),
        "weights": np.concatenate(weights),
        "electrons": math.fsum(weights[0]),
        "volume": system.volume,
        "vbm": 0.0,
        "defects": dict(
            zip(("name", "charge", "energy", "sites", "degeneracy"), zip(*rows, strict=True), strict=False)
        ),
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
    limits, references = thermodynamics.chempots["limits_wrt_el_refs"], thermodynamics.chempots["elemental_refs"]
    clusters = {id(entry): label for label, own in thermodynamics.clustered_defect_entries.items() for entry in own}
    rows, site_of, sites = [], dict[str, Any](), dict[Any, float]()
    for entry in thermodynamics.defect_entries.values():
        name, own_sites = entry.name.rpartition("_")[0], entry.bulk_site_concentration * dos.volume * 1e-24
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
    titles = dict.fromkeys(title for row in rows for title in row)
    return {
        **spectrum_of_fermi_dos(dos),
        "volume": dos.volume,
        "vbm": thermodynamics.vbm,
        "defects": {title: [row.get(title, 0) for row in rows] for title in titles},
        "potentials": {title: [limit[title] for limit in limits.values()] for title in titles if title in references},
    }
