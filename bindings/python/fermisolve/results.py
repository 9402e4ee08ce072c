"""What `solve` and `evaluate` return."""

import dataclasses
from typing import Generic, TypeVar

Array = TypeVar("Array")

BASIC = ("mu", "energy", "entropy", "free_energy", "residual")
PROPERTIES = ("dn_dmu", "heat_capacity", "vbm", "cbm", "n", "p")
AT_MU = ("electrons", "excess", "grand_potential")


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
