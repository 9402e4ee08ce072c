"""Closed forms and mpmath, which check the reference as well as the fast backends."""

import fermisolve
import numpy as np
import pytest
from fermisolve import Status
from support import SMEARINGS


@pytest.fixture
def solve(any_backend):
    return lambda *arguments, **options: fermisolve.solve(*arguments, **options, backend=any_backend)


@pytest.mark.parametrize("kT", [1e-6, 1e-3, 0.025])
def test_two_levels_with_unequal_weights(solve, kT):
    result = solve([0.0, 3.0], 6, weights=[6, 2], kT=kT)
    assert result.mu == pytest.approx(1.5 + kT / 2 * np.log(3), rel=1e-14)


def test_one_level(solve):
    result = solve([-2.0], 0.5, weights=2, kT=0.1, properties=True)
    assert result.mu == pytest.approx(-2 - 0.1 * np.log(3), rel=1e-14)
    assert result.energy == pytest.approx(-1, rel=1e-14)
    assert result.entropy == pytest.approx(-2 * (0.25 * np.log(0.25) + 0.75 * np.log(0.75)), rel=1e-11)
    assert result.free_energy == pytest.approx(result.energy - 0.1 * result.entropy, rel=1e-14)
    assert result.dn_dmu == pytest.approx(2 * 0.25 * 0.75 / 0.1, rel=1e-11)


@pytest.mark.parametrize("excess", [1e-22, -1e-22, 1e-9])
def test_dilute_carriers_follow_boltzmann(solve, excess):
    result = solve([0.0, 5.0], 8, weights=8, excess=excess, kT=0.01, properties=True)
    depth = 0.01 * np.log(8 / abs(excess) - 1)
    assert result.mu == pytest.approx(5 - depth if excess > 0 else depth, rel=1e-13)
    assert (result.n if excess > 0 else result.p) == pytest.approx(abs(excess), rel=1e-10, abs=0)
    assert (result.p if excess > 0 else result.n) == pytest.approx(8 * np.exp((depth - 5) / 0.01), rel=1e-9, abs=0)
    assert (result.vbm, result.cbm) == (0, 5)


def test_sommerfeld_expansion(solve):
    """Free electrons with a Fermi energy of 1."""
    edges, kT = np.linspace(0, 2, 20001), 0.004
    result = solve((edges[1:] + edges[:-1]) / 2, 1, weights=np.diff(edges**1.5), kT=kT, properties=True)
    assert 1 - result.mu == pytest.approx((np.pi * kT) ** 2 / 12, rel=1e-3)
    assert result.entropy == pytest.approx(np.pi**2 * kT / 2, rel=1e-3)
    assert result.heat_capacity == pytest.approx(np.pi**2 * kT / 2, rel=1e-3)


def test_a_count_finer_than_one_ulp_of_mu(solve):
    result = solve([-1000.0, -1000.0, -999.0], 0.6, kT=1e-8, occupations=True)
    np.testing.assert_allclose(result.occupations, [0.3, 0.3, 0], rtol=1e-13)


@pytest.mark.parametrize(("smearing", "order"), SMEARINGS)
def test_against_mpmath(solve, smearing, order):
    mp = pytest.importorskip("mpmath").mp
    mp.dps = 30

    def coefficient(k):
        return (-1) ** k / (mp.factorial(k) * 4**k * mp.sqrt(mp.pi))

    def filling_and_entropy(x):
        if smearing == "fermi-dirac":
            f = 1 / (1 + mp.exp(x))
            return f, -f * mp.log(f) - (1 - f) * mp.log(1 - f)
        if smearing == "cold":
            u = x + 1 / mp.sqrt(2)
            bell = mp.exp(-u * u) / mp.sqrt(2 * mp.pi)
            return mp.erfc(u) / 2 + bell, u * bell
        if smearing.startswith("abinit"):  # integrals of its density, (3/2 - x^2) (1 + a x) e^(-x^2) / sqrt(pi)
            a = mp.mpf("-0.5634" if smearing.endswith("4") else "-0.8165")
            moments = [mp.gammainc((k + 1) / mp.mpf(2), x * x) / 2 for k in range(5)]
            moments = [mp.gamma((k + 1) / mp.mpf(2)) - m if x < 0 and k % 2 == 0 else m for k, m in enumerate(moments)]
            return [mp.fdot([1.5, 1.5 * a, -1, -a], moments[k : k + 4]) / mp.sqrt(mp.pi) for k in (0, 1)]
        n, bell = order * (smearing != "gaussian"), mp.exp(-x * x)
        series = sum(coefficient(k) * mp.hermite(2 * k - 1, x) for k in range(1, n + 1))
        return mp.erfc(x) / 2 + bell * series, coefficient(n) * mp.hermite(2 * n, x) * bell / 2

    rng = np.random.default_rng(10)
    levels, weights, kT = (np.arange(40) + rng.random(40)) / 40, rng.uniform(0.5, 1.5, 40), 0.15

    def sums(mu):
        terms = [
            (w, e, *filling_and_entropy((e - mu) / kT)) for e, w in zip(levels.tolist(), weights.tolist(), strict=True)
        ]
        return [sum(column) for column in zip(*((w * f, w * f * e, w * h) for w, e, f, h in terms), strict=True)]

    mu = mp.findroot(lambda mu: sums(mu)[0] - 17.3, 0.45)
    result = solve(levels, 17.3, weights=weights, kT=kT, smearing=smearing, order=order)
    assert result.mu == pytest.approx(float(mu), rel=1e-12, abs=0)
    assert result.energy == pytest.approx(float(sums(mu)[1]), rel=1e-12, abs=0)
    assert result.entropy == pytest.approx(float(sums(mu)[2]), rel=1e-10, abs=1e-12)


@pytest.mark.parametrize(("smearing", "order"), SMEARINGS)
def test_zero_temperature(solve, smearing, order):
    result = solve([[1, 0, 1, 3]] * 2, [2, 3], kT=0, occupations=True, smearing=smearing, order=order)
    np.testing.assert_array_equal(result.mu, [1, 2])
    np.testing.assert_array_equal(result.occupations, [[0.5, 1, 0.5, 0], [1, 1, 1, 0]])
    np.testing.assert_allclose(result.entropy, [2 * np.log(2), 0], rtol=1e-14)


@pytest.mark.filterwarnings("ignore::fermisolve.FermisolveWarning")
def test_rounded_weights_do_not_dope_an_insulator(solve):
    arguments = {"levels": [0, 0, 0, 2, 2, 2], "electrons": 1, "weights": 0.3333333333333, "kT": 0.01}
    assert solve(**arguments).mu == pytest.approx(1, rel=1e-13)
    assert solve(**arguments, closed_shell_tolerance=0).mu == pytest.approx(2 + 0.01 * np.log(1e-13), abs=1e-4)


@pytest.mark.parametrize("length", [4, 5000, 300000])
def test_every_status_leaves_the_other_systems_alone(solve, length):
    nan, inf = np.nan, np.inf
    rows = [  # first level, its weight, electrons, kT
        (0, 1, 2, 0.1, Status.OK),
        (nan, 0, 2, 0.1, Status.OK),
        (0, 1, 0, 0.1, Status.EMPTY),
        (0, 1, length, 0.1, Status.FULL),
        (0, 1, -1, 0.1, Status.BAD_ELECTRONS),
        (0, 1, nan, 0.1, Status.BAD_ELECTRONS),
        (0, 1, length + 0.001, 0.1, Status.BAD_ELECTRONS),
        (inf, 1, length / 2, 0.1, Status.BAD_LEVEL),
        (-inf, 1, length / 2, 0.1, Status.BAD_LEVEL),
        (nan, 1, length / 2, 0.1, Status.BAD_LEVEL),
        (nan, 1, -1, -1, Status.BAD_LEVEL),
        (0, -1e-9, length / 2, 0.1, Status.BAD_WEIGHT),
        (0, nan, length / 2, 0.1, Status.BAD_WEIGHT),
        (nan, inf, -1, -1, Status.BAD_WEIGHT),
        (0, 1, -1, -1, Status.BAD_TEMPERATURE),
        (0, 1, 2, inf, Status.BAD_TEMPERATURE),
    ]
    levels, weights = np.tile(np.linspace(0, 1, length), (len(rows), 1)), np.ones((len(rows), length))
    levels[:, 0], weights[:, 0], electrons, kT, statuses = np.transpose(rows)
    result = solve(levels, electrons, weights=weights, kT=kT)
    np.testing.assert_array_equal(result.status, statuses)
    assert result.mu[0] == solve(levels[0], 2, weights=weights[0], kT=0.1).mu
    assert list(result.mu[2:4]) == [-inf, inf]
    assert np.isnan([result.mu[4:], result.energy[4:], result.entropy[4:], result.residual[4:]]).all()


@pytest.mark.parametrize("length", [64, 5000])
@pytest.mark.parametrize(("low", "high"), [(-1, np.nan), (-1, -np.nan), (-5e-324, 1)])
def test_bad_weights_behind_a_good_guess(solve, length, low, high):
    """Each system has `high` on another of the last 32 levels, and so in another lane of a warp."""
    levels, weights = np.tile(np.linspace(0, 1, length), (32, 1)), np.ones((32, length))
    weights[:, 3] = low
    weights[range(32), range(-32, 0)] = high
    result = solve(levels, length / 2, weights=weights, kT=0.1, guess=0.5)
    assert (result.status == Status.BAD_WEIGHT).all()


def test_a_hundred_million_levels_beside_one(job, backend):
    """Evenly spaced levels are symmetric about any midpoint far from their ends."""
    count = 10**8
    levels = np.tile(np.arange(10**4, dtype=np.float32), count // 10**4 + 1)[: count + 1]
    job.write(levels=levels, offsets=[0, count, count + 1], electrons=[3e7, 0.5], kT=20)
    report = job.solve(f"run.backend={backend}")
    job.input.unlink()
    np.testing.assert_allclose(report.mu, [2999.5, 0], rtol=1e-12, atol=1e-11)
    assert report.entropy[0] == pytest.approx(1e4 * 20 * np.pi**2 / 3, rel=1e-10)


@pytest.mark.parametrize("smearing", ["fermi-dirac", "gaussian"])
def test_weights_that_nearly_underflow(solve, smearing):
    """The tails of a broadened DOS. The spectrum is symmetric about 1."""
    weights = [1, 5e-324, 5e-324, 1]
    assert solve([-7, 0, 2, 9], 1, weights=weights, kT=0.0104, smearing=smearing).mu == pytest.approx(1, rel=1e-12)
    mu = solve([-7, 0, 2, 9.5], 1, weights=weights, kT=0.0094).mu
    holes = np.logaddexp(-(mu + 7) / 0.0094, np.log(5e-324) - mu / 0.0094)
    assert holes == pytest.approx(np.logaddexp((mu - 9.5) / 0.0094, np.log(5e-324) + (mu - 2) / 0.0094), abs=1e-9)
