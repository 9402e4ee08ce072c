"""The tetrahedron methods: what must hold on any mesh, and answers that are known without them."""

import itertools

import fermisolve
import h5py
import numpy as np
import pytest
from fermisolve import Mesh
from support import DATA, assert_same_bits, assert_same_results

METHODS = ["tetrahedra", "tetrahedra-linear", "tetrahedra-optimized"]
CUBIC = Mesh(reciprocal=np.eye(3))
NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(12)


def points_of(shape):
    return np.stack(np.meshgrid(*(np.arange(n) / n for n in shape), indexing="ij"), -1)


def random_bands(seed, shape=(5, 4, 6), count=3, spacing=0.7):
    """Smooth bands with e(k) = e(-k), which overlap unless the spacing is wide."""
    random, k = np.random.default_rng(seed), points_of(shape)
    waves = np.cos(2 * np.pi * k @ random.integers(-1, 2, (3, 6)))
    return np.sort(waves @ random.normal(0, 0.2, (6, count)) + spacing * np.arange(count), -1)


def solve(levels, electrons, method, backend, mesh=CUBIC, **options):
    options = {"system_axes": 0, "occupations": True, "properties": True} | options
    return fermisolve.solve(levels, electrons, mesh=mesh, smearing=method, backend=backend, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kT", [0, 0.03])
@pytest.mark.parametrize("seed", range(4))
def test_occupations_add_up_and_match_the_reference(backend, method, kT, seed):
    levels = random_bands(seed, (4, 3, 4), spacing=0.7 if seed % 2 else 3)
    electrons, excess = (2.7, 0) if seed % 2 else (2, 1e-4 * seed)
    got, right = (solve(levels, electrons, method, name, kT=kT, excess=excess) for name in (backend, "reference"))
    assert got.status == 0
    assert 2 * got.occupations.mean((0, 1, 2)).sum() == pytest.approx(electrons + excess, abs=1e-9 if kT else 1e-12)
    assert got.mu == pytest.approx(right.mu, abs=1e-9 if kT else 2e-11)
    assert got.energy == pytest.approx(right.energy, abs=1e-9)
    assert (got.n, got.p) == pytest.approx((right.n, right.p), rel=1e-7, abs=1e-13 * (seed % 2))
    np.testing.assert_allclose(got.occupations, right.occupations, rtol=0, atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_a_reduced_mesh_agrees_with_the_whole(any_backend, method):
    levels = random_bands(5)
    numbers = np.arange(levels[..., 0].size).reshape(levels.shape[:3])
    kept, kmap = np.unique(np.minimum(numbers, np.roll(np.flip(numbers), 1, (0, 1, 2))), return_inverse=True)
    mesh = Mesh(np.eye(3), kmap.reshape(numbers.shape))
    whole = solve(levels, 3.1, method, any_backend)
    reduced = solve(levels.reshape(-1, 3)[kept], 3.1, method, any_backend, mesh)
    assert (reduced.mu, reduced.energy) == pytest.approx((whole.mu, whole.energy), abs=1e-12)
    np.testing.assert_allclose(reduced.occupations[mesh.kmap], whole.occupations, rtol=0, atol=1e-11)


def test_a_list_of_corners_agrees_with_the_mesh(any_backend):
    levels = random_bands(6)
    numbers = np.arange(levels[..., 0].size).reshape(levels.shape[:3])
    corners = [
        np.stack(
            [np.roll(numbers, [-1] * steps, axes[:steps]).ravel() if steps else numbers.ravel() for steps in range(4)],
            1,
        )
        for axes in itertools.permutations(range(3))
    ]
    listed = solve(levels.reshape(-1, 3), 2.2, "tetrahedra", any_backend, Mesh(tetrahedra=np.concatenate(corners)))
    whole = solve(levels, 2.2, "tetrahedra", any_backend, diagonal=3)
    assert (listed.mu, listed.energy) == pytest.approx((whole.mu, whole.energy), abs=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_shifting_and_scaling(backend, method):
    levels = random_bands(7)
    plain, moved = solve(levels, 1.3, method, backend), solve(8 * levels - 30, 1.3, method, backend)
    assert moved.mu == pytest.approx(8 * plain.mu - 30, abs=1e-11)
    assert moved.energy == pytest.approx(8 * plain.energy - 30 * 1.3, abs=1e-10)
    assert moved.dn_dmu == pytest.approx(plain.dn_dmu / 8, rel=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_flat_bands_are_filled_equally_and_a_gap_gives_its_middle(any_backend, method):
    levels = np.broadcast_to([-1.0, 0.25, 0.25, 2.0], (3, 3, 3, 4))
    partly, closed = solve(levels, 3, method, any_backend), solve(levels, 6, method, any_backend)
    assert partly.mu == 0.25 and partly.energy == pytest.approx(-1.75)
    np.testing.assert_allclose(partly.occupations, np.broadcast_to([1, 0.25, 0.25, 0], levels.shape), atol=1e-14)
    assert (closed.mu, closed.vbm, closed.cbm) == (1.125, 0.25, 2)
    assert [solve(levels, count, method, any_backend).status for count in (0, 8, 9)] == [1, 2, 16]


@pytest.mark.parametrize("seed", range(6))
def test_ties_between_corners(backend, seed):
    levels = np.sort(np.random.default_rng(seed).integers(0, 3, (3, 4, 3, 2)), -1).astype(float)
    got, right = (solve(levels, 0.5 + 0.6 * seed, "tetrahedra", name) for name in (backend, "reference"))
    assert (got.mu, got.energy) == pytest.approx((right.mu, right.energy), abs=1e-11)
    assert 2 * got.occupations.mean((0, 1, 2)).sum() == pytest.approx(0.5 + 0.6 * seed, abs=1e-12)


def test_a_warm_count_is_the_integral_over_a_triangular_band(any_backend):
    """e = |k1| on an even mesh is linear in every tetrahedron, so its density of states is exactly flat."""
    levels = np.abs(points_of((8, 2, 2))[..., :1] - 0.5) * 2
    result = solve(levels, 0.3, "tetrahedra", any_backend, kT=0.05)
    energies = ((np.arange(40)[:, None] + (NODES + 1) / 2) / 40).ravel()
    weights = np.tile(NODE_WEIGHTS, 40) / 40 / (1 + np.exp((energies - result.mu) / 0.05))
    assert weights.sum() == pytest.approx(0.3, abs=1e-9)
    assert weights @ energies == pytest.approx(result.energy, abs=1e-9)


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_cold_answer_is_the_limit_of_warm_ones(backend, method):
    levels = random_bands(8)
    cold = solve(levels, 2.5, method, backend)
    first, second = (solve(levels, 2.5, method, backend, kT=kT).mu - cold.mu for kT in (1e-4, 1e-5))
    assert abs(first) < 1e-6 and abs(second) < abs(first) / 20 + 1e-9


@pytest.mark.parametrize(("method", "order"), [("tetrahedra-linear", 2), ("tetrahedra-optimized", 3.5)])
def test_free_electrons_converge_at_the_order_of_the_method(backend, method, order):
    def error(n):
        levels = ((points_of((n, n, n)) - 0.5) ** 2).sum(-1, keepdims=True)
        return abs(solve(levels, 8 / 3 * np.pi * 0.3**3, method, backend).mu - 0.3**2)

    assert np.log(error(16) / error(48)) / np.log(3) > order - 0.15


def write_mesh(job, **changes):
    levels = np.stack([random_bands(seed, (3, 4, 3), spacing=3).reshape(-1, 3) for seed in range(5)])
    datasets = {"levels": levels, "electrons": 2, "kmap": np.arange(36).reshape(3, 4, 3), "reciprocal": np.eye(3)}
    job.write(**{name: values for name, values in (datasets | changes).items() if values is not None})
    with h5py.File(job.input, "a") as file:
        file.attrs["smearing"] = "tetrahedra"
    return job


@pytest.mark.parametrize(
    "settings",
    [
        ("input.excess=0.3", "output.occupations=true"),
        ("sweep.temperature=0, 300, 900", "sweep.excess=-1e-3, 0, 1e-9", "output.properties=true"),
        ("sweep.mu=0.1, 1.5", "sweep.kT=0, 0.1"),
        ("input.gap=1", "input.temperature=500", "output.properties=true"),
    ],
)
def test_ranks_change_no_bit_and_the_reference_agrees(job, backend, settings):
    alone = write_mesh(job).solve(*settings, f"run.backend={backend}", "run.validate=all")
    assert alone.validation["systems"] == alone.mu.size and (alone.status == 0).all()
    assert_same_results(job.solve(*settings, f"run.backend={backend}", "run.chunk_size=1KiB", ranks=3), alone)


def test_a_batch_gives_the_bits_of_its_systems(backend):
    levels = np.stack([random_bands(seed) for seed in range(3)])
    batch = solve(levels, 2.4, "tetrahedra-optimized", backend, system_axes=1)
    assert_same_bits(batch.occupations[2], solve(levels[2], 2.4, "tetrahedra-optimized", backend).occupations)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"kmap": np.arange(1, 37).reshape(3, 4, 3)}, "36"),
        ({"kmap": np.arange(-1, 35).reshape(3, 4, 3)}, "-1"),
        ({"kmap": np.arange(36).reshape(3, 4, 3) // 2}, "k-point 18"),
        ({"kmap": np.arange(36).reshape(3, 4, 3) / 2}, "whole number"),
        ({"kmap": np.arange(36)}, "[n1, n2, n3]"),
        ({"kmap": None}, "need a mesh"),
        ({"reciprocal": np.ones((3, 3))}, "singular"),
        ({"reciprocal": None}, "/reciprocal"),
        ({"kmap": None, "tetrahedra": [[0, 1, 2, 10**12]]}, "1000000000000"),
        ({"kmap": None, "tetrahedra": np.arange(36).reshape(9, 4), "multiplicity": [-1] * 9}, "multiplicity"),
    ],
)
def test_a_bad_mesh_is_refused_with_its_cause(job, changes, cause):
    assert cause in write_mesh(job, **changes).refusal()


def test_k_points_off_the_mesh_are_refused_by_import(job):
    words = "import", "-o", job.input, "--smearing", "tetrahedra", DATA / "native" / "qe-relax.xml.gz"
    assert "2 of its k-points are on no point of its mesh" in job.refused_command(*words)


def flat_band_under_a_wide_one():
    waves = np.cos(2 * np.pi * np.arange(4) / 4)
    upper = 3 - (waves[:, None, None] + waves[:, None] + waves) / 3
    levels = np.stack([np.full(upper.shape, 1e-6), upper], -1)
    return {"levels": levels, "mesh": fermisolve.Mesh(np.eye(3)), "smearing": "tetrahedra", "system_axes": 0}


def test_a_gap_whose_edge_is_the_middle_of_all_levels(any_backend):
    assert fermisolve.solve(**flat_band_under_a_wide_one(), electrons=2, backend=any_backend).mu == pytest.approx(
        1.0000005
    )


def test_a_width_that_the_levels_cannot_resolve(any_backend):
    host = flat_band_under_a_wide_one() | {"backend": any_backend}
    got = fermisolve.solve(**host, electrons=2.7, kT=1e-18, occupations=True)
    assert got.occupations.mean() * 4 == pytest.approx(2.7, rel=1e-12)
    donor = {"name": ["a"], "charge": 1, "energy": 1, "sites": 1}
    with pytest.raises(fermisolve.RefusedError, match="bad_temperature"):
        fermisolve.solve_defects(**host, electrons=2, defects=donor, volume=40, temperature=1e-14, check=True)
