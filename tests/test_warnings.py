"""Answers that are computed as asked, but are probably not what was meant."""

import warnings

import fermisolve
import numpy as np
import pytest
from support import DATA, ROOT, warnings_of

SILICON = {side: DATA / "native" / f"qe-si-mesh{side}.xml.xz" for side in (8, 12, 16)}
SILICON[48] = ROOT / "configs" / "silicon.xml.gz"
CHARGED = DATA / "native" / "qe-charged.xml.gz"
THERMAL = "solver.smearing=fermi-dirac", "input.temperature=300"


def said_by(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("side", SILICON)
def test_a_coarse_mesh(job, any_backend, side):
    job.command("import", "-o", job.input, SILICON[side])
    assert not job.solve(f"run.backend={any_backend}").warnings
    for doping in 0, 1e17, -1e19:
        done = job.run(*THERMAL, f"input.excess_cm3={doping}", f"run.backend={any_backend}")
        assert ["mesh is too coarse" in line for line in warnings_of(done)] == [True] * (side < 48)
        loaded = fermisolve.load(SILICON[side], smearing="fermi-dirac", temperature=300, excess_cm3=doping)
        said = said_by(lambda loaded=loaded: fermisolve.solve(**loaded, backend=any_backend))
        assert ("mesh is too coarse" in said) == (side < 48)


def test_what_makes_a_run_more_than_its_own(job):
    job.command("import", "-o", job.input, "--smearing", "fermi-dirac", "--temperature", 300, SILICON[8])
    assert "too coarse" in job.solve().warnings[0]
    job.command("import", "-o", job.input, SILICON[8])
    for change in "input.excess=1e-3", "input.electrons=8.001", "sweep.excess=0, 1e-3":
        assert "too coarse" in job.solve(change).warnings[0]
    assert not job.solve("input.kT=0.05").warnings


def test_a_sweeps_warning_counts_points_on_any_ranks(job):
    job.command("import", "-o", job.input, SILICON[8])
    for ranks in 0, 3:
        (warning,) = job.solve(
            "solver.smearing=fermi-dirac", "sweep.temperature=linspace(100,400,7)", ranks=ranks
        ).warnings
        assert warning.startswith("7 points, the first in system ") and "qe-si-mesh8" in warning


def test_a_band_edge_that_the_fit_moves(job, any_backend):
    for side, moved in (4, True), (32, False):
        waves = np.cos(2 * np.pi * np.arange(side) / side)
        band = (waves[:, None, None] + waves[:, None] + waves) / 3
        job.write(levels=np.stack([band - 2, band + 2], -1)[None], reciprocal=np.eye(3), electrons=2)
        report = job.solve(
            "solver.smearing=tetrahedra-optimized", "output.properties=true", f"run.backend={any_backend}"
        )
        assert bool(report.warnings) == (abs(report.vbm[0] + 1) > 0.01) == moved
        assert not moved or "moves a band edge" in report.warnings[0]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (["sweep.excess=0"], "sweep.excess replaces the run's own charge"),
        (["input.excess_cm3=1e18"], "input.excess_cm3 replaces the run's own charge"),
        (["input.electrons=8.1"], "adds to input.electrons"),
        (["input.electrons=8.1", "input.excess=0"], None),
        (["input.electrons=/electrons", "sweep.excess=0"], None),
        (["input.excess=/excess"], None),
    ],
)
def test_a_key_that_meets_a_runs_own_charge(job, keys, words):
    job.command("import", "-o", job.input, CHARGED)
    said = [warning for warning in job.solve(*keys).warnings if "own charge" in warning]
    assert [words in warning for warning in said] == ([True] if words else [])


def test_a_broadened_gap(job, any_backend):
    """Gaussian tails leave the last filled level well inside the gap."""
    levels = np.linspace(-3, 4, 1401)
    weights = np.exp(-(np.clip(levels, 0, None) ** 2) / 0.02) + np.exp(-(np.clip(levels - 2, None, 0) ** 2) / 0.02)
    spectrum = {"levels": levels, "weights": weights, "electrons": weights[levels < 1].sum(), "backend": any_backend}
    assert "broadening's tails" in said_by(lambda: fermisolve.solve(**spectrum, temperature=300, gap=2.5))
    assert not said_by(lambda: fermisolve.solve(**spectrum, temperature=300, scissor=0.5))


def test_volumes_out_of_order(job):
    for volumes, warned in ([40, 41, 42], False), ([42, 41, 40], False), ([40, 42, 41], True):
        job.write(levels=np.tile([0.0, 1], (3, 1)), electrons=1, volume=volumes, total_energy=[0.0] * 3)
        job.run("sweep.temperature=0, 300")
        assert bool(warnings_of(job.command("show", job.output, "--fe-v"))) == warned
