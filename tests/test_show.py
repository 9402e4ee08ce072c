"""A report as text, and the command that imports, solves and shows in one step."""

import csv
import io
import os
import signal
import subprocess
import time

import fermisolve
import h5py
import numpy as np
import pytest
from support import DATA, PROGRAM, ROOT, assert_same_bits, assert_same_results, warnings_of

SILICON = ROOT / "configs" / "silicon-8.xml.gz"
SWEEP = "sweep.temperature=300, 600", "sweep.excess_cm3=-1e19, 1e19", "interpolate.mesh=16,16,16"


@pytest.fixture
def scratch(job, monkeypatch):
    (job.folder / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(job.folder / "scratch"))
    yield
    assert not list((job.folder / "scratch").iterdir())


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_one_step_is_the_three_commands_and_leaves_no_file(job, scratch):
    before = job.listing()
    shown = job.command(SILICON, *SWEEP).stdout
    assert job.listing() == before
    job.command("import", "-o", job.input, SILICON)
    report = job.solve(*SWEEP, "run.backend=cpu")
    assert shown == job.command("show", job.output).stdout
    assert job.command(job.input, *SWEEP).stdout == shown
    job.output.unlink()
    assert job.command(SILICON, *SWEEP, "output.file=report.h5", ranks=2).stdout == shown
    assert_same_results(job.report(), report)


def test_one_step_keeps_only_a_small_job_from_the_gpu(job, gpu):
    model = ROOT / "configs" / "diamond_hr.dat", "input.electrons=8", "input.temperature=900", "output.file=report.h5"
    for mesh, backend in ("20,20,20", "cpu"), ("500,500,500", "gpu"):
        job.command(*model, f"interpolate.mesh={mesh}")
        assert job.report().attributes["backend"] == backend


def test_one_step_on_a_folder_with_options(job, scratch):
    (job.folder / "runs").mkdir()
    (job.folder / "runs" / "T=300.xml.gz").symlink_to(SILICON)
    (job.folder / "runs" / "vasprun.xml").write_text('<?xml version="1.0"?>\n<modeling>\n<generator>')
    assert "--skip-bad" in job.refused_command("runs")
    done = job.command("runs", "--skip-bad", "input.temperature=300", "--csv", "--only", "formula,mu", expect=3)
    assert [row["formula"] for row in rows_of(done)] == ["Si2"]
    assert len(warnings_of(done)) == len(set(warnings_of(done)))
    assert "bad_electrons" in job.command("runs/T=300.xml.gz", "input.electrons=1000", expect=3).stdout


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("input.temprature=3", "did you mean input.temperature"),
        ("input.file=a.h5", "the runs are the input"),
        ("run.resume=true", "import"),
        ("output.file=dos.csv", "one of the files to import"),
        ("missing.xml", "missing.xml"),
        ("run.threads=1", "set input.kT or input.temperature"),
        ("--frobnicate", "no option"),
    ],
)
def test_one_step_refuses(job, scratch, word, cause):
    (job.folder / "dos.csv").write_bytes((ROOT / "configs" / "titanate-dos.csv").read_bytes())
    message = job.command("dos.csv", "--fermi", 1.6, word, expect=2).stderr.splitlines()[-1]
    assert cause in message and "fermisolve-" not in message


def test_one_step_that_is_stopped_leaves_nothing(job, scratch):
    words = ROOT / "configs" / "diamond_hr.dat", "--electrons=8", "input.kT=0.1", "interpolate.mesh=2000,2000,2000"
    with subprocess.Popen([PROGRAM, *words, "run.backend=cpu", "output.file=r.h5"], cwd=job.folder) as child:
        while not (job.folder / "r.h5.partial").exists() and child.poll() is None:
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
    assert child.returncode == 4 and not list(job.folder.glob("r.h5*"))


@pytest.mark.parametrize("columns", [None, 70, 150])
def test_a_table_fits_the_terminal(job, monkeypatch, columns):
    monkeypatch.delenv("COLUMNS", raising=False)
    long_folder = job.folder / ("é" * 100)
    long_folder.mkdir()
    (long_folder / "last.xml.gz").symlink_to(SILICON)
    job.command("import", "-o", job.input, SILICON, long_folder)
    report = job.solve(*SWEEP, "output.properties=true", "output.transport=true")
    done = job.command("show", job.output, env=os.environ | ({"COLUMNS": str(columns)} if columns else {}))
    heading, *rows = done.stdout.splitlines()
    assert (columns or 80) - 25 < max(map(len, [heading, *rows])) <= (columns or 80)
    assert heading.split()[:6] == ["system", "name", "temperature[K]", "excess_cm3", "status", "mu[eV]"]
    np.testing.assert_allclose([float(row.split()[5]) for row in rows], report.mu.ravel(), rtol=1e-6)
    assert rows[-1].split()[1].endswith(".gz") and "--all" in done.stderr
    everything = job.command("show", job.output, "--all").stdout.splitlines()[0].split()
    assert [title.split("[")[0] for title in everything] == list(rows_of(job.command("show", job.output, "--csv"))[0])


def test_a_long_table_stays_aligned(job):
    job.write(levels=np.tile([0.0, 1.0], (20000, 1)), electrons=np.r_[np.ones(19999), 5], kT=0.1).run(expect=3)
    lines = job.command("show", job.output).stdout.splitlines()
    assert len(lines) == 20001 and len(set(map(len, lines))) == 1 and "bad_electrons" in lines[-1]


def test_csv_has_every_digit_and_keeps_names_as_text(job):
    names = ['a,"b"\nc', "=1+1", "%s%n é"]
    fermisolve.write_input(job.input, [[0.0, 1.0]] * 3, [0.1, 0.7, 1.3], names=names)
    report = job.solve("sweep.temperature=300, 600", "sweep.excess=0, 0.01")
    rows = rows_of(job.command("show", job.output, "--csv"))
    assert [row["name"] for row in rows[::4]] == [names[0], "'=1+1", names[2]]
    assert [(row["temperature"], row["excess"]) for row in rows[1:3]] == [("300", "0.01"), ("600", "0")]
    assert_same_bits([float(row["mu"]) for row in rows], report.mu.ravel())
    assert len(job.command("show", job.output).stdout.splitlines()) == 13
    assert "no column" in job.refused_command("show", job.output, "--only", "mu,colour")


def test_show_compares_with_the_programs_own_fermi_level(job):
    heading, *rows = job.command(*(DATA / "cases" / "gauss-qe-fe-fixmom" / "native").iterdir()).stdout.splitlines()
    place = heading.split().index("mu_minus_native") - len(heading.split())
    assert len(rows) == 2 and all(abs(float(row.split()[place])) < 1e-6 for row in rows)


def test_the_best_conditions_are_stable_and_named(job):
    configs = ROOT / "configs"
    job.command("import", "-o", job.input, "--fermi", 1.6, "--volume", 60, configs / "titanate-dos.csv")
    job.config = configs / "titanate.ini"
    files = f"input.file={job.input}", f"output.file={job.output}"
    report = job.solve(*files, "potentials.region=limits")
    (best,) = rows_of(job.command("show", job.output, "--csv", "--highest", "v_O"))
    assert best["limit"] == report.highest("v_O")["limit"][0] and best["limit"].startswith("SrTiO3-")
    report = job.solve(
        *files, "potentials.region=none", "potentials.O=-2, -9", "potentials.Sr=-5", "potentials.Ti=-6.1"
    )
    assert list(report.sweep["stable"]) == [1, 0]
    (best,) = rows_of(job.command("show", job.output, "--csv", "--highest", "v_O"))
    assert (best["potential_O"], best["stable"]) == ("-2", "1")


def test_phases_from_the_runs_energies(job):
    runs = {"Sr": -1.5, "O2": -10, "Sr4O4": -50, "OSr": -12, "O4": -19, "Sr2O4": -36}
    job.write(levels=[[0.0, 1.0]] * len(runs), electrons=1, kT=0.1).run()

    def store(formulas):
        with h5py.File(job.output, "r+") as file:
            file.pop("formula", None), file.pop("total_energy", None)
            file.update(formula=formulas, total_energy=np.array(list(runs.values()), float))

    assert "formula and total energy" in job.refused_command("show", job.output, "--phases")
    store(list(runs))
    assert job.command("show", job.output, "--phases").stdout == "formula,energy\nSr,0\nO,0\nSrO,-6\nSrO2,-6.5\n"
    store(["Ti", *list(runs)[1:]])
    assert "none of Sr" in job.refused_command("show", job.output, "--phases")
