"""Finds the corners of the stability region, and compares them and their Fermi levels with doped's own.

usage: doped_limits.py THERMODYNAMICS_JSON BULK_DOS_VASPRUN
"""

import sys
import warnings

import fermisolve
import numpy as np
from doped.thermodynamics import DefectThermodynamics

warnings.simplefilter("ignore")
thermodynamics = DefectThermodynamics.from_json(sys.argv[1])
thermodynamics.bulk_dos = sys.argv[2]
limits = thermodynamics.chempots["limits_wrt_el_refs"]
at_limits = fermisolve.solve_defects(**fermisolve.from_doped(thermodynamics), temperature=1000)
found = fermisolve.solve_defects(**fermisolve.from_doped(thermodynamics, region="limits"), temperature=1000).sweep
print(f"doped has {len(limits)} limits, and the region {len(found['labels'])} corners")
for (name, limit), own in zip(limits.items(), at_limits.defects["fermi_level"].ravel(), strict=True):
    distances = abs(found["potentials"] - [limit[element] for element in found["elements"]]).max(1)
    theirs = thermodynamics.get_equilibrium_fermi_level(limit=name, temperature=1000)
    print(f"{name} is {distances.min():.1e} eV from {found['labels'][np.argmin(distances)]};", end=" ")
    print(f"Fermi levels: doped {theirs:.9f} eV, fermisolve {own:.9f} eV")
