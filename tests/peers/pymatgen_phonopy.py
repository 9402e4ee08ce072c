"""Compares a corrected doping map with pymatgen's FermiDos, and fe-v.dat with phonopy's k-point sum.

usage: pymatgen_phonopy.py PROGRAM INSULATORS_VASPRUN METALS_VASPRUN
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from phonopy.qha.electron import ElectronFreeEnergy
from pymatgen.electronic_structure.dos import FermiDos
from pymatgen.io.vasp import Vasprun

program, insulator, metal = (str(Path(word).resolve()) for word in sys.argv[1:])


def solve(folder, imported, keys):
    (folder / "config.ini").write_text("[input]\nfile = input.h5\n[output]\nproperties = true\n")
    for words in ["import", "-o", "input.h5", *imported], ["config.ini", *keys]:
        subprocess.run([program, *map(str, words)], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    with h5py.File(folder / "report.h5") as report:
        return {name: report[name][()].ravel() for name in ("mu", "vbm")}


def compare_doping(folder):
    """pymatgen moves both halves of its grid apart by whole bins, so the scissor is taken from what it did."""
    run = Vasprun(insulator, parse_potcar_file=False)
    plain, wide = (FermiDos(run.tdos, run.final_structure, run.parameters["NELECT"], gap) for gap in (None, 1.12))
    np.savetxt(folder / "dos.csv", np.c_[plain.energies, plain.tdos], delimiter=",")
    moved = wide.energies - plain.energies
    options = "--fermi", plain.energies[(plain.idx_vbm + plain.idx_cbm) // 2], "--volume", plain.volume, "dos.csv"
    keys = (
        f"input.scissor={moved[-1] - moved[0]}",
        "sweep.temperature=300, 600",
        "sweep.excess_cm3=-1e18, -1e16, 1e16, 1e18",
    )
    ours = solve(folder, options, keys)["mu"] + moved[0]
    dopings = [wide.get_doping(mu, kelvin) for mu, kelvin in zip(ours, np.repeat([300, 600], 4), strict=True)]
    errors = np.array(dopings) / np.tile([1e18, 1e16, -1e16, -1e18], 2) - 1  # it counts p-type as positive
    print(f"FermiDos's doping at our mu is off by at most {abs(errors).max():.2g} of itself; its tolerance is 0.01")


def compare_free_energy(folder):
    run, temperatures = Vasprun(metal, parse_potcar_file=False), [0, 300, 1000]
    solve(folder, ["--smearing", "fermi-dirac", metal], ["sweep.temperature=0, 300, 1000"])
    text = subprocess.run(
        [program, "show", "report.h5", "--fe-v"], cwd=folder, check=True, capture_output=True, text=True
    ).stdout
    weights = np.array(run.actual_kpoints_weights)
    peer = ElectronFreeEnergy(
        np.array([levels[..., 0] for levels in run.eigenvalues.values()]),
        weights / weights.sum(),
        run.parameters["NELECT"],
    )
    theirs = np.array([peer.run(kelvin) or peer.free_energy for kelvin in temperatures])
    difference = abs(np.loadtxt(io.StringIO(text))[:, 1] - (run.final_energy + theirs - theirs[0])).max()
    print(f"fe-v.dat differs from phonopy's by at most {difference:.2g} eV")


with tempfile.TemporaryDirectory() as scratch:
    compare_doping(Path(scratch))
    compare_free_energy(Path(scratch))
