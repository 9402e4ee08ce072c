"""What `solve` and `evaluate` return."""

import dataclasses
from typing import Generic, TypeVar

Array = TypeVar("Array")

BASIC = ("mu", "energy", "entropy", "free_energy", "residual")
PROPERTIES = ("dn_dmu", "heat_capacity", "vbm", "cbm", "n", "p", "gap")
AT_MU = ("electrons", "excess", "grand_potential")

# The library's columns of densities, with their names here and in a report.
DENSITIES = {"n_per_volume": "n_cm3", "p_per_volume": "p_cm3", "n_per_area": "n_cm2", "p_per_area": "p_cm2"}
OPTIONAL = (*PROPERTIES, *DENSITIES.values(), "occupations")


@dataclasses.dataclass(frozen=True)
class Result(Generic[Array]):
    """One value for each system and sweep point, in arrays of the levels' kind. Energies are in the levels' unit.

    Attributes:
        mu: The Fermi level.
        energy: The band energy, sum(w f e).
        entropy: In units of Boltzmann's constant.
        free_energy: energy - kT * entropy.
        residual: The count at mu, less the count asked for.
        status: A `Status`, as an integer.
        dn_dmu: The slope of the count. From here to `p`, None without `properties`.
        heat_capacity: d energy / d kT at a fixed count.
        vbm: The highest filled level at kT = 0 and without excess.
        cbm: The lowest empty one.
        n: The electrons above that filling, per cell.
        p: The holes below it.
        occupations: f of each level, from 0 to 1, or None without `occupations`. A list, for a ragged list of levels.
        gap: cbm - vbm, or 0 for a metal; None without `properties`.
        n_cm3, p_cm3, n_cm2, p_cm2: n and p as densities; None without `properties` and the volume or the area.
    """

    mu: Array
    energy: Array
    entropy: Array
    free_energy: Array
    residual: Array
    status: Array
    dn_dmu: Array | None = None
    heat_capacity: Array | None = None
    vbm: Array | None = None
    cbm: Array | None = None
    n: Array | None = None
    p: Array | None = None
    occupations: Array | None = None
    gap: Array | None = None
    n_cm3: Array | None = None
    p_cm3: Array | None = None
    n_cm2: Array | None = None
    p_cm2: Array | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Evaluation(Result[Array]):
    """A `Result` at a given mu.

    Attributes:
        electrons: The count, sum(w f).
        excess: That less the `electrons` that were given, with no cancellation; NaN if none were.
        grand_potential: free_energy - mu * electrons.
    """

    electrons: Array
    excess: Array
    grand_potential: Array


@dataclasses.dataclass(frozen=True, kw_only=True)
class Interpolated(Result[Array]):
    """A `Result` of a band model on a dense mesh.

    Attributes:
        mesh_error: An estimate of how far mu is from that of an infinitely dense run.
        mesh: The divisions of the mesh.
    """

    mesh_error: Array
    mesh: tuple[int, ...]


@dataclasses.dataclass(frozen=True, kw_only=True)
class InterpolatedEvaluation(Interpolated[Array], Evaluation[Array]):
    """The same at a given mu. `mesh_error` is then that of the mu which has these electrons."""
