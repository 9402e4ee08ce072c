"""Running the program in a scratch folder, and comparing what it wrote."""

import os
import re
import subprocess
from pathlib import Path

import fermisolve
import h5py
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("FERMISOLVE_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "fermisolve"
FAULTY = BUILD / "fermisolve_faulty"  # see c/faults.c
DATA = ROOT / "tests" / "data"
SHARED_CASES = ROOT.parent / "shared" / "cases"
BOLTZMANN = 1.380649e-23 / 1.602176634e-19
HARTREE = 27.211386245988
SMEARINGS = [
    ("fermi-dirac", 1),
    ("gaussian", 1),
    ("methfessel-paxton", 1),
    ("methfessel-paxton", 2),
    ("methfessel-paxton", 5),
    ("methfessel-paxton", 8),
    ("cold", 1),
    ("abinit-occopt4", 1),
    ("abinit-occopt5", 1),
]

os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
    OMPI_MCA_pml="ob1",  # one host needs no search for networks
    OMPI_MCA_odls_base_sigkill_timeout="0",
)


def execute(*words, expect=0, timeout=300, **options):
    done = subprocess.run(
        list(map(str, words)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        **options,
    )
    assert expect is None or done.returncode == expect, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def launcher(ranks):
    return ["mpirun", "--quiet", "-np", str(ranks)] if ranks else []


def only_message(done):
    lines = done.stderr.splitlines()
    assert len(lines) == 1 and lines[0].startswith("fermisolve: "), done.stderr
    return lines[0]


def warnings_of(done):
    return [line for line in done.stderr.splitlines() if line.startswith("warning: ")]


class Job:
    """A folder with config.ini, input.h5 and report.h5."""

    def __init__(self, folder):
        self.folder = folder
        self.config, self.input, self.output = folder / "config.ini", folder / "input.h5", folder / "report.h5"
        self.partial = folder / "report.h5.partial"
        self.config.write_text("[input]\nfile = input.h5\n")

    def write(self, **datasets):
        with h5py.File(self.input, "w") as file:
            file.update(datasets)
        return self

    def generate(self, *options):
        self.command("generate", "-o", self.input, *options)
        return self

    def command(self, *words, ranks=0, program=PROGRAM, **options):
        return execute(*launcher(ranks), program, *words, cwd=self.folder, **options)

    def run(self, *overrides, **options):
        return self.command(self.config, *overrides, **options)

    def solve(self, *overrides, **options):
        self.run(*overrides, **options)
        return self.report()

    def report(self):
        return fermisolve.read_report(self.output)

    def refusal(self, *overrides, **options):
        """The one line of a run that must exit with 2 and write nothing."""
        return self.refused_command(self.config, *overrides, **options)

    def refused_command(self, *words, **options):
        before = self.listing()
        message = only_message(self.command(*words, expect=2, **options))
        assert self.listing() == before
        return message

    def listing(self):
        return {path: path.stat().st_mtime_ns for path in self.folder.rglob("*") if path.is_file()}


def assert_same_bits(got, wanted):
    got, wanted = np.asarray(got), np.asarray(wanted)
    np.testing.assert_array_equal(got, wanted)
    assert got.shape == wanted.shape


def assert_same_results(got, wanted):
    assert got.results.keys() == wanted.results.keys()
    for name in wanted.results:
        assert_same_bits(got[name], wanted[name])
    assert got.defects.keys() == wanted.defects.keys()
    for name in wanted.defects:
        assert_same_bits(got.defects[name], wanted.defects[name])
