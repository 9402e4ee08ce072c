"""Problems whose results come as a report's do, on the axes system, temperature and doping."""

import ctypes
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import prepare
from ._arrays import HOST
from ._batches import HostProblem, is_list_of_systems, is_ragged
from ._library import BOLTZMANN, UNITS, number_of
from ._structures import Axis, Channel, TransportRecord
from .bands import BandModel

_FILLINGS = ("excess", "excess_cm3", "excess_cm2", "mu")
_ANGSTROMS_PER_CM = 1e8
_TENSOR = (3, 3)
_ABOUT_TRANSPORT = ("directions", "temperature", "net_electrons")


def listed(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.array(values, float, ndmin=1)
    if array.ndim > 1 or not array.size:
        raise ValueError(f"{name} must be a number or a list of numbers, and has shape {array.shape}")
    return array


class Map:
    """Takes the keywords of `solve`, in which the temperature and the doping or mu are numbers or lists.

    `sweep` has those axes, and `columns` the shape of each result that is asked for besides the status.
    """

    def __init__(self, levels: Any, electrons: Any, temperature: ArrayLike, options: dict[str, Any]) -> None:
        fillings = {name: values for name in _FILLINGS if (values := options.pop(name, None)) is not None}
        if len(fillings) > 1:
            raise ValueError(f"give only one of {' and '.join(fillings)}")
        if getattr(levels, "requires_grad", False):
            raise NotImplementedError("defects and transport have no derivatives; detach the levels")
        self.levels = levels
        self.unit = number_of("unit", options.get("unit", "eV"), UNITS)
        self.sweep = {name: listed(name, values) for name, values in {"temperature": temperature, **fillings}.items()}
        self.sweep["kT"] = self.sweep["temperature"] * BOLTZMANN[self.unit]
        self.filling = next(iter(fillings), None)
        self.columns: dict[str, tuple[int, ...]] = {"mu": ()}

        options |= {"temperature": 1.0} | dict.fromkeys(fillings, 0.0)  # the axes replace these
        mu = options.pop("mu", None)
        self.dense = None
        if isinstance(levels, BandModel):
            prepared, self.dense = levels.prepare(electrons, mu, options)
            self.columns |= {"mesh_error": (), "mesh": (3,)}
        else:
            prepared = prepare(levels, electrons, mu, **options)
        if prepared.arrays is not HOST:
            raise ValueError(
                "defects and transport take NumPy arrays, and have no derivatives; backend='gpu' solves those on a GPU"
            )
        self.systems = prepared.batch.systems()
        self.held = HostProblem(prepared.request, prepared.batch)
        self.problem = self.held.problem
        if self.dense:
            self.dense.add_to(self.problem)

    def _add_velocities(self, velocities: Any) -> None:
        if is_list_of_systems(self.levels) and is_ragged(self.levels):
            pairs = list(zip(self.levels, velocities, strict=True))
        else:
            pairs = [(self.levels, velocities)]
        for levels, own in pairs:
            if np.shape(own) != (*np.shape(levels), 3):
                raise ValueError(f"velocities of shape {np.shape(own)} need the levels' {np.shape(levels)} and 3")
        self.velocities = np.concatenate([np.ravel(own) for _, own in pairs], dtype=float)
        self.channel = Channel(name=b"velocities", values=HOST.address(self.velocities))
        self.channel.shape.rank = 1
        self.channel.shape.lengths[0] = 3
        self.problem.channels = ctypes.addressof(self.channel)
        self.problem.channel_count = 1
        self.transport.velocities = self.channel.name

    def add_transport(self, velocities: Any, relaxation_time: float | None, lattice_conductivity: float | None) -> None:
        if (velocities is None) != isinstance(self.levels, BandModel):
            raise ValueError("transport needs levels with their velocities, or a band model without")
        self.transport = TransportRecord(
            length_in_angstroms=_ANGSTROMS_PER_CM,
            relaxation_time=relaxation_time or 0,
            lattice_conductivity=lattice_conductivity or 0,
        )
        self.problem.transport = ctypes.addressof(self.transport)
        if velocities is not None:
            self._add_velocities(velocities)
        self.columns |= dict.fromkeys(("sigma_tau", "seebeck", "kappa_tau", "power_factor_tau"), _TENSOR)
        self.columns |= dict.fromkeys(("lorenz", "conductivity_mass", *_ABOUT_TRANSPORT), ())
        if relaxation_time:
            self.columns["sigma"] = _TENSOR
        if relaxation_time and lattice_conductivity:
            self.columns["zT"] = ()
        if "area" in self.held.held.names:
            self.columns |= dict.fromkeys(("sheet_sigma_tau", "sheet_kappa_tau"), _TENSOR)
        if self.dense:
            self.columns |= dict.fromkeys(("seebeck_error", "sigma_error"), ())

    def solve(self, further_axes: tuple[int, ...] = ()) -> dict[str, NDArray[Any]]:
        problem = self.problem
        filling = self.sweep[self.filling] if self.filling else np.zeros(1)
        shape = problem.systems, len(self.sweep["kT"]), len(filling), *further_axes
        problem.points = math.prod(shape[1:])
        problem.kT_axis = Axis(values=HOST.address(self.sweep["kT"]), count=shape[1], repeat=math.prod(shape[2:]))
        axis = Axis(values=HOST.address(filling), count=shape[2], repeat=math.prod(shape[3:]))
        if self.filling:
            setattr(problem, "mu_axis" if self.filling == "mu" else "excess_axis", axis)
        results = self.held.solve(shape, self.columns)
        del results["warnings"]
        return results


def take_groups(results: dict[str, NDArray[Any]]) -> Mapping[str, Any]:
    """Takes out of the results what a report keeps in its groups `interpolation` and `transport`."""
    groups: dict[str, Any] = {"transport": {name: results.pop(name) for name in _ABOUT_TRANSPORT if name in results}}
    if "mesh" in results:
        meshes = results.pop("mesh")
        groups["interpolation"] = {"mesh": meshes.reshape(len(meshes), -1, 3)[:, 0].astype(np.int64)}
    return groups
