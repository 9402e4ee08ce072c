"""PySCF's smearing replaced, on a stretched ring of hydrogen atoms. Prints both free energies, in hartree."""

from typing import Any

import fermisolve
from pyscf import gto, scf
from pyscf.tools.ring import make

SIGMA = 0.02
ring = gto.M(atom=[("H", place) for place in make(8, 1.4)], basis="6-31g", verbose=0)
own = scf.addons.smearing(scf.RHF(ring), sigma=SIGMA).run(conv_tol=1e-13)


def occupy(mo_energy: Any, mo_coeff: Any = None) -> Any:
    filled: Any = fermisolve.solve(mo_energy, ring.nelectron, kT=SIGMA, weights=2, occupations=True).occupations
    return 2 * filled


replaced = scf.RHF(ring).run(get_occ=occupy, get_grad=own.get_grad, conv_tol=1e-13)
entropy = fermisolve.solve(replaced.mo_energy, ring.nelectron, kT=SIGMA, weights=2).entropy
print(own.e_free, replaced.e_tot - SIGMA * entropy)
