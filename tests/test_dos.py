"""A density of states as input, and the questions asked of a semiconductor."""

import csv
import io
import re

import fermisolve
import h5py
import numpy as np
import pytest
from native_files import write_doscar, write_vasprun
from support import BOLTZMANN, DATA, assert_same_bits, assert_same_results, warnings_of

ENERGIES = np.arange(-40, 61) / 20
DENSITY = np.sqrt(np.maximum(0, np.maximum(-ENERGIES, ENERGIES - 1))).round(4)
ROWS = list(zip(ENERGIES.tolist(), DENSITY.tolist(), strict=True))
SHEETS = {
    "plain": "".join(f"{e},{d}\n" for e, d in ROWS),
    "blanks and a comment": "# E (eV) dos(E)\n" + "".join(f"  {e:8.3f} \t {d:.4E}\n" for e, d in ROWS),
    "semicolons and decimal commas": "\ufeffA title, 2026\r\n;\r\nE;DOS\r\n"
    + "".join(f"{e};{d}\r\n" for e, d in ROWS).replace(".", ","),
    "quotes and a typeset minus": "".join(f'"{e}"\t"{d}"\r' for e, d in ROWS).replace("-", "\u2212"),
    "two spins, one negative": "energy,up,down\n" + "".join(f"{e},{d / 4},{-0.75 * d}\n" for e, d in ROWS),
    "an index, swapped and falling": ",DOS,Energy\n" + "".join(f"{i},{d},{e}\n" for i, (e, d) in enumerate(ROWS[::-1])),
    "empty columns": "".join(f",{e},,{d},\n" for e, d in ROWS),
    "an integral": "".join(f"{e} {d} {DENSITY[: i + 1].sum() / 20}\n" for i, (e, d) in enumerate(ROWS)),
    "millielectronvolts": "E (meV),states/eV\n" + "".join(f"{e * 1000},{d}\n" for e, d in ROWS),
}


def solve_dos(job, path, *options):
    job.command("import", "-o", job.input, *options, path)
    return job.solve("input.temperature=600", "output.properties=true")


@pytest.mark.parametrize("habit", [*SHEETS, "DOSCAR"])
def test_a_dos_however_it_is_saved(job, habit):
    path = write_doscar(job.folder / "dos", ENERGIES, DENSITY, 0.3)
    if habit in SHEETS:
        path.write_bytes(SHEETS[habit].encode())
    report = solve_dos(job, path, *(["--fermi", 0.3] if habit in SHEETS else []))
    right = fermisolve.solve(ENERGIES, DENSITY[:41].sum() / 20, weights=DENSITY / 20, temperature=600, properties=True)
    np.testing.assert_allclose([report.mu[0], report.n[0], report.gap[0]], [right.mu, right.n, 1.1], rtol=1e-11)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1\n1,x\n2,1\n", 'line 2: "x"'),
        ("E,DOS\nn/a,1\n0,1\n1,1\n2,1\n", 'line 2: "n/a"'),
        ("0,1\n1,1\n2\n", "line 3: a number is missing"),
        ("0.5;1\n1,5;1\n", "line 2: .* decimal mark"),
        ("0,1,2,3\n0.5,3,1,0\n2,0,0,1\n", "3 columns of densities.*--columns"),
        ("0,1\n0,2\n1,1\n", "two rows"),
        ("1,1\n2,1\n", "both sides"),
    ],
)
def test_a_table_that_cannot_be_read_for_sure(job, text, cause):
    (job.folder / "dos.csv").write_text(text)
    assert re.search(f"dos.csv: .*{cause}", job.refused_command("import", "-o", job.input, "--fermi", 0.5, "dos.csv"))


def test_scaling_a_dos_and_a_fermi_level_beside_its_gap(job):
    path = write_doscar(job.folder / "DOSCAR", ENERGIES, DENSITY, -0.07)
    assert "--fermi 0.5" in solve_dos(job, path).warnings[0]
    report = solve_dos(job, path, "--fermi", 0.5, "--electrons", 8, "--volume", 20)
    assert (report.electrons[0], report.volume[0], report.warnings) == (8, 20, ())
    assert report.mu[0] == pytest.approx(0.5, abs=1e-9)
    assert solve_dos(job, DATA / "native" / "qe-si.dos.gz").electrons[0] == pytest.approx(8.1, abs=0.01)


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_corrected_gap_is_that_of_moved_levels(job, any_backend, ranks):
    systems = [np.array([1.5, -1, 0.25, 2], "f4"), np.array([0, 1, 3], "f4"), np.array([0, 0.5], "f4")]
    settings = f"run.backend={any_backend}", "output.properties=true", "sweep.kT=0.05, 0.2", "run.validate=all"
    fermisolve.write_input(job.input, [[2.25, -1, 0.25, 2.75], [0, 2, 4], [0, 2]], [2, 1, 1], excess=1e-3)
    moved = job.solve(*settings)
    fermisolve.write_input(job.input, systems, [2, 1, 1], excess=1e-3)
    assert_same_results(job.solve(*settings, "input.gap=2", ranks=ranks), moved)
    fermisolve.write_input(job.input, systems, [2, 1, 1], excess=1e-3, scissor=[0.75, 1, 1.5])
    assert_same_results(job.solve(*settings, ranks=ranks), moved)
    fermisolve.write_input(job.input, systems, [2, 1.5, 1], kT=0.1)
    report = job.solve(
        f"run.backend={any_backend}", "input.scissor=-0.5", "output.occupations=true", expect=3, ranks=ranks
    )
    assert (
        list(report.status) == [0, 22, 22] and np.isnan(report.mu[1:]).all() and np.isnan(report.occupations[4:]).all()
    )


def test_densities_as_plain_inputs_and_as_axes(job):
    fermisolve.write_input(job.input, [[0.0, 1.0]] * 2, 1, kT=0.03, volume=[40, 80], area=10)
    for key, value, per_cell in ("excess_cm3", 1e18, [4e-5, 8e-5]), ("excess_cm2", -1e12, [-1e-3] * 2):
        plain = job.solve(f"input.{key}={value}", "output.properties=true", ranks=2)
        np.testing.assert_allclose(plain.n - plain.p, per_cell, rtol=1e-10)
        np.testing.assert_allclose(plain[f"n_{key[-3:]}"] - plain[f"p_{key[-3:]}"], value, rtol=1e-10)
        assert_same_bits(job.solve(f"sweep.{key}={value}", "output.properties=true").mu.ravel(), plain.mu)
    assert "input.area" in job.refusal("input.area=none", "input.excess_cm2=1")


def test_counts_at_a_given_mu(job, any_backend):
    job.write(levels=[0.0, 1.0], kT=0.01, mu=0.6)
    assert "excess" not in job.solve(f"run.backend={any_backend}")
    report = job.solve(f"run.backend={any_backend}", "input.electrons=1", "sweep.mu=0.6, 1")
    np.testing.assert_allclose(report.excess.ravel(), [np.exp(-40) - np.exp(-60), 0.5], rtol=1e-12)
    assert "sweep.excess cannot" in job.refusal("input.mu=0", "sweep.excess=0, 1")


def test_an_older_file_may_hold_anything_under_a_new_name(job):
    done = job.write(levels=[0.0, 1.0], electrons=1, kT=0.01, mu=0.9, gap=3).run()
    assert job.report().mu[0] == 0.5 and len(warnings_of(done)) == 2
    assert not job.solve("input.mu=none", "input.gap=/gap").warnings and job.report().mu[0] == 1.5


def test_sweep_axes_are_dimension_scales(job):
    job.write(levels=[0.0, 1.0], electrons=1).run("sweep.temperature=100, 200, 300", "sweep.excess=0, 0.1")
    with h5py.File(job.output) as file:
        assert [file["mu"].dims[axis][0] for axis in (1, 2)] == [file["sweep/temperature"], file["sweep/excess"]]
    assert "temperature" not in job.report()


def test_the_table_of_a_screening_study(job):
    job.command(
        "import", "-o", job.input, DATA / "native" / "abinit-occopt4-GSR.nc.gz", DATA / "native" / "qe-charged.xml.gz"
    )
    job.run("output.properties=true")
    metal, doped = csv.DictReader(io.StringIO(job.command("show", job.output, "--csv").stdout))
    assert list(metal)[14:19] == ["n_cm3", "p_cm3", "native_mu", "mu_minus_native", "formula"]
    assert [metal[key] for key in ("formula", "electrons", "gap", "converged")] == ["Al", "3", "0", "nan"]
    assert float(doped["mu_minus_vbm"]) == float(doped["mu"]) - float(doped["vbm"]) and doped["converged"] == "1"


def test_free_energies_for_phonopy(job):
    job.command(
        "import", "-o", job.input, DATA / "native" / "abinit-occopt4-GSR.nc.gz", DATA / "native" / "qe-relax.xml.gz"
    )
    report = job.solve("solver.smearing=fermi-dirac", "sweep.temperature=0, 2000")
    text = job.command("show", job.output, "--fe-v").stdout
    change = np.diff(report.free_energy[..., 0]).ravel()
    np.testing.assert_allclose(np.array(text.split()[2:4], float), report.volume[:2])
    rows = [[0, *report.total_energy[:2]], [2000, *(report.total_energy[:2] + [change[0], change[1:].sum()])]]
    np.testing.assert_allclose(np.loadtxt(io.StringIO(text)), rows, atol=1e-8)
    job.run("solver.smearing=fermi-dirac", "sweep.temperature=300, 2000")
    assert "0 K" in job.refused_command("show", job.output, "--fe-v")


def test_kelvin_with_an_imported_smearing(job):
    path = write_vasprun(job.folder / "run", [[[0, 2]]], [1])
    assert "solver.smearing" in warnings_of(job.command("import", "-o", job.input, "--temperature", 300, path))[0]
    job.command("import", "-o", job.input, path)
    for key in "input.temperature=300", "sweep.temperature=0, 300":
        assert "solver.smearing" in job.solve(key).warnings[0]
        assert not job.solve(key, "solver.smearing=gaussian").warnings
    assert not job.solve(f"input.kT={300 * BOLTZMANN}").warnings
