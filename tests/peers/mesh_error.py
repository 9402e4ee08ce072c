"""Compares mesh_error with the true error of mu, which is its distance from that of a run on 48 x 48 x 48.

usage: python tests/peers/mesh_error.py FOLDER    (from espresso_runs.py)
"""

import sys
import warnings
from pathlib import Path

import fermisolve
import numpy as np
from espresso_runs import CRYSTALS, MESHES

POINTS = {
    "temperature": np.array([[200], [300], [500], [700], [1000]]),
    "excess_cm3": np.array([-1e20, -1e19, -1e18, 0, 1e18, 1e19, 1e20]),
}

warnings.simplefilter("ignore", fermisolve.FermisolveWarning)
print("crystal  mesh  largest error (meV)  covered  median of mesh_error / error")
every_ratio = []
for crystal in CRYSTALS:
    models = [fermisolve.fit(Path(sys.argv[1], f"{crystal}-{mesh}.xml")) for mesh in MESHES]
    true = models[-1].solve(mesh=(144, 144, 144), **POINTS).mu
    for mesh, model in zip(MESHES[:-1], models, strict=False):
        result = model.solve(**POINTS)
        error = np.abs(result.mu - true)
        ratios = result.mesh_error / error
        every_ratio.append(ratios)
        print(f"{crystal:8} {mesh:4} {1e3 * error.max():20.1f} {np.mean(ratios >= 1):8.0%} {np.median(ratios):29.1f}")
print(f"{'all':34} {np.mean(np.array(every_ratio) >= 1):8.0%} {np.median(every_ratio):29.1f}")
