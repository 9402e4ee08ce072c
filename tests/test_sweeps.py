"""Maps over temperature and doping."""

import fermisolve
import numpy as np
import pytest
import spectra
from columns import solve_columns
from support import BOLTZMANN, SMEARINGS, assert_same_bits, assert_same_results


@pytest.mark.parametrize(("smearing", "order"), SMEARINGS)
def test_a_sweep_agrees_with_single_solves(job, backend, smearing, order):
    """The longest system is one that the CPU compresses."""
    rng = np.random.default_rng(15)
    systems = spectra.draw_many(15, 12, ("metal", "insulator", "dos"))
    systems.append((rng.random(40000), rng.uniform(0.5, 1.5, 40000), 17000.0, 0, 0))
    job.write(**spectra.join(systems))
    report = job.solve(
        f"run.backend={backend}",
        f"solver.smearing={smearing}",
        f"solver.order={order}",
        "sweep.kT=0, linspace(0.02, 0.2, 6)",
        "sweep.excess=geomspace(-1e-4, -1e-15, 3), 0, 1e-20, 1e-4",
        "output.properties=true",
    )
    assert report.mu.shape == (13, 7, 6)
    kT, excess = np.meshgrid(report.sweep["kT"], report.sweep["excess"], indexing="ij")
    for s, (levels, weights, electrons, _, _) in enumerate(systems):
        alone = fermisolve.solve(
            np.broadcast_to(levels, (7, 6, len(levels))),
            electrons,
            weights=weights,
            kT=kT,
            excess=excess,
            system_axes=2,
            smearing=smearing,
            order=order,
            properties=True,
            backend=backend,
        )
        for name in ("status", "mu", "energy", "entropy", "n", "p"):
            np.testing.assert_allclose(
                report[name][s],
                getattr(alone, name),
                rtol=1e-9 if name != "mu" else 2e-12,
                atol=1e-12 * electrons if name != "mu" else 4e-13,
            )


@pytest.mark.parametrize("smearing", ["fermi-dirac", "gaussian", "cold"])
def test_a_compressed_sweep_meets_the_reference(job, smearing):
    job.generate("--systems", 1, "--levels", 8000, "--weights")
    axes = "sweep.kT=linspace(0.03, 0.3, 20)", "sweep.excess=linspace(-3990, 3990, 51)"
    assert (
        job.solve(*axes, f"solver.smearing={smearing}", "run.backend=cpu", "run.validate=24").validation["systems"]
        == 24
    )


@pytest.mark.parametrize("properties", [False, True])
@pytest.mark.parametrize("whole_count", [False, True])
@pytest.mark.parametrize("shift", [0, -0.5, 300])
def test_the_series_on_a_metals_nodes(shift, whole_count, properties):
    """The levels cluster, so many nodes have negative weights. A whole count closes a shell."""
    rng = np.random.default_rng(16)
    levels = shift + np.concatenate([rng.random(9000), np.repeat(rng.random(12), 250)])
    kT, excess = np.ix_([0.01, 0.04, 0.3], np.linspace(-4000, 4000, 33))
    system = {"electrons": 600 if whole_count else 600.03, "weights": 0.1, "properties": properties}
    got = fermisolve.solve(levels, kT=kT, excess=0.1 * excess, backend="cpu", **system)
    right = fermisolve.solve(levels, kT=kT, excess=0.1 * excess[:, ::4], backend="reference", **system)
    np.testing.assert_allclose(got.mu[:, ::4], right.mu, rtol=1e-12, atol=1e-14)
    np.testing.assert_allclose(got.energy[:, ::4], right.energy, rtol=1e-12)
    for name in ("entropy", "n", "p", "dn_dmu") if properties else ("entropy",):
        np.testing.assert_allclose(getattr(got, name)[:, ::4], getattr(right, name), rtol=1e-10)


@pytest.mark.parametrize(
    "axis", [{"excess": np.linspace(-3, 3, 34)}, {"mu": np.linspace(0.3, 0.9, 34)}], ids=["excess", "mu"]
)
def test_nodes_made_from_finer_nodes_in_a_gap(axis):
    """The whole system is in reach of every kT, and some of its panels hold only a few levels."""
    rng = np.random.default_rng(18)
    levels = np.concatenate([0.4 * rng.random(6000), 0.8 + 0.4 * rng.random(9000) ** 3, [1.3, 1.31, 1.5]])
    names = "mu", "energy", "entropy", "n", "p"
    got, right = (
        solve_columns(backend, ("status", *names), levels, 1, electrons=6000, kT=[0.017, 0.03, 0.2], **axis)
        for backend in ("cpu", "reference")
    )
    for name, tolerance in zip(names, (1e-12, 1e-12, 1e-10, 1e-10, 1e-10), strict=True):
        np.testing.assert_allclose(got[name], right[name], rtol=tolerance)


def test_a_map_gives_the_same_bits_from_any_first_temperature():
    """The hotter classes of kT take over a selection that holds every level."""
    levels = np.random.default_rng(17).random(20000)
    kT, excess = np.ix_(np.geomspace(0.002, 0.2, 14), np.linspace(-50, 50, 33))
    rising, falling = (fermisolve.solve(levels, 9000.5, kT=own, excess=excess, backend="cpu") for own in (kT, kT[::-1]))
    assert_same_bits(falling.mu[::-1], rising.mu)
    assert_same_bits(falling.entropy[::-1], rising.entropy)


@pytest.mark.parametrize(("systems", "levels"), [(1, 20000), (7, 50)])
def test_points_spread_over_ranks_and_change_no_bit(job, backend, systems, levels):
    job.generate("--systems", systems, "--levels", levels)
    settings = f"run.backend={backend}", "sweep.kT=linspace(0.02, 0.2, 30)", "sweep.excess=linspace(-9, 9, 301)"
    first = job.solve(*settings)
    assert first.timing["bytes"][0] == systems * levels * 8
    spread = job.solve(*settings, "run.chunk_size=1KiB", "run.threads=2", ranks=3)
    assert_same_results(spread, first)
    assert list(spread.timing["systems"]) == [systems * 3010] * 3


def test_densities_per_cubic_centimetre(job, any_backend):
    job.write(levels=[[0.0, 1.0]] * 2, weights=4, electrons=4, volume=[40, 160])
    axes = "sweep.temperature=100, 200", "sweep.excess_cm3=-1e17, 1e18"
    report = job.solve(*axes, "output.properties=true", f"run.backend={any_backend}")
    np.testing.assert_allclose(report.sweep["kT"], np.array([100, 200]) * BOLTZMANN, rtol=1e-15)
    np.testing.assert_allclose(report.n_cm3 - report.p_cm3, np.broadcast_to([-1e17, 1e18], (2, 2, 2)), rtol=1e-10)
    np.testing.assert_allclose(report.n[:, 0, 1], [4e-5, 16e-5], rtol=1e-10)


def test_an_axis_that_is_not_swept_keeps_the_inputs_values(job):
    job.write(levels=[[0.0]] * 2, electrons=0.25, excess=[0, 0.5], kT=[1, 2])
    np.testing.assert_allclose(job.solve("sweep.kT=3").mu, np.reshape([-3, 3], (2, 1, 1)) * np.log(3), rtol=1e-13)
    np.testing.assert_allclose(job.solve("sweep.excess=0").mu, np.reshape([-1, -2], (2, 1, 1)) * np.log(3), rtol=1e-13)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_metal_doped_one_way_is_compressed_on_both_sides(sign):
    """Only the levels from the filling on are then kept for counting, so the filling may have no neighbour there."""
    for seed in range(8):
        levels = np.random.default_rng(seed).random(64000)
        axis = {"excess": sign * np.linspace(0, 1, 40)}
        got = solve_columns("cpu", ("status", "bytes_read"), levels, 1, electrons=32000.25, kT=0.025, **axis)
        assert got["bytes_read"].max() < 0.1 * levels.nbytes
