"""fermisolve.load gives what the program would solve."""

import types

import fermisolve
import h5py
import numpy as np
import pytest
from native_files import write_vasprun
from support import DATA, HARTREE, ROOT, assert_same_bits

SILICON = ROOT / "configs" / "silicon.xml.gz"


@pytest.mark.parametrize(
    "options", [{}, {"smearing": "gaussian", "kT": 0.2}, {"smearing": "tetrahedra-optimized"}], ids=str
)
def test_a_native_file(job, options):
    job.command("import", "-o", job.input, SILICON, *(f"--{name}={value}" for name, value in options.items()))
    report, loaded = job.solve("run.backend=cpu", "run.validate=0"), fermisolve.load(SILICON, **options)
    got = fermisolve.solve(**loaded, backend="cpu")
    assert (got.mu, got.energy) == (report.mu[0], report.energy[0])
    assert (loaded.about["volume"], loaded.about["formula"][0]) == (report.volume[0], "Si2")


@pytest.mark.parametrize(
    "folder", [*sorted((DATA / "cases").iterdir()), DATA / "format-1"], ids=lambda folder: folder.name
)
def test_an_input_file(job, folder):
    path = folder / "input.h5"
    job.run(f"input.file={path}", "input.kT=0.01", "run.backend=cpu", "run.validate=0", expect=None)
    assert_same_bits(np.ravel(fermisolve.solve(**fermisolve.load(path, kT=0.01), backend="cpu").mu), job.report().mu)


def test_units_a_corrected_gap_and_a_density(job):
    fermisolve.write_input(job.input, [[0, 0.01], [0, 0.02, 0.03]], 1, kT=25.0, gap=[0.05, 0.04], volume=40, unit="Ha")
    with h5py.File(job.input, "r+") as file:
        file["kT"].attrs["units"], file["excess_cm3"] = "meV", 1e17
    loaded = fermisolve.load(job.input)
    assert loaded["kT"] == pytest.approx(0.025 / HARTREE)
    np.testing.assert_allclose(fermisolve.solve(**loaded).mu, job.solve().mu, rtol=1e-12)
    with h5py.File(job.input, "r+") as file:
        file["volume"].attrs["unit"] = "bohr^3"
    assert fermisolve.load(job.input).about["volume"] == pytest.approx(40 * 0.529177210903**3)


def test_what_cannot_be_loaded(job):
    with pytest.raises(FileNotFoundError):
        fermisolve.load(job.input)
    with pytest.raises(ValueError, match="config.ini"):
        fermisolve.load(job.config)
    with pytest.raises(TypeError, match="got list"):
        fermisolve.load([0, 1])


def test_a_dos_and_a_vasprun(job):
    """Objects with the attributes of pymatgen's; peers/pymatgen_vasprun.py loads the real ones."""
    energies = np.linspace(-5, 5, 1001)
    dos = types.SimpleNamespace(energies=energies, densities={1: energies * 0 + 1, -1: energies * 0 + 2}, efermi=1.003)
    got = fermisolve.solve(**fermisolve.load(dos), temperature=300, properties=True)
    assert (got.mu, got.dn_dmu) == pytest.approx((1.003, 3), abs=5e-3)
    run = types.SimpleNamespace(filename=write_vasprun(job.folder / "vasprun.xml", [[[0, 2]]], [1]))
    assert list(fermisolve.load(run)["levels"]) == [0, 2]


def test_an_ase_calculator():
    ase = pytest.importorskip("ase.build")
    from ase.calculators.singlepoint import SinglePointDFTCalculator, SinglePointKPoint

    points = [SinglePointKPoint(weight, 0, k, np.array([k / 10, 2.0 + k])) for k, weight in enumerate([0.25, 0.75])]
    calculator = SinglePointDFTCalculator(ase.bulk("Si"), efermi=1.0, kpts=points, ibzkpts=np.eye(3)[:2])
    loaded = fermisolve.load(calculator)
    assert (loaded["electrons"], fermisolve.solve(**loaded, kT=0).mu) == (2, pytest.approx(1.05))
    calculator.parameters["occupations"] = {"name": "marzari-vanderbilt", "width": 0.1}
    assert {"smearing": "cold", "kT": 0.1}.items() <= fermisolve.load(calculator).items()
