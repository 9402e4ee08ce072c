"""Band models: the fit, its symmetry, and solving it on a dense mesh."""

import itertools
import json
import shutil

import fermisolve
import numpy as np
import pytest
from support import BUILD, DATA, ROOT, SHARED_CASES, execute

pytestmark = pytest.mark.filterwarnings("ignore:.*mesh_error is over")

STEPS = {
    path.parent.name: path.parent
    for folder in (DATA, SHARED_CASES)
    for path in sorted(folder.glob("interpolation/*/expected.json"))
    if "steps" in json.loads(path.read_text())
}
CUBIC = 3 * np.eye(3)
FCC = 2 * (np.ones((3, 3)) - np.eye(3))
HEXAGONAL = np.array([[3, 0, 0], [-1.5, 1.5 * 3**0.5, 0], [0, 0, 5]])


def whole_mesh(divisions, shift=0):
    return (np.array(list(itertools.product(*map(range, divisions)))) + shift) / divisions


def irreducible(kpoints, rotations):
    """The first of each set of images."""
    seen, kept = set(), []
    for point in kpoints:
        images = {tuple((image.round(8) % 1).round(8) % 1) for image in point @ rotations}
        if not images & seen:
            kept.append(point)
        seen |= images
    return np.array(kept)


def rotations_of(lattice):
    """By trying every matrix of 0 and 1 and -1."""
    matrices = np.array(list(itertools.product((0, 1, -1), repeat=9))).reshape(-1, 3, 3)
    metric = lattice @ lattice.T
    return matrices[np.isclose(matrices.transpose(0, 2, 1) @ metric @ matrices, metric, atol=1e-9).all((1, 2))]


def smooth_bands(lattice, kpoints):
    """Two bands with the lattice's whole symmetry, whose hopping falls off quickly."""
    vectors = np.array(list(itertools.product(range(-4, 5), repeat=3)))
    lengths = np.linalg.norm(vectors @ lattice, axis=1)
    waves = np.cos(2 * np.pi * kpoints @ vectors.T) * (lengths < 6.1)
    return np.stack([-waves @ np.exp(-lengths / 1.2), 4 + waves @ np.exp(-(lengths**2) / 5)], axis=-1)


def fit_crystal(lattice, divisions, shift=0, **options):
    kpoints = irreducible(whole_mesh(divisions, shift), rotations_of(lattice))
    return fermisolve.fit_levels(lattice, [[0, 0, 0]], ["X"], kpoints, smooth_bands(lattice, kpoints), **options)


@pytest.mark.parametrize("name", STEPS)
def test_levels_and_slopes_are_those_of_an_independent_fit(name):
    steps = json.loads((STEPS[name] / "expected.json").read_text())["steps"]
    model = fermisolve.fit(next((STEPS[name] / "native").iterdir()))
    assert (len(model.rotations), model.vector_count) == (steps["rotations"], steps["vectors"])
    np.testing.assert_allclose(model.levels(steps["k"])[0, steps["bands"]], steps["levels_at_k"], atol=1e-9)
    np.testing.assert_allclose(model.slopes(steps["k"])[0, steps["bands"]].ravel(), steps["slopes_at_k"], atol=1e-8)


@pytest.mark.parametrize(
    ("lattice", "divisions", "shift"),
    [
        (CUBIC, (8, 8, 8), 0),
        (CUBIC, (8, 8, 8), 0.5),
        (FCC, (9, 9, 9), 0),
        (FCC, (8, 8, 8), 0.5),
        (HEXAGONAL, (9, 9, 6), 0),
    ],
)
def test_a_fit_passes_through_its_levels_and_near_the_true_bands(lattice, divisions, shift):
    model = fit_crystal(lattice, divisions, shift)
    assert (model.run_mesh, len(model.rotations)) == (divisions, len(rotations_of(lattice)))
    on_mesh, anywhere = whole_mesh(divisions, shift), np.random.default_rng(1).uniform(-1, 1, (40, 3))
    np.testing.assert_allclose(model.levels(on_mesh)[:, 0], smooth_bands(lattice, on_mesh), atol=1e-10)
    np.testing.assert_allclose(model.levels(anywhere)[:, 0], smooth_bands(lattice, anywhere), atol=5e-3)
    steps = 1e-5 * lattice.T / (2 * np.pi)
    differences = (model.levels(anywhere[0] + steps) - model.levels(anywhere[0] - steps)) / 2e-5
    np.testing.assert_allclose(model.slopes(anywhere[0]), np.moveaxis(differences, 0, -1), atol=1e-8)


def test_unlike_moments_lower_the_symmetry():
    """The moments alternate along z only, in a cell of two cubes each way."""
    positions = whole_mesh((2, 2, 2))
    tetragonal = rotations_of(np.diag([1, 1, 2]))
    kpoints = irreducible(whole_mesh((4, 4, 4)), tetragonal)
    levels = np.cos(2 * np.pi * kpoints) @ [[1], [1], [0.3]]
    run = 2 * CUBIC, positions, ["Fe"] * 8, kpoints, [levels, levels + 1]
    assert len(fermisolve.fit_levels(*run, moments=np.cos(2 * np.pi * positions[:, 2])).rotations) == 16
    with pytest.raises(ValueError, match="cover no regular mesh.*antiferromagnet"):
        fermisolve.fit_levels(*run)


def test_a_run_without_symmetry_keeps_only_time_reversal():
    kpoints = whole_mesh((4, 4, 4))
    model = fermisolve.fit_levels(CUBIC, [[0, 0, 0]], ["X"], kpoints, smooth_bands(CUBIC, kpoints))
    assert len(model.rotations) == 2


@pytest.mark.parametrize("shift", [0, 0.5])
def test_spinors_with_moments_may_differ_at_minus_k(any_backend, shift):
    def bands(kpoints):
        return np.cos(2 * np.pi * kpoints - [0.7, 0.2, 0.4]) @ [[1], [0.8], [0.5]]

    kpoints = whole_mesh((7, 7, 7), shift)
    run = CUBIC, [[0, 0, 0], [0.1, 0.2, 0.35]], ["A", "B"], kpoints, bands(kpoints)
    model = fermisolve.fit_levels(*run, moments=[[0, 1, 1], [1, 0, 0]], spinors=2)
    dense = whole_mesh((10, 9, 8))
    np.testing.assert_allclose(model.levels(dense)[:, 0], bands(dense), atol=2e-3)
    right = fermisolve.solve(model.levels(dense).ravel(), 0.3, weights=1 / len(dense), kT=0.05)
    assert model.solve(0.3, mesh=(10, 9, 8), kT=0.05, backend=any_backend).mu == pytest.approx(right.mu, abs=1e-11)


@pytest.mark.parametrize("mesh", [(12, 12, 12), (9, 12, 7), (5, 1, 1)])
@pytest.mark.parametrize(
    "options",
    [
        {"temperature": np.array([[300], [900]]), "excess": np.array([-1e-3, 0, 0.2])},
        {"kT": 0.1, "smearing": "cold", "excess": 0.5},
        {"kT": 0.03, "gap": 3.5, "excess": 1e-4},
        {"kT": 0},
    ],
)
def test_a_dense_mesh_is_an_ordinary_spectrum(any_backend, mesh, options):
    model = fit_crystal(FCC, (6, 6, 6))
    levels = model.levels(whole_mesh(mesh)).ravel()
    right = fermisolve.solve(levels, 2, weights=4 / len(levels), properties=True, **options)
    got = model.solve(2, mesh=mesh, properties=True, backend=any_backend, **options)
    assert got.mesh == mesh
    for name in "mu", "energy", "vbm", "cbm", "n", "p":
        np.testing.assert_allclose(getattr(got, name), getattr(right, name), rtol=1e-9, atol=1e-11)


def test_tetrahedra_on_a_dense_mesh(any_backend):
    model = fit_crystal(FCC, (6, 6, 6))
    levels = np.sort(model.levels(whole_mesh((8, 8, 8)))).reshape(8, 8, 8, 2)
    mesh = fermisolve.Mesh(np.linalg.inv(FCC).T)
    right = fermisolve.solve(levels, 0.7, smearing="tetrahedra-linear", mesh=mesh, system_axes=0)
    got = model.solve(0.7, mesh=(8, 8, 8), kT=0, smearing="tetrahedra-linear", backend=any_backend)
    assert got.mu == pytest.approx(right.mu, abs=1e-10)


def test_a_given_mu_gives_the_count_back(backend):
    model = fit_crystal(CUBIC, (6, 6, 6))
    solved = model.solve(0.8, mesh=(20, 20, 20), kT=0.02, backend=backend)
    evaluated = model.evaluate(solved.mu, mesh=(20, 20, 20), kT=0.02, backend=backend)
    assert evaluated.electrons == pytest.approx(0.8, rel=1e-11)
    assert evaluated.mesh_error == pytest.approx(solved.mesh_error, rel=0.3)


def test_an_automatic_mesh_meets_its_tolerance_and_the_error_is_of_the_true_size(backend):
    model = fit_crystal(CUBIC, (6, 6, 6))
    system = {"electrons": 2, "kT": 0.01, "excess": np.array([-1e-2, 1e-4, 1e-2])}
    loose, tight = (model.solve(tolerance=tolerance, backend=backend, **system) for tolerance in (3e-2, 1e-5))
    assert loose.mesh[0] < tight.mesh[0]
    np.testing.assert_allclose(tight.mu, model.solve(mesh=(150, 150, 150), **system).mu, atol=1e-5)
    true = fit_crystal(CUBIC, (24, 24, 24)).solve(mesh=(150, 150, 150), **system).mu
    assert abs(loose.mu - true).max() < 3e-2
    assert (abs(tight.mu - true) <= 2 * tight.mesh_error).all()


def test_an_automatic_mesh_warns_at_its_limit():
    with pytest.warns(fermisolve.FermisolveWarning, match="reached its limit"):
        kpoints = whole_mesh((4, 4, 4))
        levels = np.tile(smooth_bands(CUBIC, kpoints), 8)
        fermisolve.fit_levels(CUBIC, [[0, 0, 0]], ["X"], kpoints, levels).solve(0.7, kT=0, tolerance=1e-14)


def test_a_slab_stays_flat():
    lattice = np.diag([3, 3, 20])
    model = fit_crystal(lattice, (8, 8, 1))
    assert not model.slopes([0.1, 0.2, 0.3])[..., 2].any()
    assert model.solve(1, temperature=900).mesh[2] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mesh": (600, 600, 600), "smearing": "gaussian"}, "at most 1.34e.08 can be stored"),
        ({"mesh": (5000, 5000, 5000)}, "the limit is 6.87e"),
        ({"mesh": (10**7, 1, 1)}, "from 1 to"),
        ({"mesh": 48}, "three positive whole numbers"),
        ({"weights": 2}, "takes no weights"),
        ({"tolerance": -1}, "tolerance"),
    ],
)
def test_what_a_model_cannot_be_solved_with(options, cause):
    with pytest.raises(ValueError, match=cause):
        fit_crystal(CUBIC, (4, 4, 4)).solve(1, kT=0.1, **options)


def test_what_cannot_be_fitted():
    with pytest.raises(ValueError, match="one k-point"):
        fit_crystal(CUBIC, (1, 1, 1))
    with pytest.raises(ValueError, match="raise.*multiplier"):
        kpoints = whole_mesh((16, 2, 2))
        levels = np.random.default_rng(2).random((64, 1))
        fermisolve.fit_levels(CUBIC, [[0, 0, 0]], ["X"], kpoints, levels, moments=[1], spinors=2, multiplier=1)
    with pytest.raises(ValueError, match="the limit is 20000000"):
        fit_crystal(CUBIC, (4, 4, 4), multiplier=1e9)


@pytest.mark.skipif(not shutil.which("gfortran"), reason="no Fortran compiler")
def test_the_fortran_example(tmp_path):
    """The band is -sum(cos(3 k)) for k along each axis, in reciprocal angstroms."""
    sources = ROOT / "bindings" / "fortran" / "fermisolve.f90", ROOT / "bindings" / "examples" / "fitted_band.f90"
    libraries = f"-L{BUILD}", f"-Wl,-rpath,{BUILD},--allow-shlib-undefined", "-lfermisolve_io", "-lfermisolve"
    execute("gfortran", *sources, "-o", "example", *libraries, cwd=tmp_path)
    level, slope, mu = map(float, execute(tmp_path / "example").stdout.split())
    true = fermisolve.solve(-np.cos(2 * np.pi * whole_mesh((60, 60, 60))).sum(1), 0.5, weights=2 / 60**3, kT=0.05).mu
    assert (level, slope, mu) == pytest.approx((-2, 3, true), abs=3e-3)
