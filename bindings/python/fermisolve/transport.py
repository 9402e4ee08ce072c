"""The Seebeck coefficient and the conductivities at the Fermi level. docs/transport.md defines every name."""

from typing import Any

from numpy.typing import ArrayLike

from ._library import UNITS
from ._maps import Map, take_groups
from .bands import BandModel
from .reports import Report
from .results import AT_MU, DENSITIES, PROPERTIES


def solve_transport(
    levels: Any,
    electrons: ArrayLike | None = None,
    *,
    temperature: ArrayLike,
    velocities: Any = None,
    relaxation_time: float | None = None,
    lattice_conductivity: float | None = None,
    **options: Any,
) -> Report:
    """Solves a `BandModel`, or levels with their `velocities` and `volume`, and returns what the program would report.

    A velocity is the slope de/dk, in the levels' unit times an angstrom, on a last axis of 3. The temperature and one
    of `excess`, `excess_cm3`, `excess_cm2` and `mu` are numbers or lists, which make the axes of the results. The
    relaxation time is in seconds, and the lattice's thermal conductivity in W/(m K). The other keywords are those of
    `solve`.
    """
    if isinstance(levels, BandModel) and levels.run_mesh[2] == 1:
        options.setdefault("area", levels.area)
    asked = Map(levels, electrons, temperature, options)
    asked.add_transport(velocities, relaxation_time, lattice_conductivity)
    if options.get("properties"):
        asked.columns |= dict.fromkeys((*PROPERTIES, "n_per_volume", "p_per_volume"), ())
    if asked.filling == "mu":
        asked.columns |= dict.fromkeys(AT_MU, ())
    results = {DENSITIES.get(name, name): values for name, values in asked.solve().items()}
    groups = take_groups(results)
    return Report(results, asked.sweep, timing={}, validation={}, attributes={}, unit=UNITS[asked.unit], **groups)
