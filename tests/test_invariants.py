"""What must hold for every system, with no reference involved."""

import fermisolve
import numpy as np
import pytest
import spectra
from columns import solve_columns
from support import SMEARINGS

pytestmark = pytest.mark.parametrize(("smearing", "order"), SMEARINGS)
USUAL = ("metal", "insulator", "doped", "tied", "frozen")


@pytest.fixture
def solve(backend, smearing, order):
    return lambda batch, **more: fermisolve.solve(**batch | more, backend=backend, smearing=smearing, order=order)


def on_a_binary_grid(batch):
    """So that shifting the levels rounds nothing."""
    return batch | {"levels": np.round(batch["levels"] * 2**30) / 2**30}


def assert_same_mu(got, wanted, batch):
    assert (np.abs(got - wanted) <= 1e-11 * (np.abs(got) + np.abs(wanted) + batch["kT"] + 1)).all()


def test_occupations_add_up_to_the_count(solve):
    batch = spectra.batch(3, 400)
    result = solve(batch, occupations=True)
    held = np.where(batch["weights"] > 0, batch["weights"] * np.nan_to_num(result.occupations), 0)
    error = np.add.reduceat(held, batch["offsets"][:-1]) - batch["electrons"] - batch["excess"]
    exact = result.status == fermisolve.Status.OK
    assert exact.sum() > 300
    assert (np.abs(error - result.residual) <= 5e-12 * batch["electrons"] + 1e-14).all()
    assert (np.abs(result.residual) <= 5e-12 * batch["electrons"] + 1e-14)[exact].all()


def test_shifting_the_levels_shifts_mu(solve):
    batch = on_a_binary_grid(spectra.batch(4, 400, USUAL))
    assert_same_mu(solve(batch, levels=batch["levels"] + 12.5).mu - 12.5, solve(batch).mu, batch)


@pytest.mark.parametrize("factor", [2.0**-64, 2.0**64])
def test_scaling_levels_and_width_scales_mu(solve, factor):
    batch = spectra.batch(5, 400, USUAL)
    plain, scaled = solve(batch), solve(batch, levels=batch["levels"] * factor, kT=batch["kT"] * factor)
    assert_same_mu(scaled.mu / factor, plain.mu, batch)
    np.testing.assert_allclose(scaled.entropy, plain.entropy, rtol=1e-9, atol=1e-11)


def test_the_order_of_the_levels_is_immaterial(solve):
    systems = spectra.draw_many(6, 400, USUAL)
    turned = [(levels[::-1], weights[::-1], *rest) for levels, weights, *rest in systems]
    batch = spectra.join(systems)
    assert_same_mu(solve(spectra.join(turned)).mu, solve(batch).mu, batch)


def test_a_level_may_be_split_in_two(solve):
    systems = spectra.draw_many(7, 400, USUAL)
    split = [(np.append(e, e[0]), np.concatenate([w[:1] / 2, w[1:], w[:1] / 2]), *rest) for e, w, *rest in systems]
    batch = spectra.join(systems)
    assert_same_mu(solve(spectra.join(split)).mu, solve(batch).mu, batch)


@pytest.mark.parametrize("length", [300, 20000])
@pytest.mark.parametrize("gap", [0, 0.3])
def test_a_guess_changes_the_work_and_not_the_answer(backend, smearing, order, length, gap):
    levels = np.random.default_rng(length).random(length)
    levels[: length // 2] -= gap * 4
    system = {"smearing": smearing, "order": order, "electrons": length // 2, "kT": 0.01}
    names = "status", "mu", "energy", "bytes_read"
    plain = solve_columns(backend, names, levels, 1, **system)
    for distance in 0, 1e-5, -0.3, 0.8, -2, 5, 30:
        guessed = solve_columns(backend, names, levels, 1, guess=plain["mu"] + distance * 0.01, **system)
        assert guessed["bytes_read"] != plain["bytes_read"] or abs(distance) > 0.1
        assert guessed["status"] == plain["status"]
        assert guessed["mu"] == pytest.approx(plain["mu"], rel=2e-12, abs=2e-14)
        assert guessed["energy"] == pytest.approx(plain["energy"], rel=2e-12)


def test_a_guess_never_changes_the_answer(solve):
    batch = spectra.batch(8, 400)
    plain = solve(batch)
    near = [plain.mu + distance * batch["kT"] for distance in (0, 1e-5, -0.3, 0.8, -2, 5)]
    for guess in (*near, np.nan, np.inf, -1e300, 1e9, 0.0):
        guessed = solve(batch, guess=guess)
        np.testing.assert_array_equal(guessed.status, plain.status)
        assert_same_mu(guessed.mu, plain.mu, batch)


def test_derivatives_match_finite_differences(solve):
    rng = np.random.default_rng(9)
    batch = {"levels": rng.uniform(0, 1, (20, 3000)), "electrons": rng.uniform(900, 2100, 20), "kT": 0.05}
    result = solve(batch, properties=True)
    more, fewer = solve(batch, excess=1e-3), solve(batch, excess=-1e-3)
    np.testing.assert_allclose(result.dn_dmu, 2e-3 / (more.mu - fewer.mu), rtol=1e-6)
    hotter, colder = solve(batch, kT=0.05 + 1e-6), solve(batch, kT=0.05 - 1e-6)
    np.testing.assert_allclose(result.heat_capacity, (hotter.energy - colder.energy) / 2e-6, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("guess", [np.nan, 0.0, -0.0])
def test_the_sign_of_a_zero_level_is_immaterial(solve, guess):
    """Levels printed relative to the Fermi level hold -0.0, and 0 is the natural guess for them."""
    upper = np.random.default_rng(10).uniform(0, 0.5, 32000)
    symmetric = (np.concatenate([upper, -upper, [0.0]]), np.ones(64001), 32000.5, 0.0, 0.1)
    systems = [symmetric, *spectra.draw_many(10, 200, ("tied", "frozen"))]
    for batch in spectra.join(systems), spectra.join(systems[:1], weighted=False):
        plus, minus = (
            solve(batch, levels=np.where(batch["levels"] == 0, zero, batch["levels"]), guess=guess)
            for zero in (0.0, -0.0)
        )
        assert_same_mu(minus.mu, plus.mu, batch)
        np.testing.assert_allclose(minus.energy, plus.energy, rtol=1e-11, atol=1e-11)
        np.testing.assert_allclose(minus.entropy, plus.entropy, rtol=1e-9, atol=1e-11)
