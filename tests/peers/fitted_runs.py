"""Times the whole command on a folder's worth of fitted runs, on one core, on all cores and on a GPU.

usage: python tests/peers/fitted_runs.py PROGRAM RUN [COPIES]    (100 copies, each on 96 x 96 x 96 with a 9 x 20 sweep)
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py

CONFIG = """
[input]
file = input.h5
[interpolate]
mesh = 96, 96, 96
[sweep]
temperature = linspace(200, 1000, 9)
excess_cm3 = geomspace(-1e20, -1e16, 10), geomspace(1e16, 1e20, 10)
"""

program, run = sys.argv[1:3]
copies = int(sys.argv[3]) if len(sys.argv) > 3 else 100
with tempfile.TemporaryDirectory() as folder:
    config = Path(folder, "config.ini")
    config.write_text(CONFIG)
    subprocess.run([program, "import", "-o", Path(folder, "input.h5"), *[run] * copies], check=True)
    for keys in ["run.backend=cpu", "run.threads=1"], ["run.backend=cpu"], ["run.backend=gpu"]:
        start = time.perf_counter()
        child = subprocess.Popen([program, config, *keys], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        whole = time.perf_counter() - start
        if status:
            print(*keys, "failed")
            continue
        with h5py.File(Path(folder, "report.h5")) as report:
            pipeline = report["timing/pipeline"][0]
        print(*keys, f"whole {whole:.2f} s, pipeline {pipeline:.3f} s, {usage.ru_maxrss / 1024:.0f} MiB")
