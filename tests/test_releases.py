"""The example programs and the stored files of each release, taken from its commit, work with this build."""

import shutil
import subprocess
import sys

import fermisolve
import numpy as np
import pytest
from support import BUILD, PROGRAM, ROOT, execute, launcher
from test_install import ANSWER, BANDS

RELEASES = {"1.0.0": "2979069", "1.1.0": "c959cdf"}
LINK = f"-L{BUILD}", "-lfermisolve", "-lm", f"-Wl,-rpath,{BUILD}"


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    parts = "kernels/fermisolve.h", "bindings", "configs", "tests/data"
    archive = subprocess.run(["git", "archive", RELEASES[request.param], *parts], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the project's history")
    folder = tmp_path_factory.mktemp(request.param)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("header", ["its own", "the present one"])
def test_c_examples(release, tmp_path, header):
    include = "-I", (release if header == "its own" else ROOT) / "kernels"
    execute("cc", *include, release / "bindings/examples/example.c", "-o", tmp_path / "example", *LINK)
    assert execute(tmp_path / "example").stdout == ANSWER
    if (release / "bindings/examples/kpoints.c").exists():
        execute("mpicc", *include, release / "bindings/examples/kpoints.c", "-o", tmp_path / "kpoints", *LINK)
        assert execute(*launcher(2), tmp_path / "kpoints").stdout == "mu = 0.500000000, electrons = 2.000000000\n"


@pytest.mark.skipif(not shutil.which("gfortran"), reason="no Fortran compiler")
@pytest.mark.parametrize("module", ["its own", "the present one"])
def test_fortran_examples(release, tmp_path, module):
    source = (release if module == "its own" else ROOT) / "bindings/fortran/fermisolve.f90"
    for example in (release / "bindings/examples").glob("*.f90"):
        execute("gfortran", source, example, "-o", "example", *LINK, cwd=tmp_path)
        assert execute(tmp_path / "example").stdout == (BANDS if example.stem == "bands" else ANSWER)


def test_python_example(release):
    assert execute(sys.executable, release / "bindings/examples/example.py").stdout == ANSWER


def test_stored_inputs_and_reports(release, job):
    folders = sorted(release.glob("tests/data/format-*"))
    assert folders
    for folder in folders:
        stored = fermisolve.read_report(folder / "report.h5")
        execute(PROGRAM, folder / "config.ini", f"output.file={job.output}", expect=None)
        np.testing.assert_allclose(job.report().mu, stored.mu, rtol=1e-12)
        shown = execute(PROGRAM, "show", folder / "report.h5", "--csv").stdout.splitlines()
        for line, earlier in zip(shown, (folder / "report.csv").read_text().splitlines(), strict=True):
            assert line.startswith(earlier)


def test_the_readmes_config(release, job):
    execute(*launcher(4), PROGRAM, release / "configs/aluminium.ini", f"output.file={job.output}")
    assert job.report().mu == pytest.approx(job.report().native_mu, abs=2e-6)
