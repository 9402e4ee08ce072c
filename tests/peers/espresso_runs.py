"""Runs Debian's pw.x on a few crystals, each on several meshes with one density, for mesh_error.py.

usage: python tests/peers/espresso_runs.py FOLDER [CRYSTAL...]    (writes FOLDER/CRYSTAL-MESH.xml)
"""

import shutil
import subprocess
import sys
from pathlib import Path

PSEUDOPOTENTIALS = {"Si": "Si.pz-vbc.UPF", "Al": "Al.pz-vbc.UPF", "As": "As.pz-bhs.UPF", "Mg": "Mg.pz-n-vbc.UPF"}
MESHES = (6, 8, 12, 16, 24, 48)

# The lattice constant in bohrs, the cutoff in rydbergs, the bands, and the atoms along the fcc cell's diagonal.
CRYSTALS = {
    "Si": (10.2, 12, 8, [("Si", 0), ("Si", 0.25)]),
    "Al": (7.5, 12, 6, [("Al", 0)]),
    "AlAs": (10.6, 10, 8, [("Al", 0), ("As", 0.25)]),
    "Mg2Si": (11.85, 8, 8, [("Si", 0), ("Mg", 0.25), ("Mg", 0.75)]),
}


def run(folder, crystal, calculation, kpoints):
    """Returns the run's XML file. `kpoints` is the whole K_POINTS card."""
    constant, cutoff, bands, atoms = CRYSTALS[crystal]
    species = dict(atoms)
    lines = [
        f"&control calculation='{calculation}', prefix='{crystal}', outdir='.'",
        "  pseudo_dir='/usr/share/espresso/pseudo', disk_io='low' /",
        f"&system ibrav=2, celldm(1)={constant}, nat={len(atoms)}, ntyp={len(species)}, ecutwfc={cutoff}",
        f"  nbnd={bands}, occupations='smearing', smearing='fd', degauss=0.005 /",
        "&electrons diago_full_acc=.true., diago_thr_init=1e-7 /",
        "ATOMIC_SPECIES",
        *(f"{name} 1 {PSEUDOPOTENTIALS[name]}" for name in species),
        "ATOMIC_POSITIONS alat",
        *(f"{name} {place} {place} {place}" for name, place in atoms),
        kpoints,
    ]
    subprocess.run(["pw.x"], input="\n".join(lines), text=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return Path(folder) / f"{crystal}.save" / "data-file-schema.xml"


def automatic(mesh):
    return f"K_POINTS automatic\n{mesh} {mesh} {mesh} 0 0 0\n"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for crystal in sys.argv[2:] or CRYSTALS:
        run(folder, crystal, "scf", automatic(12))
        for mesh in MESHES:
            shutil.copy(run(folder, crystal, "nscf", automatic(mesh)), folder / f"{crystal}-{mesh}.xml")
