"""Memory does not grow with the job."""

import os
import re
import sys

import pytest
from native_files import write_vasprun
from support import FAULTY, PROGRAM, ROOT, execute, launcher

SETTINGS = ("run.chunk_size=1MiB", "run.threads=2", "output.occupations=true")
# A child's peak starts at its parent's, so a small interpreter stands between.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def peak_megabytes(*words):
    return int(execute(sys.executable, "-S", "-c", MEASURE, *words).stdout.split()[-1]) / 1000


@pytest.mark.parametrize("ranks", [0, 2])
def test_ten_times_the_file_with_occupations(job, backend, ranks):
    settings = f"run.backend={backend}", *SETTINGS
    small, large = (
        peak_megabytes(*launcher(ranks), PROGRAM, job.generate("--systems", systems).config, *settings)
        for systems in (50, 500)
    )
    job.input.unlink()
    job.output.unlink()
    assert large < small + 20


def test_device_memory_for_ten_times_the_file(job, gpu):
    settings = "run.backend=gpu", *SETTINGS
    options = {"program": FAULTY, "env": os.environ | {"SHOW_ALLOCATIONS": "1"}}
    small, large = (
        re.findall(r"cudaMalloc (\d+)", job.generate("--systems", systems).run(*settings, **options).stdout)
        for systems in (50, 500)
    )
    job.input.unlink()
    job.output.unlink()
    assert small and large == small


def test_import_does_not_hold_the_document(job):
    peaks = []
    for filler in (0, 200):
        path = write_vasprun(job.folder / "vasprun.xml", [[[0, 2]]], [1], filler=filler)
        peaks.append(peak_megabytes(PROGRAM, "import", "-o", job.input, path))
    assert path.stat().st_size > 2e8
    path.unlink()
    assert peaks[1] < peaks[0] + 5


def test_ten_times_the_map_of_defects(job, backend):
    job.write(levels=[0, 1.5], weights=4, electrons=4, temperature=900, volume=70)
    (job.folder / "defects.csv").write_text("name,charge,energy,sites,A,B\na,1,0.5,1,1,\nb,-1,1.5,1,,1\n")
    settings = (
        f"run.backend={backend}",
        f"defects.file={job.folder}/defects.csv",
        "potentials.combine=grid",
        *SETTINGS[:2],
    )
    small, large = (
        peak_megabytes(
            PROGRAM,
            job.config,
            *settings,
            "potentials.A=linspace(-1, 0, 1000)",
            f"potentials.B=linspace(-1, 0, {side})",
        )
        for side in (200, 2000)
    )
    job.output.unlink()
    assert large < small + 20


def test_ten_times_the_grid_over_a_region(job, backend):
    job.write(levels=[0, 3.2], weights=4, electrons=4, temperature=1400, volume=60)
    settings = (
        f"run.backend={backend}",
        f"defects.file={ROOT}/configs/titanate-defects.csv",
        f"potentials.phases={ROOT}/configs/titanate-phases.csv",
        "potentials.host=SrTiO3",
        *SETTINGS[:2],
    )
    small, large = (
        peak_megabytes(PROGRAM, job.config, *settings, f"potentials.region=grid {steps}") for steps in (700, 2200)
    )
    job.output.unlink()
    assert large < small + 20
