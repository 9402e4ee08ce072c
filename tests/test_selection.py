"""Spectra that defeat the sample or the window still get the right answer, for a bounded number of reads."""

import math

import numpy as np
import pytest
from columns import solve_columns

NAMES = ("status", "mu", "energy", "entropy", "n", "p", "vbm", "cbm", "bytes_read")
METHODS = [("fermi-dirac", 1), ("gaussian", 1), ("methfessel-paxton", 2)]
LONG = 40000
pytestmark = pytest.mark.parametrize(("smearing", "order"), METHODS)


@pytest.fixture
def reads(backend, smearing, order):
    """Checks a system against the reference, and returns the bytes read over those of its levels and weights."""

    def solve(levels, weights, **numbers):
        got, right = (
            solve_columns(name, NAMES, levels, weights, smearing, order, **numbers) for name in (backend, "reference")
        )
        for name in "status", "vbm", "cbm":
            assert got[name] == right[name]
        np.testing.assert_allclose(got["mu"], right["mu"], rtol=1e-12, atol=1e-12 * numbers["kT"])
        np.testing.assert_allclose(got["energy"], right["energy"], rtol=1e-12)
        floor = 1e-13 * numbers["electrons"] * (smearing == "methfessel-paxton")
        for name in "entropy", "n", "p":
            np.testing.assert_allclose(got[name], right[name], rtol=1e-9, atol=floor + 1e-280)
        return got["bytes_read"] / (16 * len(levels))

    return solve


def sampled(length, size=2048):
    """The indices in a long system's sample, as fs_sample_index picks them."""
    runs = length // 8
    stride = int(runs * (5**0.5 - 1) / 2) | 1
    while math.gcd(stride, length) > 1:
        stride += 2
    places = np.arange(size // 8) * stride % runs
    return (8 * places[:, None] + np.arange(8)).ravel()


def bands(kpoints, count):
    """[k, band]: overlapping bands, each 3 eV wide and 1 eV above the last."""
    return np.arange(count) + 3 * np.random.default_rng(30).random((kpoints, count))


@pytest.mark.parametrize("arrange", [np.ravel, np.transpose, lambda e: np.sort(e, None), lambda e: -np.sort(-e, None)])
@pytest.mark.parametrize("count", [16, 25, 100])
def test_an_ordinary_spectrum_is_selected_once_in_any_order(reads, smearing, arrange, count):
    levels = np.ravel(arrange(bands(LONG // count, count)))
    assert reads(levels, 1, electrons=0.3 * LONG + 0.25, kT=0.02) < (2.5 if smearing == "fermi-dirac" else 1.5)


def test_deep_cores_do_not_blur_the_bracket(reads):
    levels = bands(LONG // 40, 40)
    levels[:, :2] -= 9000
    assert reads(levels.ravel(), 1, electrons=0.4 * LONG + 0.5, kT=0.02) <= 3


@pytest.mark.parametrize(("shift", "expected"), [(1.6, (2, 3.5)), (30, (10, 40))])
def test_a_bracket_that_misses(reads, smearing, shift, expected):
    """Just the sampled levels are moved: by less than the second window allows for, and by more."""
    levels = np.random.default_rng(31).uniform(0, 20, LONG)
    levels[sampled(LONG)] += shift
    assert expected[0] < reads(levels, 1, electrons=LONG / 2 + 0.5, kT=0.004) < expected[1]


def test_one_huge_weight_that_the_sample_lacks(reads):
    levels, weights = np.random.default_rng(32).uniform(0, 20, LONG), np.ones(LONG)
    heavy = np.setdiff1d(np.flatnonzero(levels < 2), sampled(LONG))[0]
    weights[heavy] = 1e6
    assert 3 < reads(levels, weights, electrons=LONG / 2, kT=0.01) < 70


@pytest.mark.parametrize("length", [700, LONG])
@pytest.mark.parametrize("spread", [0, 0.1], ids=["equal", "all in reach"])
def test_a_window_that_overflows(reads, length, spread):
    levels = 1 + spread * np.random.default_rng(33).random(length)
    levels[:4] = -50, -40, 40, 50
    read = reads(levels, 1, electrons=0.37 * length, kT=0.05)
    assert 4 < read < 17


def test_a_dropped_tail_that_matters(reads, smearing):
    """The band edges are so light that heavier levels, beyond the usual reach, hold most of the carriers."""
    depth = 50 if smearing == "fermi-dirac" else 8.5
    far = 0.01 * (depth + np.random.default_rng(34).random(LONG // 2))
    levels, weights = np.concatenate([-far, [0, 0.05], 0.07 + far]), np.ones(LONG + 2)
    weights[LONG // 2 : LONG // 2 + 2] = 1e-40
    assert 2 < reads(levels, weights, electrons=LONG // 2, kT=0.01) < 6


def test_an_energy_that_only_a_far_tail_makes(reads, smearing):
    """Every occupied level lies at 0, so the window must widen to the ones that give the energy at all."""
    distance = 0.6 if smearing == "fermi-dirac" else 0.12
    levels = np.concatenate([np.zeros(LONG // 4), distance + np.linspace(0, 9, 3 * LONG // 4)])
    assert 2 < reads(levels, 1, electrons=LONG / 16, kT=0.01) < 12


def test_a_sweep_selects_once_for_many_points(backend, smearing, order):
    levels = bands(LONG // 16, 16) + 3 * (np.arange(16) >= 4)
    axes = {"kT": np.linspace(0.021, 0.023, 20), "excess": np.geomspace(1e-6, 10, 500)}
    got = solve_columns(backend, NAMES, levels.ravel(), 1, smearing, order, electrons=LONG / 4, **axes)
    assert (got["status"] == 0).all()
    assert got["bytes_read"].mean() < 0.6 * 16 * LONG
