"""The tutorial's commands, and the pictures of every kind of report."""

import os
import shutil
import sys

import fermisolve
import numpy as np
import pytest
from fermisolve.plots import default_panels, plot_report
from support import PROGRAM, ROOT, code_blocks, execute, warnings_of


def run_block(job, page, language):
    shutil.copytree(ROOT / "configs", job.folder / "configs", ignore=shutil.ignore_patterns("*.h5", "*.png"))
    shutil.copy(ROOT / "configs" / "diamond.h5", job.folder / "configs")
    (job.folder / "fermisolve").symlink_to(PROGRAM)
    (job.folder / "fermisolve-plot").symlink_to(ROOT / "jobs" / "plot")
    (job.folder / "tests").symlink_to(ROOT / "tests")
    variables = os.environ | {"PYTHON": sys.executable, "PATH": f"{job.folder}:{os.environ['PATH']}"}
    commands = "".join(code_blocks(ROOT / "docs" / page, language))
    return execute("bash", "-ec", commands, cwd=job.folder, env=variables)


def follow(job, page):
    done = run_block(job, page, "sh")
    assert all(line.startswith(("note: ", "progress ")) for line in done.stderr.splitlines())
    return done.stdout


def test_the_screening_page(job):
    assert follow(job, "screening.md").count(",ok,") >= 10


def test_the_tutorials_coarse_run(job):
    coarse, fitted = warnings_of(run_block(job, "tutorial.md", "console"))
    assert "mesh is too coarse" in coarse and "mesh_error is over 10 meV" in fitted
    report = fermisolve.read_report(job.folder / "configs" / "silicon-fit.h5")
    curves, _, _, _, dos, bands = plot_report(report).axes
    band = curves.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx((report.mu + report.mesh_error - report.vbm)[0, :, -1].max())
    energies, density = dos.collections[0].get_paths()[0].vertices.T
    assert not density[(energies > 0.05) & (energies < 0.4)].any() and density.max() > 1
    dots = np.concatenate([line.get_ydata() for line in bands.lines if line.get_marker() == "o"])
    assert abs(dots).min() < 1e-3  # the valence top is one of the run's own levels


def test_the_tutorial(job):
    follow(job, "tutorial.md")
    assert (job.folder / "configs" / "silicon-map.png").read_bytes().startswith(b"\x89PNG")
    report = fermisolve.read_report(job.folder / "configs" / "silicon-map.h5")
    undoped, room = list(report.sweep["excess_cm3"]).index(0), list(report.sweep["temperature"]).index(300)
    assert (np.diff(report.mu[0, room]) > 0).all()
    assert report.gap.flat[0] == pytest.approx(1.12) and report.mu[0, room, -1] > report.cbm.flat[0]
    assert 5e9 < report.n_cm3[0, room, undoped] < 2e10
    figure = plot_report(report)
    curves, doping, electrons, holes = figure.axes
    assert [text.get_text() for text in figure.texts] == ["Si2"]
    np.testing.assert_array_equal(curves.lines[2].get_ydata(), report.mu[0, :, -1] - report.vbm.flat[0])
    assert curves.lines[2].get_label() == "$10^{20}$"
    np.testing.assert_array_equal(doping.lines[2].get_ydata(), report.mu[0, 0] - report.vbm.flat[0])
    for axes, density in (electrons, report.n_cm3), (holes, report.p_cm3):
        np.testing.assert_allclose(axes.collections[0].get_array().ravel(), density[0].T.ravel(), atol=1e-200)
    dos, timing = plot_report(report, panels=["dos", "timing"]).axes
    heights, edges, _ = dos.patches[0].get_data()
    assert heights[(edges[:-1] > 0) & (edges[1:] < 1.12)].max() == 0 < heights[edges[:-1] > 1.12][0]
    assert timing.patches[2].get_height() == report.timing["compute"][0]


def test_the_hamiltonians_page(job):
    assert follow(job, "hamiltonians.md").count(" ok ") == 2


def test_the_transport_page(job):
    assert "Si2" in run_block(job, "transport.md", "sh").stdout
    doping, *_ = plot_report(fermisolve.read_report(job.folder / "silicon-transport.h5")).axes
    assert np.isnan(doping.lines[1].get_ydata()).sum() == 1  # no line joins p to n
    for name in "thermoelectrics-report", "silicon-anneal":
        assert (job.folder / "configs" / f"{name}.png").stat().st_size > 10000


def test_the_growth_page(job):
    assert "SrTiO3-" in run_block(job, "growth.md", "sh").stdout
    along_pressure = fermisolve.read_report(job.folder / "configs" / "titanate-pressure.h5")
    assert default_panels(along_pressure) == ["formation", "brouwer", "region"]
    for name in "titanate-report", "titanate-pressure":
        assert (job.folder / "configs" / f"{name}.png").stat().st_size > 10000


@pytest.mark.parametrize(
    "page", sorted(page.name for page in (ROOT / "docs").glob("*.md") if "```python" in page.read_text())
)
def test_a_pages_python_runs(job, page):
    (job.folder / "configs").symlink_to(ROOT / "configs")
    for code in code_blocks(ROOT / "docs" / page, "python"):
        assert not execute(sys.executable, "-W", "ignore", "-c", code, cwd=job.folder).stderr


def test_the_defects_page(job):
    follow(job, "defects.md")
    report = fermisolve.read_report(job.folder / "configs" / "silicon-defects.h5")
    formation, anneal, brouwer, fermi_levels = plot_report(report).axes
    assert (job.folder / "configs" / "silicon-defects.png").read_bytes().startswith(b"\x89PNG")
    assert formation.lines[1].get_xydata()[1] == pytest.approx([1.075, 1.375])
    np.testing.assert_array_equal(anneal.lines[1].get_ydata(), report.defects["total_cm3"][0, 0, 0, :, 41 * 20 + 20, 1])
    np.testing.assert_array_equal(brouwer.lines[-1].get_ydata(), report.p_cm3[0, 0, 0, -1, 20::41])
    drawn = fermi_levels.collections[0].get_array().reshape(41, 41)
    np.testing.assert_array_equal(drawn.T.ravel(), report.defects["fermi_level"][0, 0, 0, -1])


@pytest.mark.parametrize(
    ("settings", "across"),
    [
        ((), "system"),
        (("sweep.kT=0.1, 0.01",), "kT (eV)"),
        (("sweep.excess=-1e-3, 0, 0.1", "output.properties=true"), "added electrons per cell"),
        (("sweep.mu=0, 1", "sweep.kT=0.1, 0.2"), "$\\mu$ (eV)"),
        (("sweep.excess=0",), "added electrons per cell"),
        (("sweep.temperature=0, 1", "sweep.excess=0, 0", "output.properties=true"), "temperature (K)"),
    ],
)
def test_any_report_can_be_plotted(job, settings, across):
    fermisolve.write_input(job.input, [[0.0, 1.0]] * 2, 1, kT=0.1, names=[r"$\nonsense$", "b"])
    figure = plot_report(job.solve(*settings))
    figure.savefig(job.folder / "picture.png")
    assert figure.axes[0].get_xlabel() == across


def test_the_zero_of_energy_can_be_chosen(job):
    job.write(levels=[5.0, 7.0], electrons=1)
    report = job.solve("sweep.temperature=100, 200", "output.properties=true")
    for zero, mu in ("vbm", 1), ("absolute", 6):
        (axes,) = plot_report(report, panels=["mu"], zero=zero).axes
        assert axes.lines[-1].get_ydata() == pytest.approx([mu, mu])
        assert ("E_V" in axes.get_ylabel()) == (zero == "vbm")
