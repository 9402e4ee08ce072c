"""Times an annealed map on one core beside py-sc-fermi. usage: py_sc_fermi_map.py FOLDER

The folder has input.h5, a DOS on an even grid, and defects.csv, whose first two elements span the map.
"""

import sys
import time
from pathlib import Path

import fermisolve
import numpy as np
import pandas
from py_sc_fermi.defect_charge_state import DefectChargeState
from py_sc_fermi.defect_species import DefectSpecies
from py_sc_fermi.defect_system import DefectSystem
from py_sc_fermi.dos import DOS

folder = Path(sys.argv[1])
host = fermisolve.load(folder / "input.h5")
table = pandas.read_csv(folder / "defects.csv", skipinitialspace=True, comment="#").fillna(0)
table = table.sort_values("energy").drop_duplicates(["name", "charge"])  # the peer has no metastable states
elements, edges = table.columns[6:], fermisolve.solve(**host, kT=0, properties=True)
levels, weights = np.ravel(host["levels"]), np.ravel(host["weights"])
dos = DOS(weights, levels - edges.vbm, float(np.ravel(edges.cbm - edges.vbm)[0]), float(np.ravel(host["electrons"])[0]))


def system_at(potentials):
    energies = table.energy - table[elements] @ potentials
    species = [
        DefectSpecies(
            name,
            rows.sites.iloc[0],
            {
                row.charge: DefectChargeState(row.charge, max(1, row.degeneracy), energies[row.Index])
                for row in rows.itertuples()
            },
        )
        for name, rows in table.groupby("name")
    ]
    return DefectSystem(species, dos, float(np.ravel(host.about["volume"])[0]), 1000)


def quench(system):
    annealed = system.get_sc_fermi()[0]
    for species in system.defect_species:
        species.fix_concentration(species.get_concentration(annealed, system.temperature))
    system.temperature = 300
    return system.get_sc_fermi()[0]


points = np.linspace([-1.25, 0], [0, -1.25], 20)
systems, start = [system_at(point) for point in points], time.perf_counter()
theirs = [quench(system) for system in systems]
peer = (time.perf_counter() - start) / len(points)

arguments = fermisolve.from_py_sc_fermi(system_at([0, 0])) | {"temperature": 300, "anneal_temperature": 1000}
by_name = table.groupby("name")[list(elements)].first()
arguments["defects"] |= {element: by_name[element][list(arguments["defects"]["name"])] for element in elements}
line = fermisolve.solve_defects(**arguments, potentials=dict(zip(elements, points.T, strict=True)))
grid, start = dict.fromkeys(elements, np.linspace(-1.25, 0, 400)), time.perf_counter()
fermisolve.solve_defects(**arguments, potentials=grid, combine="grid", backend="cpu", threads=1)
ours = (time.perf_counter() - start) / 400**2
print(
    f"{len(table)} states, {len(levels)} bins; Fermi levels differ by {np.abs(line.mu.ravel() - theirs).max():.1e} eV"
)
print(f"py-sc-fermi {peer * 1e3:.3g} ms a point, fermisolve {ours * 1e6:.3g} us: {peer / ours:.0f} times as fast")
