"""The Fermi level that charged defects set. docs/defects.md defines every name."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import CM3_PER_CUBIC_ANGSTROM, prepare
from ._arrays import HOST
from ._batches import HostProblem, per_system
from ._defect_tables import fixed_as_text, names_of, open_defects, quoted
from ._io import Input, copy_of
from ._library import BOLTZMANN, IN_EV, UNITS, number_of
from ._structures import Axis, DefectsRecord, Values
from .reports import Report


def _listed(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.array(values, float, ndmin=1)
    if array.ndim > 1 or not array.size:
        raise ValueError(f"{name} must be a number or a list of numbers, and has shape {array.shape}")
    return array


def _describe_table(opened: Input, record: DefectsRecord) -> dict[str, NDArray[Any]]:
    names = names_of(opened.array("defects/names"))
    return {
        "names": names,
        "state_names": names[copy_of(record.defect, np.int64, [record.rows])],
        "charges": copy_of(record.charge, np.int64, [record.rows]),
        "energies": opened.array("defects/energies"),
        "atoms": copy_of(record.atoms, float, [record.rows, record.elements]),
    }


def _solve(
    held: HostProblem, record: DefectsRecord, sweep: Mapping[str, Any], charge_states: bool
) -> dict[str, NDArray[Any]]:
    """The library's columns, with the axes system, temperature, doping, anneal and point of potential."""
    problem = held.problem
    doping = sweep.get("excess", sweep.get("excess_cm3", np.zeros(1)))
    anneals = len(sweep.get("anneal_temperature", [None]))
    shape = problem.systems, len(sweep["kT"]), len(doping), anneals, len(sweep["potentials"])
    problem.points = math.prod(shape[1:])
    problem.kT_axis = Axis(values=HOST.address(sweep["kT"]), count=shape[1], repeat=math.prod(shape[2:]))
    problem.excess_axis = Axis(values=HOST.address(doping), count=shape[2], repeat=math.prod(shape[3:]))
    problem.defects = ctypes.addressof(record)
    record.excess_is_density = "excess_cm3" in sweep

    plain = ("mu", "n_per_volume", "p_per_volume", "vbm", "cbm", "fermi_level", "anneal_fermi_level")
    columns: dict[str, tuple[int, ...]] = dict.fromkeys(plain, ())
    columns["total_densities"] = (record.defects,)
    if charge_states:
        columns["state_densities"] = (record.rows,)
    return held.solve(shape, columns)


def solve_defects(
    levels: Any,
    electrons: ArrayLike,
    defects: Any,
    *,
    volume: ArrayLike,
    temperature: ArrayLike,
    potentials: Any = (),
    combine: str = "points",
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
    **options: Any,
) -> Report:
    """Finds where carriers and defects are neutral together, and returns what the program would report.

    `defects` is a DataFrame or a mapping with the table's columns, and `potentials` one with a list for each element.
    Either may be the path of such a table instead. The temperatures, the excess and the gap changes are numbers or
    lists, which make the axes of the results. `fixed_cm3` maps a name, or a pair of name and charge, to a density.
    The other keywords are those of `solve`.
    """
    if excess is not None and excess_cm3 is not None:
        raise ValueError("give only one of excess and excess_cm3")
    if options.get("occupations") or options.get("properties") or "kT" in options:
        raise ValueError("defects take a temperature in kelvin, and cannot be combined with occupations or properties")
    if getattr(levels, "requires_grad", False):
        raise NotImplementedError("defects have no derivatives; detach the levels")
    arrays, request, batch, _ = prepare(levels, electrons, temperature=1.0, **options)
    if arrays is not HOST:
        raise ValueError("defects take NumPy arrays, and have no derivatives; backend='gpu' solves those on a GPU")

    unit = number_of("unit", options.get("unit", "eV"), UNITS)
    given = {
        "temperature": temperature,
        "excess": excess,
        "excess_cm3": excess_cm3,
        "anneal_temperature": anneal_temperature,
        "anneal_gap_change": anneal_gap_change,
    }
    sweep = {name: _listed(name, values) for name, values in given.items() if values is not None}
    sweep["kT"] = sweep["temperature"] * BOLTZMANN[unit]
    settings = {
        "input.unit": UNITS[unit],
        "defects.statistics": statistics,
        "defects.fixed_cm3": fixed_as_text(fixed_cm3) if fixed_cm3 else None,
        "defects.freeze": None if freeze == "totals" else freeze,
        "defects.mobile": ",".join(map(quoted, [mobile] if isinstance(mobile, str) else mobile)) or None,
        "potentials.combine": combine,
        "sweep.anneal_temperature": sweep.get("anneal_temperature"),
        "sweep.anneal_gap_change": sweep.get("anneal_gap_change"),
    }
    cell = per_system("volume", volume, batch.systems()).ravel() * CM3_PER_CUBIC_ANGSTROM
    given_vbm = None if vbm is None else per_system("vbm", vbm, batch.systems()).ravel()

    with open_defects(defects, potentials, settings) as opened:
        record = DefectsRecord.from_address(opened.problem.defects)
        record.volume = Values(data=HOST.address(cell), stride=1)
        if given_vbm is not None:
            record.vbm = Values(data=HOST.address(given_vbm), stride=1)
            record.vbm_given = True
        sweep["potentials"] = opened.array("sweep/potentials")
        sweep["elements"] = names_of(opened.array("sweep/elements"))
        columns = _solve(HostProblem(request, batch), record, sweep, charge_states)
        found = _describe_table(opened, record)

    valence_edge = columns["vbm"][:, 0, 0, 0, 0] if given_vbm is None else given_vbm
    found["fermi_level"] = columns["fermi_level"] * IN_EV[unit]
    found["conduction_edge"] = (columns["cbm"][:, 0, 0, 0, 0] - valence_edge) * IN_EV[unit]
    found["total_cm3"] = columns["total_densities"]
    if charge_states:
        found["state_cm3"] = columns["state_densities"]
    if anneal_temperature is not None:
        found["anneal_fermi_level"] = columns["anneal_fermi_level"] * IN_EV[unit]
        sweep["anneal_gap_change"] = np.zeros_like(sweep["anneal_temperature"]) + sweep.get("anneal_gap_change", 0)
    results = {
        "mu": columns["mu"],
        "status": columns["status"],
        "n_cm3": columns["n_per_volume"],
        "p_cm3": columns["p_per_volume"],
    }
    return Report(results, sweep, timing={}, validation={}, attributes={}, unit=UNITS[unit], defects=found)
