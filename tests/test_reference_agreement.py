"""Random systems against the reference, within the accuracy that the manual promises."""

import fermisolve
import numpy as np
import pytest
import spectra
from gpu_steps import solve_in_gpu_steps
from support import SMEARINGS


def validate_all(job, backend, datasets, smearing, order, *more):
    method = f"solver.smearing={smearing}", f"solver.order={order}"
    report = job.write(**datasets).solve(f"run.backend={backend}", "run.validate=all", *method, *more)
    assert report.validation["systems"] == len(report.mu)
    assert report.validation["share_of_allowance"] <= 1
    assert report.status.max() <= fermisolve.Status.INEXACT


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize(("smearing", "order"), SMEARINGS)
def test_random_systems(job, backend, smearing, order, weighted, long_run):
    seed = [SMEARINGS.index((smearing, order)), weighted, long_run]
    batch = spectra.batch(seed, 7200 if long_run else 400, weighted=weighted)
    for properties in False, True:
        validate_all(job, backend, batch, smearing, order, f"output.properties={properties}")


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize(("smearing", "order"), SMEARINGS)
def test_random_systems_in_the_steps_of_a_team(smearing, order, weighted, long_run):
    """With so little room, windows overflow as they do on a GPU. The guesses are from good to useless."""
    seed = [SMEARINGS.index((smearing, order)), weighted, long_run, 1]
    batch = spectra.batch(seed, 3000 if long_run else 190, weighted=weighted, longest=700)
    batch |= {"smearing": smearing, "order": order}
    plain = solve_in_gpu_steps(**batch)
    plain.validate()
    rng = np.random.default_rng(seed)
    errors = rng.normal(size=len(batch["kT"])) * 10 ** rng.uniform(-7, 2, len(batch["kT"]))
    for properties in False, True:
        solve_in_gpu_steps(**batch, guess=plain.results["mu"] + errors * batch["kT"], properties=properties).validate()


@pytest.mark.parametrize(("smearing", "order"), [SMEARINGS[0], ("cold", 1)])
def test_lengths_on_either_side_of_every_limit(job, backend, smearing, order):
    rng = np.random.default_rng(1)
    lengths = [
        2,
        7,
        8,
        9,
        64,
        65,
        128,
        129,
        256,
        257,
        512,
        513,
        768,
        769,
        1536,
        1537,
        2048,
        2049,
        4096,
        4097,
        8192,
        8193,
    ]
    lengths += [32768, 32769, 131072, 131073]
    systems = [spectra.draw(rng, "metal", length, True) for length in lengths]
    systems += [spectra.draw(rng, "doped", 270000, True), ([0.5], [2.0], 0.5, 0, 0.1), ([], [], 0, 0, 0.1)]
    validate_all(job, backend, spectra.join(systems), smearing, order)


@pytest.mark.parametrize(("smearing", "order"), SMEARINGS)
def test_properties_and_occupations(backend, smearing, order):
    batch = spectra.batch(2, 150, longest=100) | {"smearing": smearing, "order": order}
    got, right = (
        fermisolve.solve(**batch, properties=True, occupations=True, backend=name) for name in (backend, "reference")
    )
    np.testing.assert_array_equal(got.status, right.status)
    np.testing.assert_array_equal(got.vbm, right.vbm)
    np.testing.assert_array_equal(got.cbm, right.cbm)
    np.testing.assert_allclose(got.occupations, right.occupations, rtol=0, atol=1e-8)
    rippled = smearing not in ("fermi-dirac", "gaussian")
    floor = (1e-9 * batch["electrons"] + 1e-13) * rippled + 1e-280
    for name, slack in (("n", floor), ("p", floor), ("dn_dmu", floor / np.fmax(batch["kT"], 1e-9))):
        ours, theirs = getattr(got, name), getattr(right, name)
        differ = ours != theirs
        assert (np.abs(ours[differ] - theirs[differ]) <= (1e-7 * np.abs(theirs) + slack)[differ]).all(), name
    np.testing.assert_allclose(got.heat_capacity, right.heat_capacity, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("miss", [-3.1e-4, 3.1e-4])
def test_a_guess_keeps_the_gaussian_mu_in_a_narrow_gap(miss):
    """The count there is off by 4.5e-13, which meets it. The exact root is 7e-11 kT away."""
    batch = spectra.batch(
        [SMEARINGS.index(("methfessel-paxton", 2)), False, True, 1], 3000, weighted=False, longest=700
    )
    levels = batch["levels"][slice(*batch["offsets"][561:563])]
    kT = batch["kT"][561]
    middle = np.sort(levels)[18:20].mean()
    solved = solve_in_gpu_steps(
        levels[None], 19.0, kT=kT, smearing="methfessel-paxton", order=2, guess=middle + miss * kT
    )
    assert abs(solved.results["mu"][0] - middle) < 8e-13


@pytest.mark.parametrize("weighted", [True, False])
def test_the_fermi_dirac_series_at_its_limits(backend, weighted):
    """The guesses miss by up to what one expansion can mend, and by more. Where all levels lie on one side of mu,
    nothing cancels in the terms that the series lacks. With very few electrons, the entropy's product rounds to 1."""
    rng = np.random.default_rng(2)
    levels, weights = rng.random(9000), rng.uniform(0.5, 1.5, 9000) if weighted else 1
    misses = np.geomspace(1e-4, 3e-3, 9) * (-1) ** np.arange(9)
    for electrons, kT in (4500.25, 0.025), (900, 1), (30, 1), (0.03, 0.05), (1e-4, 0.05), (1e-11, 0.05):
        system = {"electrons": electrons, "kT": kT, "weights": weights}
        right = fermisolve.solve(levels, backend="reference", **system)
        got = fermisolve.solve(np.tile(levels, (9, 1)), guess=right.mu + misses * kT, backend=backend, **system)
        np.testing.assert_allclose(got.mu, right.mu, rtol=1e-12)
        np.testing.assert_allclose(got.energy, right.energy, rtol=1e-12)
        np.testing.assert_allclose(got.entropy, right.entropy, rtol=1e-10)


@pytest.mark.parametrize("length", [990_000, 1_020_000, 2**20])
def test_an_entropy_whose_product_underflows(backend, length):
    """Every level is half full, and a GPU's lane multiplies over 1,000 factors of 1/2."""
    got = fermisolve.solve(np.linspace(-1e-9, 1e-9, length), length / 2 + 0.25, kT=1, backend=backend)
    np.testing.assert_allclose(got.entropy, length * np.log(2), rtol=1e-10)
