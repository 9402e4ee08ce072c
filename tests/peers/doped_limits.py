"""Compares from_doped with doped's own Fermi levels. usage: doped_limits.py THERMODYNAMICS_JSON BULK_DOS_VASPRUN"""

import sys
import warnings

import fermisolve
from doped.thermodynamics import DefectThermodynamics

warnings.simplefilter("ignore")
thermodynamics = DefectThermodynamics.from_json(sys.argv[1])
thermodynamics.bulk_dos = sys.argv[2]
ours = (
    fermisolve.solve_defects(**fermisolve.from_doped(thermodynamics), temperature=1000).defects["fermi_level"].ravel()
)
for limit, own in zip(thermodynamics.chempots["limits"], ours, strict=True):
    theirs = thermodynamics.get_equilibrium_fermi_level(limit=limit, temperature=1000)
    print(f"{limit}: doped {theirs:.9f} eV, fermisolve {own:.9f} eV")
