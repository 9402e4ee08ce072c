"""Times bztetra and fermisolve.solve on one core, for mu and the occupations of 32^3 k-points by 16 bands.

usage: pip install bztetra; NUMBA_NUM_THREADS=1 taskset -c 0 python tests/peers/bztetra_mesh.py
"""

import timeit
from functools import partial

import bztetra
import fermisolve
import numpy as np

RECIPROCAL = np.array([[-1.0, 1, 1], [1, -1, 1], [1, 1, -1]])


def free_electrons(side):
    """The lowest bands of an empty fcc lattice, in eV for aluminium's."""
    k = np.moveaxis(np.indices((side,) * 3), 0, -1) / side
    shifts = np.moveaxis(np.indices((5, 5, 5)), 0, -1).reshape(-1, 3) - 2
    return 9.17 * np.sort((((k[..., None, :] + shifts) @ RECIPROCAL) ** 2).sum(-1), -1)[..., :16].copy()


levels = free_electrons(32)
for method in "linear", "optimized":
    theirs = partial(bztetra.solve_fermi_energy, RECIPROCAL.T, electrons_per_spin=1.5, method=method)
    options = {
        "smearing": f"tetrahedra-{method}",
        "system_axes": 0,
        "occupations": True,
        "backend": "cpu",
        "threads": 1,
    }
    ours = partial(fermisolve.solve, levels, 3, mesh=fermisolve.Mesh(RECIPROCAL), **options)
    theirs(free_electrons(4))  # compiles it
    start = timeit.default_timer()
    answer = theirs(levels)
    their_time, our_time = timeit.default_timer() - start, np.median(timeit.repeat(ours, number=1, repeat=5))
    print(
        f"{method}: bztetra {their_time:.3g} s, fermisolve {our_time:.3g} s: {their_time / our_time:.0f} x; mu differs "
        f"by {abs(answer.fermi_energy - ours().mu):.1e}, occupations by "
        f"{abs(answer.weights * 32**3 - ours().occupations).max():.1e}"
    )
