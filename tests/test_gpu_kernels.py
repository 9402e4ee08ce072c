"""Every level reaches the GPU's sums exactly once. The CPU backend, which moves levels its own way, is the check."""

import itertools

import fermisolve
import numpy as np
import pytest
import spectra
from support import assert_same_bits

KERNELS = [("fermi-dirac", 1), ("gaussian", 1), ("cold", 1), ("methfessel-paxton", 8)]
# The limits between teams, and whole numbers of slices for every warp. A last slice needs 31 levels after it.
EDGES = [32, 112, 256, 768, 2048, 4096, 8192, 12 * 3 * 256, 32768, 20 * 8 * 256, 131072, 24 * 24 * 256]


def assert_close(got, wanted):
    np.testing.assert_array_equal(got.status, wanted.status)
    np.testing.assert_allclose(got.mu, wanted.mu, rtol=1e-10, atol=1e-11)
    np.testing.assert_allclose(got.energy, wanted.energy, rtol=1e-10, atol=1e-7)
    np.testing.assert_allclose(got.entropy, wanted.entropy, rtol=1e-8, atol=1e-7)


@pytest.mark.parametrize("precision", [np.float64, np.float32])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize(("smearing", "order"), KERNELS)
def test_any_length_at_any_alignment(gpu, smearing, order, weighted, precision):
    rng = np.random.default_rng(21)
    lengths = [edge + more for edge in EDGES for more in (-1, 0, 1, 30, 31)]
    systems = [spectra.draw(rng, ("metal", "metal", "doped")[s % 3], n, weighted) for s, n in enumerate(lengths)]
    method = {"smearing": smearing, "order": order}

    def solve(backend, shift):
        batch = spectra.join([(np.arange(shift), np.ones(shift), 0, 0, 1), *systems], weighted)
        return fermisolve.solve(**batch | method | {"levels": batch["levels"].astype(precision)}, backend=backend)

    first = solve(gpu, 0)
    assert_close(first, solve("cpu", 0))
    for shift in 1, 2, 15, 31:
        shifted = solve(gpu, shift)
        for name in "mu", "energy", "entropy":
            assert_same_bits(getattr(shifted, name)[1:], getattr(first, name)[1:])


@pytest.mark.parametrize("precision", [np.float64, np.float32])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("gap", [0, 1])
def test_properties_of_long_systems_that_lie_wholly_in_reach(gpu, gap, weighted, precision):
    """The search and the observe step then read every level, as the series does."""
    rng = np.random.default_rng(25)
    lengths = [edge + more for edge in EDGES[7:] for more in (0, 30, 31)]
    levels = np.concatenate([rng.random(n) + gap * (np.arange(n) % 2) * 2 for n in lengths]).astype(precision)
    weights = rng.choice([0.5, 1, 2], len(levels)) if weighted else np.ones(len(levels))
    offsets = np.cumsum([0, *lengths])
    electrons = [weights[start:end:2].sum() for start, end in itertools.pairwise(offsets)]
    batch = {"offsets": offsets, "weights": weights if weighted else None, "kT": 0.05, "properties": True}
    got, wanted = (fermisolve.solve(levels, electrons, **batch, backend=backend) for backend in (gpu, "cpu"))
    assert_close(got, wanted)
    for name in "vbm", "cbm", "n", "p", "dn_dmu", "heat_capacity":
        np.testing.assert_allclose(getattr(got, name), getattr(wanted, name), rtol=1e-8)


@pytest.mark.parametrize(
    "options",
    [("--levels", 64000), ("--levels", 64000, "--weights"), ("--levels", 30001, "--weights", "--float32")],
    ids=["plain", "weighted", "shorter"],
)
def test_one_launch_that_fills_the_gpu(job, gpu, options):
    """A missing barrier shows only while blocks compete for a multiprocessor and each takes several systems."""
    job.generate("--systems", 2000, *options)
    wanted = job.solve("run.backend=cpu", "run.validate=0")
    got = job.solve("run.backend=gpu", "run.validate=0", "run.chunk_size=1GiB")
    job.input.unlink()
    assert_close(got, wanted)


@pytest.mark.parametrize(("smearing", "order"), KERNELS[::2])
def test_teams_of_several_blocks_side_by_side(gpu, smearing, order):
    """More long systems than there are teams for, among short ones."""
    rng = np.random.default_rng(22)
    lengths = [2**20 + 1, 100] * 20 + [2**20, 2**23 + 1]
    systems = [spectra.draw(rng, ("metal", "doped", "hot")[s % 3], n, True) for s, n in enumerate(lengths)]
    batch = spectra.join(systems) | {"smearing": smearing, "order": order}
    got = fermisolve.solve(**batch, backend=gpu)
    assert_close(got, fermisolve.solve(**batch, backend="cpu"))
    cupy = pytest.importorskip("cupy")
    resident = fermisolve.solve(**batch | {"levels": cupy.asarray(batch["levels"])})
    assert_same_bits(resident.mu.get(), got.mu)


@pytest.mark.parametrize("shortest", [8500, 8100], ids=["even", "ragged"])
def test_teams_that_claim_their_systems(gpu, shortest):
    """With this many long systems, the teams start one after another, and each claims a system when it is free."""
    cupy = pytest.importorskip("cupy")
    rng = np.random.default_rng(23)
    offsets = np.cumsum([0, *rng.integers(shortest, 8501, 12000)])
    levels = cupy.asarray(rng.random(offsets[-1], np.float32))

    def solve(first, end):
        own, starts = levels[offsets[first] : offsets[end]], offsets[first : end + 1] - offsets[first]
        if shortest == 8500:
            return fermisolve.solve(own.reshape(-1, shortest), 4000.25, kT=0.002).mu.get()
        return fermisolve.solve(own, 4000.25, kT=0.002, offsets=starts).mu.get()

    together = solve(0, 12000)
    assert np.all(abs(together - 0.48) < 0.05)
    assert_same_bits(together, np.concatenate([solve(first, first + 100) for first in range(0, 12000, 100)]))


@pytest.mark.parametrize("systems", [256, 257], ids=["results in host memory", "results on the device"])
def test_a_resident_batch_starts_from_its_last_results(gpu, systems):
    levels = np.random.default_rng(24).random((systems, 900))
    with fermisolve.Resident(levels, 400.25, kT=0.02, backend=gpu) as resident:
        first = resident.solve()
        second = resident.solve()
    assert_same_bits(first.mu, fermisolve.solve(levels, 400.25, kT=0.02, backend=gpu).mu)
    assert_same_bits(second.energy, fermisolve.solve(levels, 400.25, kT=0.02, guess=first.mu, backend=gpu).energy)
