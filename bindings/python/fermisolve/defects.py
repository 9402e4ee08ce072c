"""The Fermi level that charged defects set. docs/defects.md defines every name."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import HOST
from ._batches import per_system, without_sweep
from ._call import judge, pack_columns, pack_problem, warn
from ._library import BOLTZMANN, IN_EV, UNITS, Axis, DefectsRecord, Values, check, context, library, number_of
from .reports import Report
from .solver import prepare

_NEEDED = ("name", "charge", "energy", "sites")
_COLUMNS = ("status", "missed_gap", "mu", "n", "p", "vbm", "cbm", "fermi_level", "anneal_fermi_level")


def _numbered(labels: Sequence[Any]) -> NDArray[np.int64]:
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return np.array([numbers[label] for label in labels], np.int64)


def _is_blank(cell: Any) -> bool:
    return cell is None or str(cell).strip() in ("", "nan", "<NA>")


class _Table:
    """The columns of a DataFrame or a mapping, in any order and letter case."""

    def __init__(self, given: Any) -> None:
        self.titles = {str(title).strip().lower(): title for title in given}
        if len(self.titles) < len(list(given)):
            raise ValueError("a column of the defects is repeated")
        for title in _NEEDED:
            if title not in self.titles:
                raise ValueError(f"the defects have no column {title!r}")
        self.given, self.rows = given, np.size(given[self.titles["name"]])
        self.state_names = [str(name).strip() for name in self.cells("name")]
        self.names, self.defect = list(dict.fromkeys(self.state_names)), _numbered(self.state_names)
        if any(map(_is_blank, self.cells("name"))):
            raise ValueError("a row of the defects has no name")
        self.site = _numbered(
            [
                (name,) if _is_blank(label) else str(label).strip()
                for name, label in zip(self.state_names, self.cells("site"), strict=True)
            ]
        )
        charge = self.numbers("charge")
        if not (np.abs(charge) <= 16).all() or (charge != charge.round()).any():
            raise ValueError("each charge must be a whole number from -16 to 16")
        self.charge = charge.astype(np.int64)
        others = [title for title in self.titles if title not in (*_NEEDED, "degeneracy", "site")]
        self.elements = [str(self.titles[title]).strip() for title in others]
        self.atoms = np.array([self.numbers(title, 0) for title in others]).reshape(-1, self.rows).T.copy()

    def cells(self, title: str) -> Any:
        column = np.asarray(self.given[self.titles[title]] if title in self.titles else None, object)
        if column.shape not in ((), (self.rows,)):
            raise ValueError(f"column {title!r} has shape {column.shape}, and there are {self.rows} names")
        return np.broadcast_to(column, self.rows)

    def numbers(self, title: str, blank: float = math.nan) -> NDArray[Any]:
        try:
            return np.array([blank if _is_blank(cell) else float(cell) for cell in self.cells(title)], float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"column {str(self.titles[title])!r} of the defects must hold numbers: {error}") from None

    def find(self, name: str) -> int:
        if name not in self.names:
            raise ValueError(f"the table has no defect {name!r}")
        return self.names.index(name)

    def fixed(self, values: Mapping[Any, float]) -> tuple[NDArray[Any], NDArray[Any]]:
        totals, states = np.full((2, self.rows), math.nan)
        for key, value in values.items():
            name, *charge = key.split() if isinstance(key, str) else key
            rows = (self.defect == self.find(name)) & (self.charge == int(charge[0]) if charge else True)
            if not rows.any():
                raise ValueError(f"{name} has no state of charge {charge[0]}")
            if not value >= 0:
                raise ValueError(f"the fixed value of {name} is {value}")
            (states if charge else totals)[rows if charge else self.find(name)] = value
        return totals, states


def _listed(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.array(values, float, ndmin=1)
    if array.ndim > 1 or not array.size:
        raise ValueError(f"{name} must be a number or a list of numbers, and has shape {array.shape}")
    return array


def _points(elements: Sequence[str], potentials: Any, grid: bool) -> NDArray[Any]:
    """[points, elements]"""
    given = {str(element).strip().lower(): potentials[element] for element in potentials}
    for element in given.keys() - {element.lower() for element in elements}:
        raise ValueError(f"the table of defects has no element {element!r}")
    for element in elements:
        if element.lower() not in given:
            raise ValueError(f"column {element!r} is an element, and has no potential")
    lists = [_listed(f"the potential of {element}", given[element.lower()]) for element in elements]
    if not grid and len({len(values) for values in lists} - {1}) > 1:
        raise ValueError("the lists of potentials differ in length; make them equal, or pass combine='grid'")
    spread = np.meshgrid(*lists, indexing="ij") if grid else np.broadcast_arrays(*lists)
    return np.stack([values.ravel() for values in spread], 1) if lists else np.empty((1, 0))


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
    The temperatures, the excess and the gap changes are numbers or lists, which make the axes of the results.
    `fixed_cm3` maps a name, or a pair of name and charge, to a density. The other keywords are those of `solve`.
    """
    if excess is not None and excess_cm3 is not None:
        raise ValueError("give only one of excess and excess_cm3")
    if options.get("occupations") or options.get("properties") or "kT" in options:
        raise ValueError("defects take a temperature in kelvin, and cannot be combined with occupations or properties")
    if getattr(levels, "requires_grad", False):
        raise NotImplementedError("defects have no derivatives; detach the levels")
    arrays, request, batch, _ = prepare(levels, electrons, kT=1.0, **options)
    if arrays is not HOST:
        raise ValueError("defects take NumPy arrays, and have no derivatives; backend='gpu' solves those on a GPU")
    unit = UNITS[number_of("unit", options.get("unit", "eV"), UNITS)]
    in_ev, table, systems = IN_EV[UNITS.index(unit)], _Table(defects), batch.systems()
    points = _points(table.elements, potentials, bool(number_of("combine", combine, ("points", "grid"))))
    given = dict(temperature=temperature, excess=excess, excess_cm3=excess_cm3, anneal_temperature=anneal_temperature)
    sweep = {name: _listed(name, values) for name, values in given.items() if values is not None}
    sweep["kT"] = sweep["temperature"] * (BOLTZMANN / in_ev)
    doping, anneals = sweep.get("excess", sweep.get("excess_cm3", np.zeros(1))), sweep.get("anneal_temperature")
    changes = None if anneal_gap_change is None else _listed("anneal_gap_change", anneal_gap_change)
    if anneals is not None:
        if changes is not None and len(changes) not in (1, len(anneals)):
            raise ValueError(f"anneal_gap_change has {len(changes)} values for {len(anneals)} anneals")
        sweep["anneal_gap_change"] = np.zeros(len(anneals)) + (0 if changes is None else changes)
    shape = math.prod(systems), len(sweep["kT"]), len(doping), 1 if anneals is None else len(anneals), len(points)

    held, spectra, numbers = without_sweep(batch)
    kept = [held]

    def keep(array: Any) -> int:
        kept.append(np.ascontiguousarray(array))  # type: ignore[arg-type]
        return HOST.address(kept[-1])

    def axis(values: Any, scale: float, repeat: int) -> Axis:
        return Axis() if values is None else Axis(keep(values * scale), len(values), repeat)

    cell, top = per_system("volume", volume, systems).ravel() * 1e-24, None
    if vbm is not None:
        top = per_system("vbm", vbm, systems).ravel()
    moving = np.zeros(table.rows, np.int64)
    moving[[table.find(name) for name in ([mobile] if isinstance(mobile, str) else mobile)]] = 1
    energies = table.numbers("energy")
    record = DefectsRecord(
        *(table.rows, len(table.names), len(table.elements), keep(table.defect), keep(table.site), keep(table.charge)),
        *map(keep, (energies * (1 / in_ev), table.numbers("sites"), table.numbers("degeneracy", 1), table.atoms)),
        (Axis * len(table.elements))(*(axis(values, 1 / in_ev, 1) for values in points.T)),
        *(Values(keep(cell), 1), Values() if top is None else Values(keep(top), 1), top is not None),
        *(number_of("statistics", statistics, ("exclusion", "dilute")), excess_cm3 is not None),
        *map(keep, table.fixed(fixed_cm3 or {})),
        *(axis(anneals, BOLTZMANN / in_ev, len(points)), axis(changes, 1 / in_ev, len(points))),
        *(number_of("freeze", freeze, ("totals", "states")), keep(moving) if moving.any() else None),
    )
    numbers[1:3] = (keep(doping), shape[2], math.prod(shape[3:])), (keep(sweep["kT"]), shape[1], math.prod(shape[2:]))
    got = {name: np.empty(shape, np.int64 if name == "status" else float) for name in _COLUMNS}
    got["total_densities"] = np.empty((*shape, len(table.names)))
    if charge_states:
        got["state_densities"] = np.empty((*shape, table.rows))
    problem = pack_problem(request, spectra, numbers, math.prod(shape[1:]), ctypes.addressof(record))
    columns = pack_columns(tuple(got), list(map(HOST.address, got.values())))
    opened = context(request.backend, request.device, request.threads)
    check(library.fermisolve_solve_columns(opened, problem, columns, len(got), None))
    judge(request, got["status"], got["missed_gap"])

    filled, empty = (got[name][:, 0, 0, 0, 0] for name in ("vbm", "cbm"))
    _doubt_edges(filled * in_ev, empty * in_ev, None if top is None else top * in_ev)
    cell = cell.reshape(-1, 1, 1, 1, 1)
    found = {
        "fermi_level": got["fermi_level"] * in_ev,
        **({} if anneals is None else {"anneal_fermi_level": got["anneal_fermi_level"] * in_ev}),
        "conduction_edge": (empty - (filled if top is None else top)) * in_ev,
        "total_cm3": got["total_densities"],
        **({"state_cm3": got["state_densities"]} if charge_states else {}),
        "names": np.array(table.names, object),
        "state_names": np.array(table.state_names, object),
        "charges": table.charge,
        "energies": energies,
        "atoms": table.atoms,
    }
    results = {"mu": got["mu"], "status": got["status"], "n_cm3": got["n"] / cell, "p_cm3": got["p"] / cell}
    sweep |= {"potentials": points, "elements": np.array(table.elements, object)}
    return Report(results, sweep, {}, {}, {}, unit, defects=found)


def _doubt_edges(filled: Any, empty: Any, vbm: Any) -> None:
    if vbm is None and (empty - filled < 0.05).any():
        warn(
            "the host has no gap at its highest filled level, from which the formation energies count; "
            "for a broadened density of states, pass vbm"
        )
    if vbm is not None and ((vbm > empty + 0.05) | ((vbm < filled - 1) & (empty - filled > 0.5))).any():
        warn("vbm lies above the host's gap or over 1 eV below it; give it on the levels' own scale, or leave it out")
