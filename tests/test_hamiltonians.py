"""Hamiltonians: their eigenvalues, their streamed meshes, and ranks that share one."""

import shutil
import signal
import subprocess
import sys
import time
import types

import fermisolve
import models
import numpy as np
import pytest
from models import Model, kpoints_of, random_model
from scipy.integrate import quad
from scipy.special import ellipk, expit, j0
from support import BOLTZMANN, BUILD, PROGRAM, ROOT, assert_same_bits, assert_same_results, execute, launcher

pytestmark = pytest.mark.filterwarnings("ignore:.*mesh_error is over")

# Each side of every limit between the GPU's kernels.
SIZES = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 18, 32, 33, 53, 54, 130]


def hard_matrices(size):
    """Constant Hamiltonians that trouble eigensolvers, and their scales."""
    rng = np.random.default_rng(size)
    unitary = np.linalg.qr(rng.normal(size=(size, size)) + 1j * rng.normal(size=(size, size)))[0]
    pairs = np.arange(size) // 2
    yield np.zeros((size, size))
    yield np.diag(rng.normal(size=size))
    yield np.eye(size) * 3
    yield np.ones((size, size))
    yield np.diag(abs(np.arange(size) - size // 2)) + np.eye(size, k=1) + np.eye(size, k=-1)
    yield 1j * (np.eye(size, k=1) - np.eye(size, k=-1))
    yield np.kron(np.eye(size), [[0, 1j], [-1j, 0]])[:size, :size]
    for spectrum in pairs, pairs + 1e-13 * rng.normal(size=size), pairs % 2 + 1e-8 * pairs, 0.1 ** np.arange(size):
        yield unitary * spectrum @ unitary.conj().T
    for scale in 1e-6, 1e6:
        yield scale * unitary * rng.normal(size=size) @ unitary.conj().T


def levels_by_filling(model, backend, mesh):
    """Every level, as the backend made it: at kT = 0, mu is the level that the count fills by half."""
    count = model.bands * np.prod(mesh)
    excess = (np.arange(count) + 0.5) * 2 / np.prod(mesh)
    return model.solve(0, excess=excess, kT=0, mesh=mesh, backend=backend).mu


@pytest.mark.parametrize("size", SIZES)
def test_eigenvalues_of_hard_matrices(backend, size):
    for matrix in hard_matrices(size):
        got = levels_by_filling(fermisolve.hamiltonian(np.eye(3), [[0, 0, 0]], [matrix]), backend, (1, 1, 1))
        right = np.linalg.eigvalsh(matrix)
        np.testing.assert_allclose(got, right, rtol=0, atol=3e-15 * (size + 2) * abs(right).max() + 1e-50)


@pytest.mark.parametrize("size", [*SIZES, 256])
def test_eigenvalues_on_a_mesh(any_backend, size):
    model, mesh = random_model(size, size), (2, 3, 11) if size < 100 else (1, 1, 3)
    right = np.sort(model.levels(kpoints_of(mesh)), axis=None)
    np.testing.assert_allclose(levels_by_filling(model.made(), any_backend, mesh), right, rtol=0, atol=2e-13)


@pytest.mark.parametrize("size", [1, 2, 8, 13])
def test_levels_and_slopes_at_any_kpoint(size):
    model = random_model(size, size)
    kpoints = np.random.default_rng(1).random((5, 3))
    np.testing.assert_allclose(model.made().levels(kpoints)[:, 0], model.levels(kpoints), atol=1e-13)
    steps = 1e-6 * model.lattice.T / (2 * np.pi)
    slopes = np.stack([(model.levels(kpoints + step) - model.levels(kpoints - step)) / 2e-6 for step in steps], -1)
    np.testing.assert_allclose(model.made().slopes(kpoints)[:, 0], slopes, atol=1e-7)


@pytest.mark.parametrize("flat_axes", [(), (2,), (1, 2), (0, 2), (0,)])
def test_a_mesh_lists_its_own_kpoints(flat_axes):
    model = random_model(3, 3)
    kept = ~model.vectors[:, flat_axes].any(1)
    model = Model(model.lattice, model.vectors[kept], model.matrices[kept])
    dense = model.made().on_mesh((3, 4, 5))
    assert sorted(map(tuple, dense.kpoints)) == sorted(map(tuple, kpoints_of((3, 4, 5))))
    np.testing.assert_allclose(dense.levels[0], model.levels(dense.kpoints), atol=1e-13)


@pytest.mark.parametrize(
    ("model", "electrons"),
    [
        (random_model(1, 4), 3.3),
        (random_model(2, 4, gap=4), 4),
        (models.cubic_band(), 1),
        (models.diamond(), 8),
        (models.of_hoppings(np.eye(3), 2, [((0, 0, 0), 0, 0, 0.25), ((0, 0, 1), 1, 1, 1e-9)]), 1),
    ],
)
@pytest.mark.parametrize("coldest", [8, 300, 20000])
def test_streamed_bins_give_the_answers_of_the_levels(backend, model, electrons, coldest):
    mesh = 14, 15, 16
    sweep = {"temperature": coldest * np.array([[1], [3.7]]), "excess": [-0.013, 0, 1e-9, 0.1], "properties": True}
    got = model.made().solve(electrons, mesh=mesh, backend=backend, **sweep)
    right = fermisolve.solve(model.levels(kpoints_of(mesh)).ravel(), electrons, weights=2 / np.prod(mesh), **sweep)
    for name in "mu", "vbm", "cbm", "energy":
        np.testing.assert_allclose(getattr(got, name), getattr(right, name), rtol=0, atol=1e-9, err_msg=name)
    for name in "n", "p", "dn_dmu", "entropy":
        np.testing.assert_allclose(getattr(got, name), getattr(right, name), rtol=1e-7, atol=1e-250, err_msg=name)


@pytest.mark.parametrize("smearing", ["gaussian", "cold", "tetrahedra"])
def test_other_methods_store_the_mesh(backend, smearing):
    model, mesh = random_model(5, 3), (6, 7, 8)
    got = model.made().solve(2.5, kT=0.05, smearing=smearing, mesh=mesh, backend=backend)
    options = {"weights": 2 / np.prod(mesh)}
    if smearing == "tetrahedra":
        options = {"mesh": fermisolve.Mesh(np.linalg.inv(model.lattice).T, np.arange(np.prod(mesh)).reshape(mesh))}
    levels = model.levels(kpoints_of(mesh))[None]
    right = fermisolve.solve(levels, 2.5, kT=0.05, smearing=smearing, system_axes=0, **options)
    assert got.mu == pytest.approx(right.mu, abs=1e-11)
    with pytest.raises(ValueError, match="can be stored; a larger one is streamed"):
        model.made().solve(2.5, kT=0.05, smearing=smearing, mesh=(600, 600, 600), backend=backend)


def test_graphene_converges_to_its_density_of_states(backend):
    def density(energy):
        x = abs(energy) / 2.7
        z0, z1 = sorted([(1 + x) ** 2 - (x * x - 1) ** 2 / 4, 4 * x], reverse=True)
        return 4 * x / (np.pi**2 * 2.7 * np.sqrt(z0)) * ellipk(z1 / z0)

    kT = 900 * BOLTZMANN
    excess = quad(lambda e: density(e) * (expit((0.4 - e) / kT) - expit((-0.4 - e) / kT)), 0, 2.65, epsabs=1e-13)[0]
    got = models.graphene().made().solve(2, excess=excess, kT=kT, tolerance=1e-5, backend=backend)
    assert got.mesh[2] == 1 and abs(got.mu - 0.4) < got.mesh_error < 1e-5


def test_a_cubic_band_converges_to_its_bessel_integral(backend):
    kT, mu = 0.1, -1.3
    integral = quad(lambda t: j0(2 * t) ** 3 * np.sin(mu * t) / np.sinh(np.pi * kT * t), 0, 120, limit=2000)[0]
    got = models.cubic_band().made().solve(1 + 2 * kT * integral, kT=kT, mesh=(150, 150, 150), backend=backend)
    assert got.mu == pytest.approx(mu, abs=1e-8)


def test_a_corrected_gap_and_defects(backend):
    model, mesh = models.diamond(), (12, 12, 12)
    table = ROOT / "configs" / "silicon-defects.csv"
    asked = {"temperature": [300, 600], "anneal_temperature": 1100, "potentials": {"P": -0.5, "B": -0.6}, "gap": 1.12}
    got = fermisolve.solve_defects(model.made(), 8, table, mesh=mesh, backend=backend, **asked)
    levels = model.levels(kpoints_of(mesh)).ravel()
    right = fermisolve.solve_defects(levels, 8, table, weights=2 / 12**3, volume=model.volume(), **asked)
    np.testing.assert_allclose(got.mu, right.mu, rtol=0, atol=1e-9)
    assert got.interpolation["mesh"].tolist() == [list(mesh)] and (got.mesh_error > 0).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: model._replace(vectors=model.vectors[:14], matrices=model.matrices[:14]), "far from Hermitian"),
        (lambda model: model._replace(matrices=model.matrices * np.nan), "not finite"),
        (lambda model: model._replace(matrices=model.matrices[:, :2]), "square matrix"),
        (lambda model: model._replace(vectors=model.vectors / 2), "whole numbers"),
        (lambda model: model._replace(lattice=np.ones((3, 3))), "independent"),
        (lambda model: Model(model.lattice, [[0, 0, 0]], np.zeros((1, 513, 513))), "to 512 bands"),
    ],
)
def test_bad_arrays(change, cause):
    with pytest.raises(ValueError, match=cause):
        change(random_model(1, 3)).made()


@pytest.mark.parametrize("version", [1, 2])
def test_a_pythtb_model(version):
    """The objects have the attributes of PythTB 1.8 and 2.0. tests/peers/pythtb_models.py tries the package itself."""
    right = models.graphene()
    hoppings = [[-2.7, 0, 1, np.array(vector)] for vector in [(0, 0), (-1, 0), (0, -1)]]
    parts = {"_lat": right.lattice[:2, :2], "_per": [0, 1], "_site_energies": np.zeros(2), "_hoppings": hoppings}
    if version == 2:
        listed = [{"amplitude": -2.7, "from_orbital": 0, "to_orbital": 1} for _ in hoppings]
        listed[1:] = [
            own | {"lattice_vector": hopping[3]} for own, hopping in zip(listed[1:], hoppings[1:], strict=True)
        ]
        parts = {"lat_vecs": right.lattice[:2, :2], "periodic_dirs": [0, 1], "onsite": np.zeros(2), "hoppings": listed}
        parts |= {"dim_r": 2, "parameters": []}
    model = type("Model", (types.SimpleNamespace,), {"__module__": "pythtb"})(**parts)
    got = fermisolve.solve(**fermisolve.load(model, electrons=2.1, temperature=900), mesh=(60, 60, 1))
    assert got.mu == pytest.approx(right.made().solve(2.1, temperature=900, mesh=(60, 60, 1)).mu, abs=1e-12)


@pytest.fixture
def diamond(job):
    job.command("import", "-o", job.input, "--electrons", 8, "--temperature", 300, ROOT / "configs" / "diamond_hr.dat")
    return job


def test_the_shipped_model(job):
    job.config = ROOT / "configs" / "diamond.ini"
    report = job.solve(f"output.file={job.output}", "interpolate.mesh=16,16,16", ranks=4)
    sweep = {"temperature": report.sweep["temperature"][:, None], "excess_cm3": report.sweep["excess_cm3"]}
    right = models.diamond().made().solve(8, mesh=(16, 16, 16), gap=1.12, **sweep)
    np.testing.assert_allclose(report.mu[0], right.mu, atol=2e-5)


def test_ranks_and_threads_share_a_mesh_and_change_no_bit(diamond, backend):
    keys = "input.electrons=7.3", "output.properties=true", "output.transport=true", "sweep.temperature=300,900"
    keys += "interpolate.mesh=31,30,29", f"run.backend={backend}"
    alone = diamond.solve(*keys, "run.threads=1")
    for ranks in 2, 5:
        together = diamond.solve(*keys, "run.threads=2", ranks=ranks)
        assert_same_results(together, alone)
        assert (together.timing["sent"] > 1e5).all() and together.timing["systems"].sum() == 2


def test_python_gives_the_programs_bits(diamond, backend):
    report = diamond.solve("input.excess=1e-3", f"run.backend={backend}")
    loaded = fermisolve.load(ROOT / "configs" / "diamond_hr.dat", electrons=8, temperature=300, excess=1e-3)
    got = fermisolve.solve(**loaded, backend=backend)
    assert_same_bits([got.mu, got.mesh_error], [report.mu[0], report.mesh_error[0]])
    assert [list(got.mesh)] == report.interpolation["mesh"].tolist()


@pytest.mark.parametrize(
    ("ranks", "how", "code"), [(0, signal.SIGTERM, 4), (0, signal.SIGKILL, -9), (2, signal.SIGUSR1, 4)]
)
def test_a_pass_resumes_where_it_was_saved(diamond, ranks, how, code):
    keys = "interpolate.mesh=170,170,170", "run.backend=cpu", "run.threads=1"
    words = [*launcher(ranks), PROGRAM, diamond.config, *keys, "run.checkpoint_interval=0"]
    saved = diamond.folder / "report.h5.partial.bins"
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        while not list(saved.glob("*-" + "?" * 16)):
            assert child.poll() is None
            time.sleep(0.002)
        child.send_signal(how)
    assert child.returncode == code and not diamond.output.exists()
    (bins,) = saved.glob("*-" + "?" * 16)
    kept = np.fromfile(bins, np.int64)
    assert 0 < kept[-1] < 170**2

    resumed = diamond.solve(*keys, "run.resume=true", ranks=3)
    assert not saved.exists()
    assert_same_results(resumed, diamond.solve(*keys[:2]))

    # Bins that claim more lines than they hold show that a resumed run does not make those lines again.
    saved.mkdir()
    kept[-1] += 1
    kept.tofile(bins)
    assert "its bins hold" in diamond.run(*keys[:2], "run.resume=true", expect=1).stderr


def test_memory_does_not_grow_with_the_mesh(diamond):
    def peak(side):
        script = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
        words = diamond.config, f"interpolate.mesh={side},{side},{side}", "run.backend=cpu", "output.transport=true"
        return int(
            diamond.command("-c", script, PROGRAM, *words, "run.threads=2", program=sys.executable).stdout.split()[-1]
        )

    assert peak(140) < peak(70) + 10_000  # in KiB; the levels alone would take 170,000


@pytest.mark.skipif(not shutil.which("gfortran"), reason="no Fortran compiler")
@pytest.mark.filterwarnings("ignore:.*may be over 20% off")
def test_the_fortran_example(tmp_path):
    sources = ROOT / "bindings" / "fortran" / "fermisolve.f90", ROOT / "bindings" / "examples" / "graphene.f90"
    execute("gfortran", *sources, "-o", "example", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lfermisolve", cwd=tmp_path)
    right = fermisolve.solve_transport(models.graphene().made(), 2, temperature=600, excess=0.02, mesh=(900, 900, 1))
    said = f"mu ={right.mu.item():7.4f} eV, S ={1e6 * right.mean('seebeck').item():6.1f} uV/K\n"
    assert execute(tmp_path / "example").stdout == said
