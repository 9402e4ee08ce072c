"""Observables, corrected gaps, densities and per-system methods, through the library."""

import fermisolve
import numpy as np
import pytest
from support import BUILD, SMEARINGS, assert_same_bits, execute

RNG = np.random.default_rng(90)
LEVELS = RNG.uniform(-1, 1, (3, 5000))
WEIGHTS = RNG.uniform(0, 2, 5000)
CHANNEL = RNG.normal(size=(3, 5000, 4, 3))


def test_each_pointwise_function(any_backend):
    options = {"weights": WEIGHTS, "kT": 0.03, "backend": any_backend}
    above_mu = LEVELS - fermisolve.solve(LEVELS, 2000, **options).mu[:, None]
    f = 1 / (1 + np.exp(above_mu / 0.03))
    response = f * (1 - f) / 0.03
    functions = {"occupation": f, "vacancy": 1 - f, "energy": f * LEVELS, "response": response}
    functions |= {"first_moment": response * above_mu, "second_moment": response * above_mu**2}
    assert tuple(functions) == fermisolve._library.POINTWISE
    for name, values in functions.items():
        got = fermisolve.observe(LEVELS, 2000, CHANNEL, name, **options)
        np.testing.assert_allclose(got, np.einsum("l,sl,slab->sab", WEIGHTS, values, CHANNEL), rtol=0, atol=1e-9)


@pytest.mark.parametrize("kT", [0, 1e-9, 0.05])
@pytest.mark.parametrize(("smearing", "order"), SMEARINGS)
def test_an_observable_sums_the_occupations(any_backend, smearing, order, kT):
    options = {"weights": WEIGHTS, "kT": kT, "smearing": smearing, "order": order, "backend": any_backend}
    counts = np.array([0, 1234.5, -1])
    with pytest.warns(fermisolve.FermisolveWarning, match="bad_electrons"):
        f = fermisolve.solve(LEVELS, counts, occupations=True, **options).occupations
        got = fermisolve.observe(LEVELS, counts, CHANNEL[..., 0], **options)
    np.testing.assert_allclose(got, np.einsum("l,sl,sla->sa", WEIGHTS, f, CHANNEL[..., 0]), rtol=0, atol=1e-9)


def test_what_cannot_be_observed():
    with pytest.raises(ValueError, match="must have the levels'"):
        fermisolve.observe(LEVELS, 1, CHANNEL[:2], kT=1)
    with pytest.raises(ValueError, match="no observables"):
        cube = LEVELS[0, :16].reshape(2, 2, 2, 2)
        fermisolve.observe(cube, 1, cube, mesh=fermisolve.Mesh(np.eye(3)), smearing="tetrahedra", system_axes=0)


def test_the_example_of_a_projected_charge(backend, monkeypatch):
    if backend == "cpu":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    lines = execute(BUILD / "projected_charge").stdout.splitlines()
    half_k = np.pi * (np.arange(1000) + 0.5) / 1000
    for delta, line in zip(range(3), lines, strict=True):
        moved = np.mean(delta / np.hypot(delta, 2 * np.cos(half_k)))
        assert [float(word) for word in line.split()[3::2]] == pytest.approx([1 - moved, 1 + moved], abs=2e-9)


def test_jobs_in_c(backend):
    done = execute(BUILD / "job_test", {"gpu": 1, "cpu": 2}[backend])
    assert done.stdout == done.stderr == ""


def test_a_corrected_gap_is_that_of_moved_levels(any_backend):
    levels, options = np.sort(LEVELS[:, :40]), {"temperature": 900, "excess": 1e-3, "backend": any_backend}
    gaps = np.array([[0.5], [1.25]])
    got = fermisolve.solve(levels, 20, gap=gaps, properties=True, **options)
    for row, gap in enumerate(gaps):
        moved = levels + (np.arange(40) >= 20) * (gap - np.diff(levels)[:, 19:20])
        np.testing.assert_allclose(got.mu[row], fermisolve.solve(moved, 20, **options).mu, rtol=1e-13)
        np.testing.assert_allclose(got.gap[row], gap[0], rtol=1e-13)
    with fermisolve.Resident(levels, 20, gap=0.5, **options) as resident:
        np.testing.assert_allclose(resident.solve().mu, got.mu[0], rtol=1e-12)
    with pytest.raises(fermisolve.RefusedError, match="no_gap"):
        fermisolve.solve(levels, 20.5, scissor=1, check=True, **options)


def test_densities(backend):
    options = {"temperature": 300, "properties": True, "volume": [40.0, 80.0], "area": 10, "backend": backend}
    got = fermisolve.solve([[0, 1]] * 2, 1, excess_cm3=1e17, **options)
    np.testing.assert_allclose(got.n_cm3 - got.p_cm3, 1e17, rtol=1e-12)
    np.testing.assert_allclose(got.n_cm2, got.n * 1e15, rtol=1e-14)
    np.testing.assert_allclose(fermisolve.solve([[0, 1]] * 2, 1, excess_cm2=-1e10, **options).p_cm2, 1e10, rtol=1e-6)
    with pytest.raises(ValueError, match="needs the volume"):
        fermisolve.solve([0, 1], 1, kT=1, excess_cm3=1e17)


def test_systems_with_their_own_methods(any_backend):
    names, orders = ["cold", "methfessel-paxton", "cold"], [1, 3, 1]
    options = {"kT": np.array([[0.02], [0.1]]), "backend": any_backend}
    got = fermisolve.solve(LEVELS, 900, smearing=names, order=orders, **options)
    for s in range(3):
        assert_same_bits(
            got.mu[:, s], fermisolve.solve(LEVELS[s], 900, smearing=names[s], order=orders[s], **options).mu[:, 0]
        )
