"""Compares the levels of models that PythTB 1.8 or 2 has built with those of `load`.

usage: python tests/peers/pythtb_models.py
"""

import fermisolve
import numpy as np
import pythtb

rng = np.random.default_rng(1)
for periodic, spinful in ([0, 1], False), ([1], True), ([0, 1], True):
    cell, orbitals = [[2.5, 0], [1.2, 2.2]], [[1 / 3, 1 / 3], [2 / 3, 2 / 3]]
    if hasattr(pythtb, "TBModel"):
        model = pythtb.TBModel(pythtb.Lattice(cell, orbitals, periodic_dirs=periodic), spinful=spinful)
    else:
        model = pythtb.tb_model(len(periodic), 2, cell, orbitals, per=periodic, nspin=1 + spinful)
    model.set_onsite([[0.1, 0.2, 0.3, 0.4], [-0.5, 0, 0.1, 0]] if spinful else [0.1, -0.5])
    for start, end, vector in (0, 1, [0, 0]), (1, 0, [0, 1]), (0, 0, [0, 2]), (1, 1, [1 - periodic[0], 3]):
        amplitude = rng.normal(size=(2, 2)) + 1j * rng.normal(size=(2, 2))
        model.set_hop(amplitude if spinful else amplitude[0, 0], start, end, vector)
    kpoints = rng.random((5, 3))
    theirs = (
        model.solve_ham(kpoints[:, periodic]) if hasattr(pythtb, "TBModel") else model.solve_all(kpoints[:, periodic]).T
    )
    ours = fermisolve.load(model, electrons=2)["levels"].levels(kpoints)[:, 0]
    print(f"periodic along {periodic}, spinful {spinful}: they differ by {abs(ours - theirs).max():.1e} eV")
