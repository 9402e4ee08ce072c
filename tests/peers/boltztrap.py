"""Times BoltzTraP2's interpolate and dope, and our import and solve, on one core: transport at 9 x 20 points.

usage: python tests/peers/boltztrap.py PROGRAM BTP2 DATA_FILE_SCHEMA.xml    (its dope needs NumPy before 2.4)
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

program, btp2, run = (str(Path(word).absolute()) for word in sys.argv[1:4])
temperatures = [f"{value:g}" for value in np.linspace(200, 1000, 9)]
dopings = [f"{sign * value:.4e}" for sign in (1, -1) for value in np.geomspace(1e16, 1e20, 10)]
config = f"""
[input]
file = input.h5
[interpolate]
mesh = 64, 64, 64
[output]
transport = true
[sweep]
temperature = {", ".join(temperatures)}
excess_cm3 = {", ".join(dopings)}
"""
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def seconds(folder, *commands):
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    shutil.copy(run, Path(folder, "data-file-schema.xml"))
    Path(folder, "config.ini").write_text(config)
    theirs = seconds(
        folder,
        [btp2, "interpolate", "-m", "5", "-o", "fit.bt2", "."],
        [btp2, "dope", "fit.bt2", ",".join(temperatures), ",".join(dopings)],
    )
    ours = seconds(folder, [program, "import", "-o", "input.h5", "data-file-schema.xml"], [program, "config.ini"])
print(f"btp2 {theirs:.1f} s, fermisolve {ours:.3f} s: {theirs / ours:.0f} x")
