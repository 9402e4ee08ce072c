"""Named columns, sweeps and a given mu in the library."""

import numpy as np
import pytest
import spectra
from columns import solve_columns
from support import SMEARINGS

AT_MU = ("status", "electrons", "excess", "energy", "entropy", "grand_potential", "n", "p", "dn_dmu", "vbm")


def test_two_levels_at_a_given_mu(any_backend):
    mu, kT = np.array([0.3, 0.5, 0.9]), 0.01
    got = solve_columns(any_backend, AT_MU, [0, 1], [2, 6], electrons=2, kT=kT, mu=mu)
    holes, electrons = 2 / (1 + np.exp(mu / kT)), 6 / (1 + np.exp((1 - mu) / kT))
    np.testing.assert_allclose(got["excess"], electrons - holes, rtol=1e-12)
    np.testing.assert_allclose(got["electrons"], 2 + electrons - holes, rtol=1e-14)
    np.testing.assert_allclose([got["n"], got["p"]], [electrons, holes], rtol=1e-12)
    grand = -kT * (2 * np.logaddexp(0, mu / kT) + 6 * np.logaddexp(0, (mu - 1) / kT))
    np.testing.assert_allclose(got["grand_potential"], grand, rtol=1e-13)


def test_a_given_mu_needs_no_electrons(any_backend):
    got = solve_columns(any_backend, AT_MU, [0, 1, 2], 1, kT=0, mu=[-1, 1, 1.5, np.nan])
    np.testing.assert_array_equal(got["electrons"], [0, 1.5, 2, np.nan])
    np.testing.assert_array_equal(got["status"], [0, 0, 0, 16])
    assert np.isnan([got["excess"], got["n"], got["vbm"]]).all()


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize(("smearing", "order"), SMEARINGS)
def test_a_given_mu_agrees_with_the_reference(backend, smearing, order, counted):
    rng = np.random.default_rng(40)
    for kind, length in zip(spectra.KINDS * 2, [40] * 10 + [9000] * 3, strict=False):
        levels, weights, electrons, _, kT = spectra.draw(rng, kind, length, True)
        mu = np.quantile(levels[weights > 0], np.linspace(0.1, 0.6, 33)) + kT * rng.normal(0, 3, 33)
        numbers = {"kT": kT, "mu": mu} | ({"electrons": electrons} if counted else {})
        got, right = (
            solve_columns(name, AT_MU, levels, weights, smearing, order, **numbers) for name in (backend, "reference")
        )
        floor = 1e-280 if smearing in ("fermi-dirac", "gaussian") else 1e-12 * weights.sum()
        for name in AT_MU:
            slack = {"dn_dmu": floor / max(kT, 1e-9), "excess": 1e-15 * weights.sum() + floor}.get(name, floor)
            np.testing.assert_allclose(got[name], right[name], rtol=1e-9, atol=slack, err_msg=f"{kind} {name}")


@pytest.mark.parametrize("kind", ["metal", "insulator", "dos"])
def test_a_sweep_along_either_axis_first(backend, kind):
    """Long enough for the CPU to compress, where the temperature is the slow axis."""
    levels, weights, electrons, _, _ = spectra.draw(np.random.default_rng(41), kind, 30000, True)
    kT = np.geomspace(0.004, 0.1, 5)
    excess = electrons * np.concatenate([-np.geomspace(1e-20, 0.05, 16), [0], np.geomspace(1e-20, 1e-3, 16)])
    names = "status", "mu", "energy", "entropy", "n", "p", "dn_dmu", "heat_capacity"
    got = solve_columns(backend, names, levels, weights, electrons=electrons, kT=kT, excess=excess)
    turned = solve_columns(backend, names, levels, weights, electrons=electrons, excess=excess, kT=kT)
    right = solve_columns("reference", names, levels, weights, electrons=electrons, kT=kT[::4], excess=excess[::4])
    for name in names:
        close = {"rtol": 2e-12, "atol": 1e-13} if name in ("mu", "energy") else {"rtol": 1e-9, "atol": 1e-280}
        np.testing.assert_allclose(got[name], turned[name].T, **close, err_msg=name)
        np.testing.assert_allclose(got[name][::4, ::4], right[name], **close, err_msg=name)


@pytest.mark.parametrize(("names", "cause"), [(["nu"], 'no result column "nu"'), (["mu", "mu"], "twice")])
def test_bad_columns(names, cause):
    with pytest.raises(ValueError, match=cause):
        solve_columns("cpu", names, [0, 1], 1, electrons=1, kT=1)
