"""Times Wannier90's BoltzWann and our whole command on one core: transport of 8 functions at 9 x 20 points of T and mu.

usage: python tests/peers/boltzwann.py PROGRAM [MESH]    (60; it needs wannier90.x and postw90.x)

BoltzWann starts from a checkpoint, so Wannier90 first gets the states of configs/diamond_hr.dat as if from a DFT run.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fermisolve
import numpy as np

CONFIGS = Path(__file__).resolve().parent.parent.parent / "configs"
program, mesh = Path(sys.argv[1]).absolute(), sys.argv[2] if len(sys.argv) > 2 else "60"
model = fermisolve.load(CONFIGS / "diamond_hr.dat", electrons=8)["levels"]
kpoints = np.array(list(np.ndindex(4, 4, 4))) / 4
elements = np.loadtxt([line for line in (CONFIGS / "diamond_hr.dat").open() if len(line.split()) == 7 and "." in line])
phases = np.exp(2j * np.pi * kpoints @ elements[::64, :3].T)
levels, states = np.linalg.eigh(np.tensordot(phases, (elements[:, 5:] @ [1, 1j]).reshape(-1, 8, 8).swapaxes(1, 2), 1))
lowest_mu = round(levels[:, 3].max() - 0.5, 2)
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def lines(rows):
    return "\n".join(" ".join(map(str, row)) for row in rows) + "\n"


WIN = f"""num_wann = 8
num_iter = 0
mp_grid = 4 4 4
write_hr = true
use_ws_distance = false
boltzwann = true
kmesh = {mesh}
boltz_mu_min = {lowest_mu}
boltz_mu_max = {lowest_mu + 0.381}
boltz_mu_step = 0.02
boltz_temp_min = 200
boltz_temp_max = 1000
boltz_temp_step = 100
boltz_relax_time = 10
begin unit_cell_cart
{lines(model.lattice)}end unit_cell_cart
begin atoms_frac
Si 0 0 0
end atoms_frac
begin projections
random
end projections
begin kpoints
{lines(kpoints)}end kpoints
"""


def write_states(folder):
    listed = re.search(r"begin nnkpts\n(.*)\n((?:.*\n)*)end nnkpts", (folder / "model.nnkp").read_text())
    overlaps = [["overlaps"], [8, len(kpoints), listed[1]]]
    for pair in listed[2].splitlines():
        first, second = (int(word) - 1 for word in pair.split()[:2])
        overlaps += [[pair], *([z.real, z.imag] for z in (states[first].conj().T @ states[second]).T.ravel())]
    projections = [[m + 1, n + 1, k + 1, z.real, -z.imag] for (k, n, m), z in np.ndenumerate(states)]
    (folder / "model.mmn").write_text(lines(overlaps))
    (folder / "model.amn").write_text(lines([["projections"], [8, len(kpoints), 8], *projections]))
    (folder / "model.eig").write_text(lines([band + 1, k + 1, e] for (k, band), e in np.ndenumerate(levels)))


def seconds(folder, *command):
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "model.win").write_text(WIN)
    seconds(folder, "wannier90.x", "-pp", "model")
    write_states(folder)
    seconds(folder, "wannier90.x", "model")
    theirs = seconds(folder, "postw90.x", "model")
    keys = f"interpolate.mesh={mesh},{mesh},{mesh}", "output.transport=true", "output.file=report.h5"
    sweep = "sweep.temperature=linspace(200, 1000, 9)", f"sweep.mu=linspace({lowest_mu}, {lowest_mu + 0.38}, 20)"
    ours = seconds(folder, program, "model_hr.dat", "--electrons=8", *keys, *sweep)
    their_sigma = np.loadtxt(folder / "model_elcond.dat")[:, 2].reshape(20, 9).T
    our_sigma = 1e-14 * fermisolve.read_report(folder / "report.h5").sigma_tau[0, ..., 0, 0]
print(f"sigma_xx differs by up to {abs(our_sigma / their_sigma - 1).max():.1%}")
print(f"BoltzWann {theirs:.1f} s, fermisolve {ours:.3f} s: {theirs / ours:.0f} x")
