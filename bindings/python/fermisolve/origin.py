"""What is known of where levels come from."""

from typing import Any, NamedTuple


class Origin(NamedTuple):
    """What `load` knows of a DFT run or a DOS. It gives some warnings, and changes no result but `gap`.

    The first four are each a number, or one for each system.

    Attributes:
        kpoint_weight: The weight of a level at one k-point of the whole mesh, or 0 if that is not known.
        excess: The run's own.
        edge_tail: How far a broadening's tails reach into the gap.
        metal: Nonzero if a band crosses the Fermi level between k-points.
        kT_is_temperature: Whether `kT` is a physical temperature, and no mere width.
    """

    kpoint_weight: Any = 0.0
    excess: Any = 0.0
    edge_tail: Any = 0.0
    metal: Any = 0.0
    kT_is_temperature: bool = False
