"""Growth conditions: the region of stability, pressures of oxygen and fixed totals of elements."""

import itertools
import shutil
import types
import warnings

import fermisolve
import numpy as np
import pytest
from fermisolve.plots import plot_report
from scipy.optimize import linprog
from scipy.spatial import HalfspaceIntersection
from support import BOLTZMANN, HARTREE, ROOT, assert_same_bits, assert_same_results, warnings_of
from test_defects import BANDS, EDGES, doped_thermodynamics

CONFIGS = ROOT / "configs"
SYMBOLS = "Sr", "Ti", "O", "La", "Al", "N"
TITANATE = BANDS | {
    "defects": CONFIGS / "titanate-defects.csv",
    "phases": CONFIGS / "titanate-phases.csv",
    "host": "SrTiO3",
    "temperature": 300,
    "anneal_temperature": 1400,
}
VACANCY = {"name": ["v_Sr"], "charge": [-2], "energy": [4.0], "sites": 1, "Sr": [-1]}


def quietly(**arguments):
    with warnings.catch_warnings(action="ignore", category=fermisolve.FermisolveWarning):
        return fermisolve.solve_defects(**arguments)


def formula_of(atoms):
    return "".join(f"{symbol}{count}" for symbol, count in zip(SYMBOLS, atoms, strict=False) if count)


def random_phases(rng, elements, degenerate):
    """The host is the first. With `degenerate`, more phases meet at one corner than are needed to fix it."""
    host = rng.integers(1, 4, elements)
    others = rng.integers(0, 4, (4 * elements, elements))
    others = np.unique(others[(others > 0).sum(1) > 1], axis=0)
    others = others[[np.linalg.matrix_rank([own, host]) == 2 for own in others]].reshape(-1, elements)
    atoms = np.vstack([host, others])
    energies = atoms @ -rng.uniform(0.5, 2, elements) + np.append(0, rng.uniform(0.1, 1, len(others)))
    if degenerate:
        corners = corners_by_scipy(atoms, energies)
        for extra in rng.integers(0, 5, (3, elements)):
            if np.linalg.matrix_rank([extra, host]) == 2 and np.count_nonzero(extra) > 1:
                atoms, energies = np.vstack([atoms, extra]), np.append(energies, (corners @ extra).max())
    return atoms, energies


def corners_by_scipy(atoms, energies):
    """The host's equation gives the last potential."""
    host, elements = atoms[0], atoms.shape[1]
    rows, bounds = np.vstack([atoms[1:], np.eye(elements)]), np.append(energies[1:], np.zeros(elements))
    normals = rows[:, :-1] - np.outer(rows[:, -1], host[:-1]) / host[-1]
    bounds = bounds - rows[:, -1] * energies[0] / host[-1]
    if elements == 2:
        free = np.array([linprog([sign], normals, bounds, bounds=(None, None)).x for sign in (1, -1)])
    else:
        with_radius = np.column_stack([normals, np.linalg.norm(normals, axis=1)])
        centre = linprog(-np.eye(elements)[-1], with_radius, bounds, bounds=(None, None)).x[:-1]
        free = HalfspaceIntersection(np.column_stack([normals, -bounds]), centre).intersections
    return np.column_stack([free, (energies[0] - free @ host[:-1]) / host[-1]])


@pytest.mark.parametrize(("elements", "degenerate"), itertools.product(range(2, 7), (False, True)))
def test_corners_are_scipys(elements, degenerate):
    rng = np.random.default_rng(elements)
    for _ in range(6):
        atoms, energies = random_phases(rng, elements, degenerate)
        phases = {"formula": list(map(formula_of, atoms)), "energy": energies}
        arguments = EDGES | {"defects": VACANCY, "phases": phases, "host": formula_of(atoms[0]), "temperature": 900}
        sweep = fermisolve.solve_defects(**arguments).sweep
        distances = np.abs(sweep["potentials"][:, None] - corners_by_scipy(atoms, energies)).max(2)
        assert max(distances.min(0).max(), distances.min(1).max()) < 1e-9
        assert len(set(sweep["labels"])) == len(np.unique(sweep["potentials"].round(6), axis=0)) == len(distances)
        for label, corner in zip(sweep["labels"], sweep["potentials"], strict=True):
            meeting = {
                name for name, own in zip(phases["formula"], atoms @ corner - energies, strict=True) if own > -1e-9
            }
            assert set(label.split("-")) - set(SYMBOLS) == meeting

        grid = fermisolve.solve_defects(**arguments, region="grid 3").sweep["potentials"]
        np.testing.assert_allclose(grid @ atoms[0], energies[0], atol=1e-9)
        assert (grid @ atoms.T - energies).max() < 1e-9 and grid.max() < 1e-9
        assert np.abs(grid[:, None] - sweep["potentials"]).max(2).min(0).max() < 1e-9


def test_a_path_with_a_dopant_at_its_solubility():
    sweep = quietly(**TITANATE, region="path O-poor, SrTiO3-TiO2-O, 30").sweep
    strontium, _, oxygen, niobium = sweep["potentials"].T
    np.testing.assert_allclose(oxygen, np.linspace(-5.3, 0, 30), atol=1e-12)
    limits = [0 * oxygen, -4.2 - oxygen, (-19.6 - 5 * oxygen) / 2, (-27.6 - strontium - 6 * oxygen) / 2]
    np.testing.assert_allclose(niobium, np.min(limits, axis=0), atol=1e-12)
    assert [bool(label) for label in sweep["labels"]] == [True, *[False] * 28, True]


def test_points_outside_the_region_are_marked_and_never_best():
    potentials = {"Sr": [-4.0, -1.0], "Ti": [-4.1, -1.1], "O": [-3.0, -6.0]}
    with pytest.warns(fermisolve.FermisolveWarning, match="1 of the 2 points of potential lie outside"):
        report = fermisolve.solve_defects(**TITANATE, potentials=potentials)
    assert list(report.sweep["stable"]) == [1, 0]
    assert report.defects["total_cm3"][..., 0].argmax() == 1 and report.highest("v_O")["point"] == [0]


def test_oxygens_potential_is_janafs():
    table = {"name": ["v_O"], "charge": [2], "energy": [3.0], "sites": 1, "O": [-1]}
    report = fermisolve.solve_defects(
        **EDGES, defects=table, temperature=[298.15, 1000], excess=[0, 1e-9], oxygen_pressure=[1, 1e-10]
    )
    potentials = report.defects["potentials"][0, :, 1, 0, :, 0]
    assert potentials[:, 0] == pytest.approx([-0.272, -1.10], abs=1e-3)
    assert np.diff(potentials).ravel() == pytest.approx(BOLTZMANN * np.array([298.15, 1000]) * np.log(1e-10) / 2)


@pytest.mark.parametrize(("energy", "excess_cm3", "slope"), [(-2.5, 0, -1 / 6), (-1.5, -1e19, -1 / 4)])
def test_brouwer_slopes(any_backend, energy, excess_cm3, slope):
    """Electrons balance the vacancies, or else acceptors fix their number."""
    table = {"name": ["v_O"], "charge": [2], "energy": [energy], "sites": 3, "O": [-1]}
    report = fermisolve.solve_defects(
        **EDGES | {"levels": [0.0, 3.2]},
        defects=table,
        temperature=1000,
        oxygen_pressure=[1e-1, 1e-3],
        excess_cm3=excess_cm3,
        backend=any_backend,
    )
    assert np.diff(np.log10(report.n_cm3.ravel())) / -2 == pytest.approx(slope, abs=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_a_fixed_totals_potential_gives_that_total(any_backend, seed):
    rng = np.random.default_rng(seed)
    held = ["As", "P", "Li"][: 1 + seed % 2 + (seed == 7 and any_backend != "reference")]
    rows = 7
    table = {
        "name": [f"d{row // 2}" for row in range(rows)],
        "charge": rng.integers(-2, 3, rows),
        "energy": rng.uniform(0.5, 2.5, rows),
        "sites": 2,
    }
    for place, element in enumerate(held):
        table[element] = np.array([1 + row % 4 // 2 if row // 2 in (place, 3) else 0 for row in range(rows)])
        table[element][1::2] = table[element][:-1:2]
    totals = {element: 10 ** rng.uniform(12, 19) for element in held}
    common = BANDS | {"defects": table, "statistics": ("exclusion", "dilute")[seed // 4], "backend": any_backend}
    found = quietly(**common, temperature=300, anneal_temperature=900, elements_cm3=totals)
    potentials = dict(zip(held, found.defects["potentials"].ravel(), strict=True))
    plain = fermisolve.solve_defects(**common, temperature=900, potentials=potentials, charge_states=True)
    for element, total in totals.items():
        assert plain.defects["state_cm3"].ravel() @ table[element] == pytest.approx(total, rel=1e-9)
    assert plain.mu.item() == pytest.approx(found.defects["anneal_fermi_level"].item() - 0.005, abs=1e-10)


def test_a_total_beyond_the_sites_or_the_solubility(any_backend):
    arguments = TITANATE | {"region": "SrTiO3-TiO2-O", "backend": any_backend}
    assert quietly(**arguments, elements_cm3={"Nb": 1e23}).status.item() == fermisolve.Status.BAD_CONCENTRATION
    with pytest.warns(fermisolve.FermisolveWarning, match="above its limit"):
        assert fermisolve.solve_defects(**arguments, elements_cm3={"Nb": 1e21}).status.item() == 0


def test_the_levels_unit_changes_nothing():
    in_ev = quietly(**TITANATE, region="grid 4", elements_cm3={"Nb": 1e17})
    in_hartree = TITANATE | {"levels": BANDS["levels"] / HARTREE, "unit": "Ha"}
    other = quietly(**in_hartree, region="grid 4", elements_cm3={"Nb": 1e17})
    np.testing.assert_allclose(other.defects["potentials"], in_ev.defects["potentials"], atol=1e-9)


def titanate_job(job):
    job.write(**{name: TITANATE[name] for name in ("levels", "weights", "electrons", "volume")})
    shutil.copy(TITANATE["defects"], job.folder / "defects.csv")
    shutil.copy(TITANATE["phases"], job.folder / "phases.csv")
    with job.config.open("a") as config:
        config.write("[defects]\nfile = defects.csv\n[potentials]\nphases = phases.csv\nhost = SrTiO3\n")
        config.write("[sweep]\ntemperature = 300\nanneal_temperature = 1100, 1400\n")
    return job


@pytest.mark.parametrize(
    ("settings", "keywords"),
    [
        ((), {}),
        (("potentials.region=grid 12",), {"region": "grid 12"}),
        (
            ("potentials.region=grid 5", "potentials.oxygen_pressure=1e-9, 1", "defects.elements_cm3=Nb: 1e15"),
            {"region": "grid 5", "oxygen_pressure": [1e-9, 1], "elements_cm3": {"Nb": 1e15}},
        ),
    ],
)
def test_the_program_ranks_and_python_agree(job, backend, settings, keywords):
    settings = *settings, f"run.backend={backend}", "run.validate=1"
    report = titanate_job(job).solve(*settings)
    assert_same_results(job.solve(*settings, ranks=3), report)
    own = quietly(**TITANATE | {"anneal_temperature": [1100, 1400]}, **keywords, backend=backend)
    for group in "defects", "sweep":
        assert getattr(own, group).keys() >= getattr(report, group).keys() - {"excess"}
        for name in getattr(report, group).keys() - {"excess"}:
            assert_same_bits(getattr(own, group)[name], getattr(report, group)[name])


@pytest.mark.parametrize(
    ("setting", "row", "cause"),
    [
        ("", "Sr(TiO3, -1", "line 12"),
        ("", "Xx2O, -1", "Xx"),
        ("", "SrO2, #N/A", "line 12"),
        ("", "SrO, -8", "SrO"),
        ("potentials.host=SrTiO2", "", "no row for SrTiO2"),
        ("potentials.host=SrTiOLaAlNF", "", "the limit is 6"),
        ("potentials.region=path O-poor, Ba-rich, 5", "", "Ba-rich"),
        ("potentials.region=grid", "", "whole number"),
        ("potentials.region=grid 1000000", "", "fewer steps"),
        ("potentials.oxygen_pressure=0", "", "above 0"),
        ("potentials.oxygen_pressure=1", "", "region"),
        ("defects.elements_cm3=As: 1e17", "", "no element"),
        ("defects.elements_cm3=Nb: -1", "", "no defect removes it"),
        ("defects.elements_cm3=O: -1e17", "", "element of the host"),
    ],
)
def test_bad_growth_conditions_name_their_cause(job, setting, row, cause):
    with (titanate_job(job).folder / "phases.csv").open("a") as table:
        table.write(row)
    assert cause in job.refusal(*filter(None, [setting]))


def test_total_energies_get_a_warning(job):
    with (titanate_job(job).folder / "phases.csv").open("a") as table:
        table.write("Nb, -10.2")
    assert "of formation" in warnings_of(job.run())[0]


def test_from_doped_keeps_names_and_region(tmp_path):
    limits = {"CdTe-Cd": {"Cd": 0.0, "Te": -1.2}, "CdTe-Te": {"Cd": -1.2, "Te": 0.0}}
    chempots = {"limits_wrt_el_refs": limits, "elemental_refs": {"Cd": -0.9, "Te": -3.0}}
    thermodynamics = types.SimpleNamespace(**vars(doped_thermodynamics()) | {"chempots": chempots})
    arguments = fermisolve.from_doped(thermodynamics, folder=tmp_path)
    report = fermisolve.solve_defects(**arguments, temperature=900)
    assert report.highest("v_Cd")["limit"] == ["CdTe-Te"]
    arguments = fermisolve.from_doped(thermodynamics, region="path Cd-rich, Te-rich, 5")
    arguments |= {"defects": tmp_path / "defects.csv", "phases": tmp_path / "phases.csv"}
    path = fermisolve.solve_defects(**arguments, temperature=900)
    np.testing.assert_allclose(path.mu.ravel()[[0, -1]], report.mu.ravel(), atol=1e-12)


def test_figures(tmp_path):
    corners = fermisolve.solve_defects(**TITANATE)
    formation, drawn = plot_report(corners).axes
    assert {text.get_text() for text in drawn.texts} == {"TiO", "Ti₂O₃", "TiO₂", "O", "Sr₂TiO₄"}
    assert formation.get_legend().get_texts()[0].get_text() == r"$\mathrm{v_{O}}$"
    with pytest.raises(ValueError, match="along a path"):
        plot_report(corners, panels=["brouwer"])

    pressures = np.geomspace(1e-30, 1, 7)
    report = quietly(**TITANATE, region="Ti-rich", oxygen_pressure=pressures)
    figure = plot_report(report)
    figure.savefig(tmp_path / "picture.png")
    np.testing.assert_array_equal(figure.axes[1].lines[-2].get_xydata().T, [pressures, report.n_cm3.ravel()])
