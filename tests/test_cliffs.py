"""What a solve costs, in passes and in bytes read, with the room that a GPU has. A cliff in speed fails here."""

import functools

import fermisolve
import numpy as np
import pytest
from columns import solve_columns
from gpu_steps import solve_in_gpu_steps

WIDTHS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)


def cost(levels, electrons, also=(), **options):
    """The mean passes, the mean bytes read over those of one read, and mu."""
    solved = solve_in_gpu_steps(levels, electrons, **options)
    assert set(solved.results["status"]) <= {fermisolve.Status.OK, *also}
    one_read = levels[0].nbytes * (2 if "weights" in options else 1)
    return solved.passes.mean(), solved.bytes_read.mean() / one_read, solved.results["mu"]


@functools.cache
def uniform_levels(length):
    return np.random.default_rng(length).random((max(12, 100000 // length), length))


# For each length and kind of smearing: the most passes and reads without a guess, and with one.
LIMITS = {
    (64000, "monotone"): ((7.5, 2.6), (4.5, 1.5)),
    (64000, "other"): ((8.5, 3.3), (5.5, 3.2)),
    (4000, "monotone"): ((6.0, 3.3), (4.8, 2.4)),
    (4000, "other"): ((7.0, 4.3), (6.0, 3.3)),
    (500, "monotone"): ((7.5, 3.6), (4.8, 2.1)),
    (500, "other"): ((9.8, 4.4), (7.2, 3.4)),
}


@pytest.mark.parametrize("length", [500, 4000, 64000])
@pytest.mark.parametrize("smearing", ["fermi-dirac", "gaussian", "cold", "methfessel-paxton"])
def test_no_width_is_a_cliff(length, smearing):
    levels = uniform_levels(length)
    plain_limits, guessed_limits = LIMITS[length, "monotone" if smearing in ("fermi-dirac", "gaussian") else "other"]
    for kT in WIDTHS:
        system = {"electrons": length / 2 + 0.25, "kT": kT, "smearing": smearing}
        *plain, mu = cost(levels, **system)
        *guessed, guessed_mu = cost(levels, guess=mu + 1e-6, **system)
        assert np.less_equal(plain, plain_limits).all(), kT
        assert np.less_equal(guessed, guessed_limits).all(), kT
        assert np.less(guessed, plain).all(), kT
        right = fermisolve.solve(levels[0], backend="reference", **system).mu
        np.testing.assert_allclose([mu[0], guessed_mu[0]], right, rtol=1e-12)


@pytest.mark.parametrize("length", [500, 4000, 64000])
@pytest.mark.parametrize("smearing", ["fermi-dirac", "gaussian", "cold", "methfessel-paxton"])
def test_properties_are_a_cliff_at_no_width(length, smearing):
    """They add a read that keeps the band edges and one that observes, or else some passes over the window."""
    levels = uniform_levels(length)
    for kT in (*WIDTHS, 0.003, 0.025):
        system = {"electrons": length / 2 + 0.25, "kT": kT, "smearing": smearing}
        plain_passes, plain_reads, _ = cost(levels, **system)
        passes, reads, _ = cost(levels, properties=True, **system)
        assert passes - plain_passes < 9.5, kT
        assert reads - plain_reads < (2.5 if smearing == "fermi-dirac" else 3.5), kT


@pytest.mark.parametrize("length", [500, 64000])
@pytest.mark.parametrize(("smearing", "kT"), [("fermi-dirac", 0.005), ("gaussian", 0.05), ("cold", 0.05)])
@pytest.mark.parametrize("guess", [None, 0.5, 0.7])
def test_properties_are_right_where_only_the_band_edges_are_kept(length, smearing, kT, guess):
    options = {"kT": kT, "smearing": smearing, "guess": guess, "properties": True}
    solve_in_gpu_steps(uniform_levels(length)[0], length / 2 + 0.25, **options).validate()


@pytest.mark.parametrize("length", [500, 4000, 64000])
@pytest.mark.parametrize(("smearing", "order"), [("cold", 1), ("methfessel-paxton", 1), ("methfessel-paxton", 8)])
def test_a_whole_count_in_a_metal_is_no_cliff(length, smearing, order):
    """It closes a shell, as an insulator's does. Order 8 needs many levels within kT to have a smooth count."""
    for kT in WIDTHS if order == 1 else [1600 / length]:
        _, reads, _ = cost(
            uniform_levels(length), length // 2, [fermisolve.Status.INEXACT], kT=kT, smearing=smearing, order=order
        )
        assert reads < 5, kT


@pytest.mark.parametrize("length", [4000, 64000])
@pytest.mark.parametrize("share", [0.3, -0.3])
def test_a_large_excess_in_a_metal_costs_no_pass(length, share):
    system = {"electrons": length / 2 + 0.25, "kT": 0.02}
    passes, _, mu = cost(uniform_levels(length), excess=share * length, **system)
    assert passes == cost(uniform_levels(length), **system)[0]
    np.testing.assert_allclose(mu, 0.5 + share, atol=0.03)


@pytest.mark.parametrize("excess", [0, 1e-5, -1e-3])
@pytest.mark.parametrize(("kpoints", "most_reads"), [(40, 3.2), (4000, 1.9)])
def test_a_guess_helps_a_semiconductor(kpoints, most_reads, excess):
    rng = np.random.default_rng(kpoints)
    bands = 1.5 * np.arange(16) + 3 * rng.beta(1.5, 1.5, (12, kpoints, 16)) + 2.6 * (np.arange(16) >= 4)
    weights = np.repeat(rng.choice([6, 24, 48], kpoints), 16)
    system = {"electrons": 8, "excess": excess, "kT": 0.025, "weights": 32 * weights / weights.sum()}
    *plain, mu = cost(bands.reshape(12, -1), **system)
    *guessed, guessed_mu = cost(bands.reshape(12, -1), guess=mu + rng.uniform(-1e-4, 1e-4, 12), **system)
    assert plain[0] <= 15 and plain[1] <= most_reads
    assert guessed[0] <= plain[0] + 0.5 and guessed[1] < 0.95 * plain[1]
    np.testing.assert_allclose(guessed_mu, mu, rtol=1e-12)


@pytest.mark.parametrize("smearing", ["cold", "methfessel-paxton"])
def test_a_guess_adds_no_pass_to_few_levels_with_a_narrow_gap(smearing):
    levels = 20 * np.random.default_rng(3).random((100, 232))
    levels.sort()
    levels[:, 116:] += 0.6
    system = {"electrons": 116, "kT": 0.136, "smearing": smearing, "also": [fermisolve.Status.INEXACT]}
    passes, _, mu = cost(levels, **system)
    assert cost(levels, guess=mu, **system)[0] <= passes


@pytest.mark.parametrize("count", [12, 16, 20, 24, 32, 40])
def test_no_number_of_kpoints_hides_bands_from_the_sample(count):
    """A sample that fell in step with the bands would miss the gap, and the system would be read again."""
    rng = np.random.default_rng(count)
    bands = np.arange(count) + 3 * rng.random((130000 // count, count)) + 3 * (np.arange(count) >= count // 2)
    for kpoints in rng.integers(50000 // count, len(bands), 40):
        _, reads, _ = cost(bands[:kpoints].reshape(1, -1), kpoints * count // 2, kT=0.025)
        assert reads < 2.5, kpoints


@pytest.mark.parametrize("count", [8, 12])
def test_no_number_of_kpoints_spoils_the_guess_of_a_short_system(count):
    """The sampled levels next to a guess bound its window. With bands unseen, that would overflow."""
    bands = np.arange(count) + 2 * np.random.default_rng(count).random((400, count)) + 3 * (np.arange(count) >= 4)
    for kpoints in range(40, len(bands)):
        _, reads, _ = cost(bands[:kpoints].reshape(1, -1), 4 * kpoints, kT=0.005, guess=6)
        assert reads < 2.5, kpoints


def test_a_map_of_a_density_of_states_keeps_its_window():
    """The levels within reach nearly fill a team's room. Smearing all of them would read four times as much."""
    levels = np.linspace(-12.5, 12.5, 3852)
    weights = np.sqrt(np.maximum(0, np.where(levels < 0, -levels * (levels + 12), (levels - 1.12) * (13.12 - levels))))
    weights *= 8 / weights[levels < 0].sum()
    solved = solve_in_gpu_steps(levels, 8, np.geomspace(1e-12, 1e-4, 40), weights=weights, kT=0.046)
    solved.validate()
    assert solved.bytes_read.mean() < levels.nbytes + weights.nbytes


def test_one_expansion_serves_a_guess_that_misses_by_most_of_a_level():
    """Here one level's worth of electrons moves mu by 6e-4 kT."""
    levels, system = uniform_levels(64000)[:3], {"electrons": 32000.25, "kT": 0.025}
    solved = solve_in_gpu_steps(levels, guess=cost(levels, **system)[2] + 5.5e-4 * 0.025, **system)
    solved.validate()
    assert set(solved.passes) == {2}


def test_a_smaller_sample_starts_a_wide_series_without_a_second_estimate():
    passes, reads, _ = cost(uniform_levels(64000), 32000.25, kT=0.025)
    assert (passes, reads) == (4, pytest.approx(2 + (512 + 2048) / 64000))


def test_the_columns_count_every_pass(backend):
    """With a good guess a hot metal is outlined from 512 levels, and then read once."""
    levels = uniform_levels(64000)[0]
    system = {"electrons": 32000.25, "kT": 0.05, "guess": fermisolve.solve(levels, 32000.25, kT=0.05).mu}
    got = solve_columns(backend, ("status", "passes", "bytes_read"), levels, 1, **system)
    assert (got["passes"], got["bytes_read"]) == (2, 16 * (512 + 64000))
