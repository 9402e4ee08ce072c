"""Times SciPy's brentq and fermisolve.solve on one core, on the same systems in memory.

usage: python tests/peers/brentq.py INPUT.h5    (from fermisolve generate)
"""

import sys
import timeit

import fermisolve
import h5py
import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

with h5py.File(sys.argv[1]) as file:
    levels, electrons, kT = file["levels"][:200], np.ravel(file["electrons"])[0], np.ravel(file["kT"])[0]


def with_scipy():
    return [
        brentq(lambda mu, e: expit((mu - e) / kT).sum() - electrons, e.min(), e.max(), (e,), xtol=1e-12 * kT)
        for e in levels
    ]


def with_fermisolve():
    return fermisolve.solve(levels, electrons, kT=kT, backend="cpu", threads=1).mu


print(f"mu differs by at most {np.abs(with_fermisolve() - with_scipy()).max():.1e}")
theirs, ours = (
    len(levels) / np.median(timeit.repeat(run, number=1, repeat=3)) for run in (with_scipy, with_fermisolve)
)
print(f"brentq {theirs:.4g} solves/s, fermisolve.solve {ours:.4g} solves/s: {ours / theirs:.1f} x")
