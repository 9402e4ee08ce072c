"""fermisolve.load gives what the program would solve."""

import shutil
import sys
import types

import fermisolve
import h5py
import numpy as np
import pytest
from native_files import write_vasprun
from support import DATA, HARTREE, ROOT, assert_same_bits, execute, launcher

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


def calculator_of(levels, fermi_level, parameters, **more):
    """It has the methods of ASE's. `levels` is [spin, band], at one k-point."""
    return types.SimpleNamespace(
        get_k_point_weights=lambda: [1.0],
        get_number_of_spins=lambda: len(levels),
        get_eigenvalues=lambda kpt, spin: levels[spin],
        get_fermi_level=fermi_level,
        parameters=parameters,
        **more,
    )


def test_calculators_read_from_vasprun():
    tags = {"ismear": 0, "sigma": 0.01, "nelect": 2.0}
    spinors = calculator_of([[0.0, 1, 3, 4]], lambda: 2.0, tags | {"lnoncollinear": True})
    assert fermisolve.solve(**fermisolve.load(spinors)).mu == pytest.approx(2)
    fixed = calculator_of([[0.0, 2, 4, 6], [1.0, 3, 5, 7]], lambda: 5.0, tags | {"nelect": 4.0, "nupdown": 2.0})
    assert fermisolve.solve(**fermisolve.load(fixed)).mu == pytest.approx([5, 2])


def test_gpaws_smearing_and_fixed_moment():
    def two_fermi_levels():
        raise AssertionError

    occupations = types.SimpleNamespace(todict=lambda: {"name": "fermi-dirac", "width": 0.01, "fixmagmom": True})
    calculator = calculator_of(
        [[0.0, 2, 4], [1.0, 3, 5]],
        two_fermi_levels,
        types.SimpleNamespace(todict=lambda: {"occupations": occupations}),
        get_number_of_electrons=lambda: 3,
        get_occupation_numbers=lambda kpt, spin: np.array([1.0, 1 - spin, 0]),
    )
    assert fermisolve.solve(**fermisolve.load(calculator)).mu == pytest.approx([3, 2])


def test_a_fermi_dos_keeps_its_count_and_its_gap():
    """pymatgen has scaled `tdos` by 4, and moved the bands 0.5 apart. Its `densities` are as they were."""
    energies = np.linspace(-2, 3, 501)
    densities = ((energies < 0.001) | (energies > 0.999)).astype(float)
    dos = types.SimpleNamespace(densities={1: densities}, efermi=0.1, idx_vbm=200, idx_cbm=300, de=np.full(501, 0.01))
    dos.tdos, dos.energies = 4 * densities, energies + np.where(energies < 0.1, -0.25, 0.25)
    loaded = fermisolve.load(dos)
    assert loaded["electrons"] == pytest.approx(4 * 2.01)
    assert fermisolve.solve(**loaded, kT=0.02, properties=True).gap == pytest.approx(1.5)


def test_the_unit_at_a_files_root(job):
    job.write(levels=[0.0, 0.1], electrons=0.8, temperature=300)
    with h5py.File(job.input, "r+") as file:
        file.attrs["unit"] = "Ry"
    assert fermisolve.solve(**fermisolve.load(job.input), backend="cpu").mu == job.solve("run.backend=cpu").mu[0]


def test_every_mpi_rank_can_load(job):
    script = f"import fermisolve; print(fermisolve.load({str(SILICON)!r})['electrons'], end=' ')"
    assert execute(*launcher(2), sys.executable, "-c", script).stdout.split() == ["8.0", "8.0"]


def test_runs_with_their_own_smearings_and_meshes(job):
    folder = job.folder / "runs"
    for name, source in ("a", "qe-si-mesh8.xml.xz"), ("b", "qe-charged.xml.gz"):
        (folder / name).mkdir(parents=True)
        shutil.copy(DATA / "native" / source, folder / name / "data-file-schema.xml")
    for options in {}, {"smearing": "tetrahedra-linear"}:
        job.command("import", "-o", job.input, folder, *(f"--{name}={value}" for name, value in options.items()))
        got = fermisolve.solve(**fermisolve.load(folder, **options), backend="cpu")
        assert_same_bits(got.mu, job.solve("run.backend=cpu").mu)
