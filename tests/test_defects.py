"""Defects: closed forms, properties, and agreement among the backends, the program and the library."""

import types
import warnings

import fermisolve
import mpmath
import numpy as np
import pytest
from support import BOLTZMANN, HARTREE, assert_same_bits, assert_same_results

VOLUME, PER_CM3 = 50.0, 1e24 / 50
EDGES = {"levels": [0.0, 1.5], "weights": [4.0, 2.0], "electrons": 4, "volume": VOLUME}
BINS = np.linspace(0.005, 3, 60)
BANDS = {
    "levels": np.concatenate([-BINS, 1.5 + BINS]),
    "weights": np.concatenate([np.sqrt(BINS) / 8, np.sqrt(BINS) / 32]),
    "electrons": np.sqrt(BINS).sum() / 8,
    "volume": VOLUME,
}


def random_table(rng):
    """Up to five defects on two sites, with some of their values fixed."""
    rows, fixed = [], {}
    for defect in range(rng.integers(1, 6)):
        site, atoms, base = rng.integers(2), rng.integers(-1, 2), rng.uniform(0.3, 3.5)
        charges = rng.choice(np.arange(-3, 4), rng.integers(1, 5))
        rows += [
            (
                f"d{defect}",
                q,
                base - q * rng.uniform(-0.2, 1.7) * 0.6,
                1 + 3 * site,
                rng.integers(1, 7),
                f"s{site}",
                atoms,
            )
            for q in charges
        ]
        if rng.random() < 0.25:
            fixed[f"d{defect}" if rng.random() < 0.5 else (f"d{defect}", charges[0])] = 10 ** rng.uniform(8, 20)
    titles = "name", "charge", "energy", "sites", "degeneracy", "site", "X"
    return {
        "defects": dict(zip(titles, zip(*rows, strict=True), strict=True)),
        "fixed_cm3": fixed,
        "potentials": {"X": rng.uniform(-1, 0, 2)},
    }


def random_problem(rng):
    problem = random_table(rng) | {"temperature": 10 * 200 ** rng.random(), "charge_states": True}
    problem |= {
        "statistics": rng.choice(["exclusion", "dilute"]),
        "excess_cm3": rng.choice([0, -1, 1]) * 10 ** rng.uniform(5, 19),
    }
    if rng.random() < 0.6:
        problem |= {"anneal_temperature": rng.uniform(300, 2000), "anneal_gap_change": rng.uniform(-0.3, 0.1)}
        problem |= {"freeze": rng.choice(["totals", "states"]), "mobile": ["d0"] * (rng.random() < 0.3)}
    return problem


def quietly(**problem):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", fermisolve.FermisolveWarning)
        return fermisolve.solve_defects(**problem)


def test_random_tables_against_the_reference(backend, long_run):
    rng, solved, count = np.random.default_rng(70), 0, 10000 if long_run else 150
    for number in range(count):
        problem = random_problem(rng) | (BANDS if number % 4 == 0 else EDGES)
        got, right = (quietly(**problem, backend=name) for name in (backend, "reference"))
        assert_same_bits(got.status, right.status)
        assert (got.status != fermisolve.Status.NOT_CONVERGED).all()
        solved += got.status.max() < 16
        scale = np.nanmax([1, *np.abs(right.mu).flat])
        np.testing.assert_allclose(got.mu, right.mu, rtol=0, atol=1e-12 * scale, err_msg=str(number))
        close = {
            "rtol": 1e-11 * scale / (BOLTZMANN * min(problem["temperature"], 300)),
            "atol": 1e-250,
            "err_msg": str(number),
        }
        np.testing.assert_allclose(got.defects["state_cm3"], right.defects["state_cm3"], **close)
        np.testing.assert_allclose([got.n_cm3, got.p_cm3], [right.n_cm3, right.p_cm3], **close)
    assert solved > 0.8 * count


def test_neutrality(backend):
    rng = np.random.default_rng(71)
    for _ in range(100):
        problem = random_problem(rng)
        got = quietly(**BANDS, **problem, backend=backend)
        charges = got.defects["state_cm3"] * got.defects["charges"]
        terms = [charges.sum(-1), problem["excess_cm3"], got.p_cm3, -got.n_cm3]
        assert not (np.abs(sum(terms)) > 1e-9 * (np.abs(charges).sum(-1) + sum(map(np.abs, terms))) + 1e-250).any()


@pytest.mark.parametrize("freeze", ["totals", "states"])
def test_a_quench_to_the_anneals_temperature_changes_nothing(backend, freeze):
    rng = np.random.default_rng(72)
    for _ in range(40):
        problem = BANDS | random_table(rng) | {"temperature": rng.uniform(50, 1500), "backend": backend}
        plain = quietly(**problem)
        quenched = quietly(**problem, anneal_temperature=problem["temperature"], freeze=freeze)
        np.testing.assert_allclose(quenched.mu, plain.mu, atol=2e-12, rtol=0)
        np.testing.assert_allclose(quenched.defects["total_cm3"], plain.defects["total_cm3"], rtol=1e-8, atol=1e-250)


def test_neutral_defects_give_the_plain_sweep(any_backend):
    table, temperatures, excesses = (
        {"name": ["a"], "charge": [0], "energy": [0.4], "sites": [3]},
        np.array([20, 300, 2000]),
        [-0.1, -1e-12, 0, 1e-30, 0.1],
    )
    got = fermisolve.solve_defects(
        **BANDS, defects=table, temperature=temperatures, excess=excesses, backend=any_backend
    )
    host = {name: BANDS[name] for name in ("levels", "weights", "electrons")}
    plain = fermisolve.solve(**host, temperature=temperatures[:, None], excess=excesses, properties=True)
    np.testing.assert_allclose(got.mu[0, :, :, 0, 0], plain.mu, rtol=0, atol=2e-12)
    np.testing.assert_allclose(got.n_cm3[0, :, :, 0, 0], plain.n * PER_CM3, rtol=1e-8, atol=1e-250)
    z = np.exp(-0.4 / (BOLTZMANN * temperatures))
    np.testing.assert_allclose(got.defects["total_cm3"][0, :, 0, 0, 0, 0], 3 * z / (1 + z) * PER_CM3, rtol=1e-12)


def test_exclusion_tends_to_the_dilute_limit(backend):
    table = {"name": ["a", "a", "b"], "charge": [1, 0, -2], "sites": 1, "site": "s"}
    for rise in 0.0, 0.3, 0.9:
        problem = BANDS | {
            "defects": table | {"energy": np.array([-0.3, 0.5, 1.6]) + rise},
            "temperature": 900,
            "backend": backend,
        }
        excluded, dilute = (
            fermisolve.solve_defects(**problem, statistics=name).defects["total_cm3"]
            for name in ("exclusion", "dilute")
        )
        occupied = dilute.sum() / PER_CM3
        assert 0.05 * occupied < np.abs(excluded / dilute - 1).max() < 3 * occupied


def test_closed_forms(any_backend):
    kT, host = BOLTZMANN * 40, EDGES | {"temperature": 40, "backend": any_backend}
    pair = {"name": ["donor", "acceptor"], "charge": [2, -1], "energy": [-0.7, 1.1], "sites": [1, 8]}
    got = fermisolve.solve_defects(**host, defects=pair, statistics="dilute")
    assert got.mu.item() == pytest.approx((1.8 - kT * np.log(4)) / 3, abs=1e-13)

    donor = {"name": ["D", "D"], "charge": [1, 0], "energy": [0, 1.3], "sites": 1, "degeneracy": [1, 2]}
    got = fermisolve.solve_defects(**host, defects=donor, fixed_cm3={"D": 1e16})
    ratio = np.exp(-0.2 / kT)  # n^2 / (N - n), since the band's weight and the degeneracy are both 2
    assert got.n_cm3.item() / PER_CM3 == pytest.approx(np.sqrt(ratio * 1e16 / PER_CM3), rel=1e-9)

    got = fermisolve.solve_defects(**host, defects=pair, fixed_cm3={"donor": 3e17, "acceptor -1": 6e17})
    assert got.mu.item() == pytest.approx(0.75 + kT / 2 * np.log(2), abs=1e-13)


def test_a_cold_quench_against_mpmath(any_backend):
    charges, energies, names = [2, 0, -1, -2], [0.1, 1.9, 1.6, 2.7], ["a", "a", "b", "b"]

    def neutral(kT, totals):
        low, high = mpmath.mpf(0), mpmath.mpf(1.5)
        for _ in range(400):
            mu = (low + high) / 2
            c = [mpmath.exp(-(energy + q * mu) / kT) for q, energy in zip(charges, energies, strict=True)]
            sums = [c[0] + c[1], c[2] + c[3]]
            c = [own * totals[row // 2] / sums[row // 2] for row, own in enumerate(c)] if totals else c
            carriers = 2 / (1 + mpmath.exp((1.5 - mu) / kT)) - 4 / (1 + mpmath.exp(mu / kT))
            low, high = (mu, high) if carriers < mpmath.fdot(charges, c) else (low, mu)
        return mu, sums

    with mpmath.workdps(130):
        hot, totals = neutral(mpmath.mpf(BOLTZMANN * 400), None)
        cold, _ = neutral(mpmath.mpf(BOLTZMANN * 30), totals)
    table = {"name": names, "charge": charges, "energy": energies, "sites": 1}
    got = fermisolve.solve_defects(
        **EDGES, defects=table, temperature=30, anneal_temperature=400, statistics="dilute", backend=any_backend
    )
    assert (got.defects["anneal_fermi_level"].item(), got.mu.item()) == pytest.approx(
        (float(hot), float(cold)), abs=1e-12
    )


def test_statuses(any_backend):
    table = {"name": ["a", "b"], "charge": [1, 0], "energy": [1, -0.2], "sites": 1, "site": "s"}
    for change, status in (
        ({"statistics": "dilute"}, "CROWDED"),
        ({"temperature": 0}, "BAD_TEMPERATURE"),
        ({"anneal_temperature": 0}, "BAD_TEMPERATURE"),
        ({"fixed_cm3": {"a": 1.1 * PER_CM3}}, "BAD_CONCENTRATION"),
        ({"excess": 2.5}, "BAD_ELECTRONS"),
    ):
        got = quietly(**EDGES | {"defects": table, "temperature": 300, "backend": any_backend} | change)
        assert fermisolve.Status(got.status.item()).name == status


def write_job(job, table, host, unit="eV", **more):
    fermisolve.write_input(job.input, **host, unit=unit, **more)
    rows = zip(*table.values(), strict=True)
    (job.folder / "defects.csv").write_text("\n".join(",".join(map(str, row)) for row in (table, *rows)))
    job.config.write_text("[input]\nfile = input.h5\n[defects]\nfile = defects.csv\n[output]\ncharge_states = true\n")


@pytest.mark.parametrize("unit", ["eV", "Ha"])
def test_the_library_gives_the_programs_bits_on_any_ranks(job, backend, unit):
    table, scale = random_table(np.random.default_rng(73))["defects"], 1 if unit == "eV" else 1 / HARTREE
    host = BANDS | {"levels": np.outer([scale, 1.1 * scale], BANDS["levels"]), "volume": [40, 60]}
    write_job(job, table, host, unit)
    settings = (
        f"run.backend={backend}",
        "potentials.X=-1, -0.5, 0",
        "defects.fixed_cm3=d0: 1e15",
        "sweep.temperature=50, 300",
    )
    settings += (
        "sweep.anneal_temperature=800, 900",
        "sweep.anneal_gap_change=-0.2",
        "sweep.excess_cm3=-1e16, 0, 1e19",
        "run.validate=all",
    )
    report = job.solve(*settings)
    assert_same_results(job.solve(*settings, "output.writers=all", ranks=3), report)
    axes = {
        "temperature": [50, 300],
        "excess_cm3": [-1e16, 0, 1e19],
        "anneal_temperature": [800, 900],
        "anneal_gap_change": -0.2,
    }
    axes |= {"potentials": {"x": [-1, -0.5, 0]}, "fixed_cm3": {"d0": 1e15}, "charge_states": True}
    got = fermisolve.solve_defects(**host, defects=table, **axes, unit=unit, backend=backend)
    assert_same_results(got, report)
    assert got.sweep.keys() == report.sweep.keys()


def test_a_corrected_gap_moves_the_empty_levels(job, backend):
    table = {"name": ["a", "b"], "charge": [1, -1], "energy": [0.5, 2.5], "sites": [1, 1]}
    write_job(job, table, EDGES, temperature=600)
    right = fermisolve.solve_defects(**EDGES | {"levels": [0, 2.25]}, defects=table, temperature=600)
    np.testing.assert_allclose(job.solve("input.gap=2.25", f"run.backend={backend}").n_cm3, right.n_cm3, rtol=1e-11)


@pytest.mark.parametrize("smearing", ["tetrahedra", "tetrahedra-optimized"])
def test_a_host_on_tetrahedra(any_backend, smearing):
    waves = np.cos(2 * np.pi * np.arange(3) / 3)
    band = (3 - waves[:, None, None] - waves[:, None] - waves) / 6
    host = {
        "levels": np.stack([-band, 1.2 + 2 * band], -1),
        "electrons": 2,
        "mesh": fermisolve.Mesh(np.eye(3)),
        "smearing": smearing,
        "system_axes": 0,
        "temperature": 700,
    }
    table = {"name": ["a", "b"], "charge": [1, -1], "energy": [-0.3, 2.5], "sites": 1}
    got = fermisolve.solve_defects(**host, defects=table, volume=VOLUME, backend=any_backend)
    donors, acceptors = got.defects["total_cm3"].ravel() / PER_CM3
    assert got.mu.item() == pytest.approx(fermisolve.solve(**host, excess=donors - acceptors).mu, abs=1e-8)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"defects": {"name": ["a"], "charge": [1], "energy": [1]}}, 'no column "sites"'),
        ({"defects": {"name": ["a"], "charge": [0.5], "energy": [1], "sites": 1}}, "whole number"),
        ({"defects": {"name": ["a"], "charge": [1], "energy": [None], "sites": 1}}, "the defects, row 0: energy"),
        ({"potentials": {"O": 0}}, "potentials.O: .* no such element"),
        ({"fixed_cm3": {("a", 2): 1}}, "no state of charge 2"),
        ({"mobile": ["a"]}, "needs an anneal"),
        ({"smearing": "gaussian"}, "need fermi-dirac"),
    ],
)
def test_bad_arguments(change, cause):
    with pytest.raises(ValueError, match=cause):
        fermisolve.solve_defects(
            **EDGES | {"defects": {"name": ["a"], "charge": 1, "energy": 1, "sites": 1}, "temperature": 300} | change
        )


def test_dataframes_in_and_out():
    pandas, _ = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    table = pandas.DataFrame(
        [
            {"Name": "v", "Charge": -1, "Energy": 1.6, "Sites": 1, "Cd": -1},
            {"Name": "In", "Charge": 1, "Energy": -0.4, "Sites": 1},
        ]
    )
    got = fermisolve.solve_defects(
        **EDGES, defects=table, potentials=pandas.DataFrame({"Cd": [-1, -0.8]}), temperature=200, charge_states=True
    )
    np.testing.assert_allclose(
        got.to_dataframe().set_index("potential_Cd").fermi_level[[-1, -0.8]], [0.5, 0.6], atol=1e-6
    )
    assert_same_bits(got.to_xarray().total_cm3.sel(defect="In").values.ravel(), got.to_dataframe()["In:+1_cm3"])


def test_from_py_sc_fermi():
    """An object with that package's attributes; peers/py_sc_fermi_map.py converts the real one."""
    thing, energies = types.SimpleNamespace, np.linspace(-1, 2, 13)
    states = {
        q: thing(charge=q, energy=energy, degeneracy=1, fixed_concentration=None) for q, energy in ((1, 0.1), (0, 3))
    }
    species = thing(name="a b", nsites=2, fixed_concentration=1e-5, charge_states=states)
    dos = thing(edos=energies, dos=2.0 * ((energies <= 0) | (energies >= 1)), bandgap=1)
    arguments = fermisolve.from_py_sc_fermi(thing(dos=dos, volume=VOLUME, temperature=300, defect_species=[species]))
    assert arguments["electrons"] == 2.25
    got = fermisolve.solve_defects(**arguments)
    assert (got.n_cm3 - got.p_cm3).item() == pytest.approx(1e-5 * PER_CM3, rel=1e-10)


def doped_thermodynamics():
    """An object with that package's attributes; peers/doped_limits.py converts the real one."""
    thing = types.SimpleNamespace
    cadmium = type("Element", (), {"symbol": "Cd"})()

    def vacancy(charge, energy_difference, degeneracy):
        return thing(
            name=f"v_Cd_{charge}",
            charge_state=charge,
            bulk_site_concentration=2 * PER_CM3,
            defect=thing(element_changes={cadmium: -1}),
            calculation_metadata={},
            get_ediff=lambda: energy_difference,
            equilibrium_concentration=lambda **_: degeneracy,
        )

    entries = [vacancy(0, 3.0, 1.0), vacancy(-1, 5.5, 2.0)]
    energies = np.arange(6) * 0.5 + 1.5
    dos = thing(energies=energies, tdos=np.array([4.0, 4, 0, 0, 4, 4]), de=0.5, idx_vbm=1, idx_cbm=4, volume=VOLUME)
    limits = {"Cd-rich": {"Cd": 0.0}, "Te-rich": {"Cd": -1.0}}
    return thing(
        bulk_dos=dos,
        vbm=2.0,
        chempots={"limits_wrt_el_refs": limits, "elemental_refs": {"Cd": -0.9}},
        defect_entries={entry.name: entry for entry in entries},
        clustered_defect_entries={"Cd": entries},
    )


def test_from_doped():
    got = fermisolve.solve_defects(**fermisolve.from_doped(doped_thermodynamics()), temperature=900)
    kT = 900 * BOLTZMANN
    for point, potential in enumerate([0.0, -1.0]):
        mu = got.mu.ravel()[point]
        neutral = np.exp(-(3.0 - 0.9 + potential) / kT)
        charged = 2 * np.exp(-(5.5 - mu - 0.9 + potential) / kT)
        vacancies = 2 * PER_CM3 * np.array([neutral, charged]) / (1 + neutral + charged)
        assert got.defects["total_cm3"].ravel()[point] == pytest.approx(vacancies.sum(), rel=1e-9)
        assert (got.p_cm3 - got.n_cm3).ravel()[point] == pytest.approx(vacancies[1], rel=1e-9)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bulk_dos": None}, "bulk_dos"),
        ({"chempots": None}, "no chempots"),
        ({"chempots": {"limits_wrt_el_refs": {}, "elemental_refs": {}}}, "lack Cd"),
    ],
)
def test_from_doped_names_what_is_missing(change, cause):
    with pytest.raises(ValueError, match=cause):
        fermisolve.from_doped(types.SimpleNamespace(**vars(doped_thermodynamics()) | change))
