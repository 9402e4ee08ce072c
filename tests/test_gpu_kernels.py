"""Every level reaches the GPU's sums exactly once. The CPU backend, which moves levels its own way, is the check."""

import fermisolve
import numpy as np
import pytest
import spectra
from support import assert_same_bits

KERNELS = [("fermi-dirac", 1), ("gaussian", 1), ("cold", 1), ("methfessel-paxton", 8)]
# Whole numbers of tiles, a full ring, and the limits between kernels.
EDGES = [4608, 6144, 8192, 9216, 12288, 13824, 48000, 23 * 2304, 12 * 4608, 250000]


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
    lengths = [edge + more for edge in EDGES for more in (-1, 0, 1, 2)]
    systems = [spectra.draw(rng, ("metal", "metal", "doped")[s % 3], n, weighted) for s, n in enumerate(lengths)]
    method = {"smearing": smearing, "order": order}

    def solve(backend, shift):
        batch = spectra.join([(np.arange(shift), np.ones(shift), 0, 0, 1), *systems], weighted)
        return fermisolve.solve(**batch | method | {"levels": batch["levels"].astype(precision)}, backend=backend)

    first = solve(gpu, 0)
    assert_close(first, solve("cpu", 0))
    for shift in 1, 2, 3:
        shifted = solve(gpu, shift)
        for name in "mu", "energy", "entropy":
            assert_same_bits(getattr(shifted, name)[1:], getattr(first, name)[1:])


@pytest.mark.parametrize(
    "options",
    [("--levels", 64000), ("--levels", 64000, "--weights"), ("--levels", 30001, "--weights", "--float32")],
    ids=["plain", "weighted", "shorter"],
)
def test_one_launch_that_fills_the_gpu(job, gpu, options):
    """A slot that is refilled too early shows only while blocks compete for a multiprocessor."""
    job.generate("--systems", 2000, *options)
    wanted = job.solve("run.backend=cpu", "run.validate=0")
    got = job.solve("run.backend=gpu", "run.validate=0", "run.chunk_size=1GiB")
    job.input.unlink()
    assert_close(got, wanted)
