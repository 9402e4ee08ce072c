"""Times import against pymatgen's Vasprun on one core. usage: pymatgen_vasprun.py PROGRAM VASPRUN_FILE..."""

import subprocess
import sys
import tempfile
import time
import warnings

import fermisolve
from pymatgen.io.vasp import Vasprun

program, *paths = sys.argv[1:]
warnings.simplefilter("ignore")
start = time.perf_counter()
for path in paths:
    Vasprun(path, parse_potcar_file=False)
theirs = time.perf_counter() - start
with tempfile.TemporaryDirectory() as folder:
    start = time.perf_counter()
    subprocess.run(
        [program, "import", "--threads", "1", "--smearing", "gaussian", "-o", f"{folder}/input.h5", *paths],
        check=True,
        capture_output=True,
    )
    ours = time.perf_counter() - start
print(f"{len(paths)} files: pymatgen {theirs:.3g} s, fermisolve {ours:.3g} s, {theirs / ours:.3g} times as fast")

run = Vasprun(paths[0], parse_potcar_file=False)
levels = fermisolve.solve(**fermisolve.load(run)).mu
dos = fermisolve.solve(**fermisolve.load(run.complete_dos), temperature=10).mu
print(f"the first one's Fermi level is {run.efermi:.5f} eV; from its Vasprun {levels:.5f}, and from its Dos {dos:.5f}")
