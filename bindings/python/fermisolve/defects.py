"""The Fermi level that charged defects set. docs/defects.md defines every name."""

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import CM3_PER_CUBIC_ANGSTROM
from ._arrays import HOST
from ._batches import per_system
from ._defect_tables import fixed_as_text, names_of, open_defects, quoted
from ._io import Input, copy_of
from ._library import IN_EV, UNITS
from ._maps import Map, listed, take_groups
from ._structures import DefectsRecord, Values
from .bands import BandModel
from .reports import Report
from .results import DENSITIES


def _describe_table(opened: Input, record: DefectsRecord) -> dict[str, NDArray[Any]]:
    names = names_of(opened.array("defects/names"))
    return {
        "names": names,
        "state_names": names[copy_of(record.defect, np.int64, [record.rows])],
        "charges": copy_of(record.charge, np.int64, [record.rows]),
        "energies": opened.array("defects/energies"),
        "atoms": copy_of(record.atoms, float, [record.rows, record.elements]),
    }


def _describe_conditions(opened: Input, potentials: Any) -> dict[str, NDArray[Any]]:
    """What a report has of them under /sweep. Texts in the index of the potentials name their points."""
    names = "potentials", "labels", "stable", "oxygen_pressure", "corners", "corner_labels"
    found = {name: values for name in names if (values := opened.array(f"sweep/{name}")) is not None}
    found["elements"] = names_of(opened.array("sweep/elements"))
    if "stable" in found:
        found["stable"] = found["stable"].astype(np.uint8)
    index = np.asarray(getattr(potentials, "index", ()), object)
    if index.shape == found["potentials"].shape[:1] and all(isinstance(label, str) for label in index):
        found["labels"] = index
    return found


def _solve(asked: Map, record: DefectsRecord, charge_states: bool) -> dict[str, NDArray[Any]]:
    """The library's columns, with the axes system, temperature, doping, anneal and point of potential."""
    asked.problem.defects = ctypes.addressof(record)
    plain = ("n_per_volume", "p_per_volume", "vbm", "cbm", "fermi_level", "anneal_fermi_level")
    asked.columns |= dict.fromkeys(plain, ())
    asked.columns["total_densities"] = (record.defects,)
    if charge_states:
        asked.columns["state_densities"] = (record.rows,)
    return asked.solve((len(asked.sweep.get("anneal_temperature", [None])), len(asked.sweep["potentials"])))


def solve_defects(
    levels: Any,
    electrons: ArrayLike,
    defects: Any,
    *,
    volume: ArrayLike | None = None,
    temperature: ArrayLike,
    potentials: Any = (),
    combine: str = "points",
    phases: Any = None,
    host: str | None = None,
    region: str | None = None,
    oxygen_pressure: ArrayLike | None = None,
    elements_cm3: Mapping[str, float] | None = None,
    excess: ArrayLike | None = None,
    excess_cm3: ArrayLike | None = None,
    anneal_temperature: ArrayLike | None = None,
    anneal_gap_change: ArrayLike | None = None,
    vbm: ArrayLike | None = None,
    statistics: str = "exclusion",
    fixed_cm3: Mapping[Any, float] | None = None,
    freeze: str = "totals",
    mobile: Sequence[str] = (),
    charge_states: bool = False,
    transport: bool = False,
    velocities: Any = None,
    relaxation_time: float | None = None,
    lattice_conductivity: float | None = None,
    **options: Any,
) -> Report:
    """Finds where carriers and defects are neutral together, and returns what the program would report.

    `defects` is a DataFrame or a mapping with the table's columns, and `potentials` one with a list for each element.
    `phases` has the columns formula and energy, or maps each formula to its energy. Each of these three may be the path
    of such a table instead. The temperatures, the excess, the pressure and the gap changes are numbers or lists, which
    make the axes of the results. `fixed_cm3` maps a name, or a pair of name and charge, to a density, and
    `elements_cm3` an element to its total. The levels may be a `BandModel`, which knows its volume. `transport` adds
    the results of `solve_transport`. The other keywords are those of `solve`.
    """
    if options.get("occupations") or options.get("properties") or "kT" in options:
        raise ValueError("defects take a temperature in kelvin, and cannot be combined with occupations or properties")
    if volume is None and not isinstance(levels, BandModel):
        raise ValueError("give the cell's volume")
    volume = levels.volume if volume is None else volume
    options |= {"excess": excess, "excess_cm3": excess_cm3, "volume": volume}
    asked = Map(levels, electrons, temperature, options)
    if transport:
        asked.add_transport(velocities, relaxation_time, lattice_conductivity)

    unit = asked.unit
    sweep = asked.sweep
    anneals = {"anneal_temperature": anneal_temperature, "anneal_gap_change": anneal_gap_change}
    sweep |= {name: listed(name, values) for name, values in anneals.items() if values is not None}
    settings = {
        "input.unit": UNITS[unit],
        "defects.statistics": statistics,
        "defects.fixed_cm3": fixed_as_text(fixed_cm3) if fixed_cm3 else None,
        "defects.freeze": None if freeze == "totals" else freeze,
        "defects.mobile": ",".join(map(quoted, [mobile] if isinstance(mobile, str) else mobile)) or None,
        "defects.elements_cm3": fixed_as_text(elements_cm3) if elements_cm3 else None,
        "potentials.combine": combine,
        "potentials.host": host,
        "potentials.region": region,
        "potentials.oxygen_pressure": oxygen_pressure,
        "sweep.anneal_temperature": sweep.get("anneal_temperature"),
        "sweep.anneal_gap_change": sweep.get("anneal_gap_change"),
    }
    if oxygen_pressure is not None:  # its potential follows the temperature, among the other axes
        settings["sweep.temperature"] = sweep["temperature"]
        settings["sweep.excess"] = sweep[asked.filling] if asked.filling else None
    cell = per_system("volume", volume, asked.systems).ravel() * CM3_PER_CUBIC_ANGSTROM
    given_vbm = None if vbm is None else per_system("vbm", vbm, asked.systems).ravel()

    with open_defects(defects, phases, potentials, settings) as opened:
        record = DefectsRecord.from_address(opened.problem.defects)
        record.volume = Values(data=HOST.address(cell), stride=1)
        if given_vbm is not None:
            record.vbm = Values(data=HOST.address(given_vbm), stride=1)
            record.vbm_given = True
        sweep |= _describe_conditions(opened, potentials)
        asked.problem.growth = opened.problem.growth
        if phases is not None or oxygen_pressure is not None or elements_cm3:
            asked.columns["potentials"] = (record.elements,)
        columns = _solve(asked, record, charge_states)
        found = _describe_table(opened, record)

    highest_filled = columns.pop("vbm")[:, 0, 0, 0, 0]
    valence_edge = highest_filled if given_vbm is None else given_vbm
    found["fermi_level"] = columns.pop("fermi_level") * IN_EV[unit]
    found["conduction_edge"] = (columns.pop("cbm")[:, 0, 0, 0, 0] - valence_edge) * IN_EV[unit]
    found["total_cm3"] = columns.pop("total_densities")
    if charge_states:
        found["state_cm3"] = columns.pop("state_densities")
    if "potentials" in columns:
        found["potentials"] = columns.pop("potentials") * IN_EV[unit]
    anneal_fermi_level = columns.pop("anneal_fermi_level")
    if anneal_temperature is not None:
        found["anneal_fermi_level"] = anneal_fermi_level * IN_EV[unit]
        sweep["anneal_gap_change"] = np.zeros_like(sweep["anneal_temperature"]) + sweep.get("anneal_gap_change", 0)
    groups = take_groups(columns)
    results = {DENSITIES.get(name, name): values for name, values in columns.items()}
    return Report(results, sweep, timing={}, validation={}, attributes={}, unit=UNITS[unit], defects=found, **groups)
