"""Transport, against its definitions, closed forms and symmetries."""

import csv
import io

import fermisolve
import h5py
import models
import numpy as np
import pytest
from fermisolve import solve_transport
from models import CHARGE, HBAR, Model, kpoints_of, random_model, tensors_of
from scipy.spatial.transform import Rotation
from support import BOLTZMANN, ROOT, assert_same_bits, warnings_of

pytestmark = pytest.mark.filterwarnings("ignore:.*mesh_error is over", "ignore:.*may be over 20% off")

TENSORS = "sigma_tau", "seebeck", "kappa_tau"
ELECTRON_MASS = 9.1093837015e-31
SILICON = ROOT / "configs" / "silicon-8.xml.gz"


def assert_tensor(got, right, within=1e-7):
    np.testing.assert_allclose(got, right, rtol=0, atol=within * abs(right).max())


def assert_definitions(report, levels, products, weight, volume):
    for place in np.ndindex(report.mu.shape):
        temperature = report.sweep["temperature"][place[1]]
        right = tensors_of(levels, products, weight, report.mu[place], temperature, volume)
        for name, tensor in zip(TENSORS, right, strict=True):
            assert_tensor(report[name][place], tensor)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 6, 7, 8, 9, 20])
def test_a_hamiltonians_tensors(any_backend, size):
    model, mesh = random_model(size, size), (7, 6, 9)
    report = solve_transport(
        model.made(), size * 0.9, temperature=[300, 1000], excess=[0, 0.1], mesh=mesh, backend=any_backend
    )
    assert_definitions(report, *model.states(kpoints_of(mesh)), 2 / np.prod(mesh), model.volume())


def test_equal_levels_need_no_choice_of_states(any_backend):
    model, mesh = models.diamond(), (8, 8, 8)
    report = solve_transport(model.made(), 8, temperature=900, mu=[-1.5, 0, 4], mesh=mesh, backend=any_backend)
    levels, products = model.states(kpoints_of(mesh))
    assert_definitions(report, levels, products, 2 / 512, model.volume())


def test_a_corrected_gap_moves_levels_and_no_slopes(any_backend):
    model, mesh = random_model(2, 4, gap=5), (9, 9, 9)
    report = solve_transport(
        model.made(), 4, temperature=700, excess=[0, 1e-3], gap=0.4, mesh=mesh, backend=any_backend
    )
    levels, products = model.states(kpoints_of(mesh))
    levels[:, 2:] += 0.4 - (levels[:, 2].min() - levels[:, 1].max())
    assert_definitions(report, levels, products, 2 / 9**3, model.volume())


def test_a_fit_sums_as_its_whole_mesh_would(backend):
    model, mesh = fermisolve.fit(SILICON), (10, 10, 10)
    report = solve_transport(model, temperature=600, excess_cm3=[-1e20, 1e19], mesh=mesh, backend=backend)
    slopes = model.slopes(kpoints_of(mesh))
    products = slopes[..., None] * slopes[..., None, :]
    assert_definitions(report, model.levels(kpoints_of(mesh)), products, 2e-3, model.volume)


def parabolic_band(mass, step=0.012, side=61):
    """Levels, slopes and the weight of each, for a cell of 1 cubic angstrom."""
    k = (np.indices((side,) * 3).reshape(3, -1).T - side // 2) * step
    curvature = HBAR**2 / (mass * ELECTRON_MASS) / CHARGE * 1e20
    return curvature * (k**2).sum(1) / 2, curvature * k, 2 * (step / (2 * np.pi)) ** 3


def test_a_parabolic_bands_closed_forms(any_backend):
    levels, slopes, weight = parabolic_band(0.5)
    # A far valence level makes it a semiconductor.
    levels, slopes, weights = (
        np.append(levels, -9),
        np.vstack([slopes, [0, 0, 0]]),
        np.append(np.full(len(levels), weight), 1),
    )
    asked = {"velocities": slopes, "weights": weights, "volume": 1, "backend": any_backend}
    report = solve_transport(
        levels, 1, temperature=300, excess_cm3=1e10, relaxation_time=1e-14, lattice_conductivity=2, **asked
    )
    sigma = 1e16 * CHARGE**2 / (0.5 * ELECTRON_MASS)
    seebeck = -BOLTZMANN * (2.5 - report.mu.item() / (BOLTZMANN * 300))
    assert_tensor(report.sigma_tau[0, 0, 0], sigma * np.eye(3))
    assert_tensor(report.sigma[0, 0, 0], sigma * 1e-14 * np.eye(3))
    assert_tensor(report.seebeck[0, 0, 0], seebeck * np.eye(3))
    assert_tensor(report.power_factor_tau[0, 0, 0], seebeck**2 * sigma * np.eye(3), 1e-6)
    assert report.lorenz.item() == pytest.approx(2.5 * BOLTZMANN**2, rel=1e-6)
    assert report.conductivity_mass.item() == pytest.approx(0.5, rel=1e-6)
    assert report.zT.item() == pytest.approx(seebeck**2 * sigma * 1e-14 * 300 / 2, rel=1e-6)


def test_wiedemann_franz_and_mott_in_a_metal(backend):
    model, temperature, mu = models.cubic_band(0.25).made(), 200, -0.9
    asked = {"temperature": temperature, "mesh": (160, 160, 160), "backend": backend}
    report = solve_transport(model, mu=[mu - 0.01, mu, mu + 0.01], **asked)
    sommerfeld = np.pi**2 / 3 * BOLTZMANN**2
    sigma = report.mean("sigma_tau").ravel()
    assert report.lorenz[0, 0, 1] == pytest.approx(sommerfeld, rel=0.01)
    mott = -sommerfeld * temperature * np.log(sigma[2] / sigma[0]) / 0.02
    assert report.mean("seebeck")[0, 0, 1] == pytest.approx(mott, rel=0.01)


def test_tensors_rotate_with_the_crystal(backend):
    model, turn = random_model(3, 3), Rotation.random(random_state=1).as_matrix()
    asked = {"temperature": 500, "mesh": (8, 8, 8), "backend": backend}
    own = solve_transport(model.made(), 2.2, **asked)
    turned = solve_transport(model._replace(lattice=model.lattice @ turn.T).made(), 2.2, **asked)
    for name in (*TENSORS, "power_factor_tau"):
        assert_tensor(turned[name], turn @ own[name] @ turn.T, 1e-11)


def test_two_equal_spins_are_one(backend):
    model = random_model(4, 3)
    asked = {"temperature": 500, "mesh": (8, 8, 8), "backend": backend}
    one = solve_transport(model.made(), 2.2, **asked)
    two = solve_transport(model._replace(matrices=[model.matrices] * 2).made(), 2.2, **asked)
    for name in TENSORS:
        assert_tensor(two[name], one[name], 1e-10)


def test_seebeck_is_finite_in_a_gap_of_2000_kT(any_backend):
    model, mesh, kT = random_model(2, 2, gap=6), (6, 6, 6), 0.002
    report = solve_transport(model.made(), 2, temperature=kT / BOLTZMANN, gap=2000 * kT, mesh=mesh, backend=any_backend)
    assert not report.sigma_tau.any() and np.isfinite(report.seebeck).all()

    # A narrower gap has the same carriers but for one factor, and each is nearer to mu by half of the difference.
    levels, products = model.states(kpoints_of(mesh))
    levels[:, 1] += 2000 * kT - (levels[:, 1].min() - levels[:, 0].max())
    above = (levels - report.mu.item()).ravel()
    first, second = (
        np.tensordot(np.exp(1000 - abs(above) / kT) * above**n, products.reshape(-1, 3, 3), 1) for n in (0, 1)
    )
    assert_tensor(report.seebeck[0, 0, 0], -np.linalg.pinv(first, 1e-10) @ second * BOLTZMANN / kT, 1e-6)


def test_a_tilted_sheet_conducts_in_its_plane(backend):
    model, turn = models.graphene(), Rotation.random(random_state=2).as_matrix()
    model = Model(model.lattice @ turn.T, *model[1:])
    report = solve_transport(model.made(), 2, temperature=900, excess_cm2=1e13, mesh=(90, 90, 1), backend=backend)
    assert_definitions(report, *model.states(kpoints_of((90, 90, 1))), 2 / 8100, model.volume())
    assert report.transport["directions"].item() == 2
    assert_tensor(report.sheet_sigma_tau, 20e-10 * report.sigma_tau, 1e-14)


@pytest.fixture
def with_velocities(job):
    rng = np.random.default_rng(1)
    job.arrays = {"levels": rng.normal(size=(3, 50, 4)), "velocities": rng.normal(size=(3, 50, 4, 3))}
    fermisolve.write_input(job.input, electrons=90, temperature=900, volume=20, **job.arrays)
    return job


def test_velocities_from_a_file(with_velocities, any_backend):
    job = with_velocities
    keys = "output.transport=true", "sweep.temperature=500,900", f"run.backend={any_backend}", "run.validate=all"
    report = job.solve(*keys, "run.chunk_size=4KiB", ranks=2)
    direct = solve_transport(electrons=90, temperature=[500, 900], volume=20, backend=any_backend, **job.arrays)
    slopes = job.arrays["velocities"][1]
    right = tensors_of(
        job.arrays["levels"][1], slopes[..., None] * slopes[..., None, :], 1, report.mu[1, 1, 0], 900, 20
    )
    for name, tensor in zip(TENSORS, right, strict=True):
        assert_tensor(report[name][1, 1, 0], tensor, 1e-11)
        assert_same_bits(report[name], direct[name])

    with h5py.File(job.input, "r+") as file:
        file["velocities"][...] = job.arrays["velocities"] * 1e-10 * CHARGE / HBAR
        file["velocities"].attrs["unit"] = "m/s"
    assert_tensor(job.solve(*keys).sigma_tau, report.sigma_tau, 1e-13)


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("input.temperature=0", "a temperature above 0"),
        ("sweep.temperature=0, 300", "a temperature above 0"),
        ("solver.smearing=gaussian", "set solver.smearing = fermi-dirac"),
        ("input.volume=none", "set input.volume"),
        ("input.velocities=/levels", "a last axis of 3"),
        ("transport.relaxation_time=0", "must be positive"),
    ],
)
def test_what_transport_refuses(with_velocities, key, cause):
    assert cause in with_velocities.refusal("output.transport=true", key)


@pytest.fixture
def silicon(job):
    job.command("import", "-o", job.input, SILICON)
    job.config.write_text(
        "[input]\nfile = input.h5\n[interpolate]\nmesh = 20,20,20\n[output]\ntransport = true\n"
        "[sweep]\ntemperature = 300, 500, 700\nexcess_cm3 = -1e20, 1e19\n"
    )
    return job


def test_levels_without_slopes_name_the_cure(silicon):
    assert "interpolate.mesh = auto" in silicon.refusal("interpolate.mesh=none")


def test_a_coarse_mesh_warns_and_a_time_in_femtoseconds_too(silicon):
    lines = "".join(warnings_of(silicon.run("transport.relaxation_time=10")))
    assert "seebeck_error" in lines and "10 fs is 1e-14" in lines


def test_show_and_the_tables(silicon):
    report = silicon.solve("transport.relaxation_time=1e-14")

    def table(*options):
        return list(csv.DictReader(io.StringIO(silicon.command("show", silicon.output, "--csv", *options).stdout)))

    rows = table("--components")
    np.testing.assert_allclose([float(row["seebeck"]) for row in rows], np.trace(report.seebeck, 0, 3, 4).ravel() / 3)
    assert_same_bits([float(row["sigma_xy"]) for row in rows], report.sigma[..., 0, 1].ravel())
    (best,) = table("--highest", "power_factor_tau")
    assert float(best["power_factor_tau"]) == pytest.approx(report.mean("power_factor_tau").max())
    assert float(best["temperature"]) == report.highest("power_factor_tau")["temperature"]
    assert "no column" in silicon.refused_command("show", silicon.output, "--lowest", "colour")

    trace, condtens = (
        np.loadtxt(io.StringIO(silicon.command("show", silicon.output, option).stdout)).reshape(2, 3, -1).swapaxes(0, 1)
        for option in ("--trace", "--condtens")
    )
    np.testing.assert_allclose(trace[..., 0], report.mu[0] / 13.605693122994)
    np.testing.assert_allclose(trace[:, 0, 1], [300, 500, 700])
    np.testing.assert_allclose(trace[0, :, 2], [1e-4, -1e-5] * report.volume)
    np.testing.assert_allclose(trace[..., [4, 5, 7]], np.stack([report.mean(TENSORS[i])[0] for i in (1, 0, 2)], -1))
    assert np.isnan(trace[..., [3, 6, 8, 9]]).all()
    np.testing.assert_allclose(condtens[..., 12:21].reshape(3, 2, 3, 3), report.seebeck[0].swapaxes(2, 3))


def test_named_axes(silicon):
    xarray = pytest.importorskip("xarray")
    report = silicon.solve()
    assert isinstance(report.to_xarray(), xarray.Dataset)
    assert report.to_xarray().seebeck.sel(row="x", column="x", temperature=500).shape == (1, 2)
    frame = report.to_dataframe(components=True)
    assert_same_bits(frame.kappa_tau_yz, report.kappa_tau[..., 1, 2].ravel())
    assert_same_bits(frame.seebeck, report.mean("seebeck").ravel())


def test_transport_at_the_fermi_level_of_defects(job, any_backend):
    job.command("import", "-o", job.input, SILICON)
    keys = f"input.file={job.input}", f"output.file={job.output}", "interpolate.mesh=14,14,14"
    job.config = ROOT / "configs" / "silicon-anneal.ini"
    report = job.solve(*keys, f"run.backend={any_backend}", "run.validate=3")
    asked = {"temperature": report.sweep["temperature"], "gap": 1.12, "mesh": (14, 14, 14)}
    right = solve_transport(fermisolve.fit(SILICON), mu=report.mu[0, 0, 0, :, 0], **asked)
    assert_tensor(report.seebeck[0, 0, 0, :, 0], right.seebeck[0, 0])
    assert np.ptp(report.mean("seebeck")) > 1e-5


def test_refine_adds_the_levels_that_carry_heat(silicon):
    plain = fermisolve.refine(silicon.config, (24, 24, 24), settings={"output.transport": "false"})
    assert set(map(tuple, plain)) < set(map(tuple, fermisolve.refine(silicon.config, (24, 24, 24))))
