"""The arguments of `solve` and its relatives, checked and turned into a request and a batch."""

import math
from typing import Any, NamedTuple

import numpy as np

from ._arrays import HOST, HostArrays, arrays_for
from ._batches import as_number, is_list_of_systems, make_batch
from ._call import DIAGNOSES, NUMBERS, Request
from ._library import BACKENDS, BOLTZMANN, IN_EV, UNITS, number_of
from ._methods import Choice, Methods
from ._sweeps import Batch
from .origin import Origin
from .results import AT_MU, BASIC, DENSITIES, PROPERTIES

CM3_PER_CUBIC_ANGSTROM = 1e-24
CM2_PER_SQUARE_ANGSTROM = 1e-16


class Prepared(NamedTuple):
    arrays: HostArrays
    request: Request
    batch: Batch
    system_shape: tuple[int, ...]


class _Extras:
    """The numbers, fields and columns of the library's problem that only some calls have."""

    def __init__(self, arrays: HostArrays) -> None:
        self.arrays = arrays
        self.numbers: dict[str, Any] = {}
        self.fields: dict[str, int] = {}
        self.columns: tuple[str, ...] = ()

    def add_number(self, name: str, value: Any, scale: float = 1.0) -> None:
        if self.arrays.traces:
            raise ValueError("a corrected gap, a volume and an area take NumPy or CuPy arrays, and have no derivatives")
        self.numbers[name] = as_number(self.arrays, value, scale)

    def add_correction(self, gap: Any, scissor: Any) -> None:
        if gap is not None and scissor is not None:
            raise ValueError("give only one of gap and scissor")
        if gap is not None or scissor is not None:
            self.add_number("correction", scissor if gap is None else gap)
            self.fields["corrected"] = 2 if gap is None else 1  # fermisolve_correction

    def add_cell(self, name: str, size: Any, scale: float) -> None:
        if size is not None:
            self.add_number(name, size, scale)
            self.columns += tuple(column for column in DENSITIES if column.endswith(name))

    def choose_excess(self, per_cell: Any, per_volume: Any, per_area: Any) -> Any:
        if per_volume is None and per_area is None:
            return 0.0 if per_cell is None else per_cell
        if (per_volume is not None and per_area is not None) or (per_cell is not None and np.any(per_cell)):
            raise ValueError("give only one of excess, excess_cm3 and excess_cm2")
        if ("area" if per_volume is None else "volume") not in self.numbers:
            raise ValueError("excess_cm3 needs the volume, and excess_cm2 the area")
        self.fields["excess_per"] = 2 if per_volume is None else 1  # fermisolve_measure
        return per_area if per_volume is None else per_volume

    def add_origin(self, origin: Origin | None, in_kelvin: bool) -> None:
        if origin is None or self.arrays.traces:
            return
        for name in "kpoint_weight", "excess", "edge_tail", "metal":
            self.add_number(f"origin.{name}", getattr(origin, name))
        self.fields["kT_is_temperature"] = in_kelvin or origin.kT_is_temperature


def _with_methods(choice: Choice, levels: Any, batch: Batch, system_shape: tuple[int, ...]) -> tuple[Methods, Batch]:
    """For systems with their own smearings, the batch gets each one's place among the methods."""
    systems = math.prod(batch.systems())
    if batch.offsets is not None and is_list_of_systems(levels):
        shapes = [np.shape(system) for system in levels]
    else:
        shapes = [system_shape] * systems
    methods = Methods(choice.of_each(systems), shapes)
    places = np.array(methods.places, np.int32).reshape(batch.systems())
    return methods, batch._replace(numbers=(*batch.numbers, places), names=(*batch.names, "method_of"))


def require_one_width(kT: Any, temperature: Any) -> None:
    if (kT is None) == (temperature is None):
        raise ValueError("give one of kT and temperature")


def kT_of(arrays: HostArrays, kT: Any, temperature: Any, unit: str) -> Any:
    """From whichever of the two is given."""
    if kT is not None:
        return as_number(arrays, kT)
    return as_number(arrays, temperature, BOLTZMANN[number_of("unit", unit, UNITS)])


def default_tolerance(has_single_weights: bool) -> float:
    """Of a closed shell. Weights that were rounded to float32 add up less exactly."""
    return 1e-6 if has_single_weights else 1e-12


def prepare(
    levels: Any,
    electrons: Any,
    mu: Any = None,
    *,
    kT: Any = None,
    temperature: Any = None,
    weights: Any = 1.0,
    excess: Any = 0.0,
    excess_cm3: Any = None,
    excess_cm2: Any = None,
    volume: Any = None,
    area: Any = None,
    gap: Any = None,
    scissor: Any = None,
    guess: Any = None,
    offsets: Any = None,
    system_axes: int = 1,
    smearing: Any = "fermi-dirac",
    order: Any = 1,
    mesh: Any = None,
    diagonal: Any = "shortest",
    share_within: Any = 0,
    closed_shell_tolerance: float | None = None,
    unit: str = "eV",
    origin: Origin | None = None,
    occupations: bool = False,
    properties: bool = False,
    backend: str = "auto",
    device: int = 0,
    threads: int = 0,
    check: bool = False,
) -> Prepared:
    """Takes the keywords of `solve`, and for `evaluate` a mu."""
    if mesh is not None and kT is None and temperature is None:
        kT = 0.0
    require_one_width(kT, temperature)
    arrays = arrays_for(levels, weights, electrons, excess, kT, temperature, mu)
    unit_number = number_of("unit", unit, UNITS)

    extras = _Extras(arrays)
    extras.add_correction(gap, scissor)
    extras.add_cell("volume", volume, CM3_PER_CUBIC_ANGSTROM)
    extras.add_cell("area", area, CM2_PER_SQUARE_ANGSTROM)
    extras.add_origin(origin, in_kelvin=temperature is not None)
    numbers = (
        math.nan if electrons is None and mu is not None else as_number(arrays, electrons),
        as_number(arrays, extras.choose_excess(excess, excess_cm3, excess_cm2)),
        kT_of(arrays, kT, temperature, unit),
        math.nan if guess is None else as_number(arrays, guess),
        math.nan if mu is None else as_number(arrays, mu),
        *extras.numbers.values(),
    )
    names = NUMBERS + tuple(extras.numbers)
    batch, system_shape, rounded = make_batch(arrays, levels, weights, numbers, names, offsets, system_axes)

    choice = Choice(smearing, order, mesh, diagonal, share_within)
    methods = None
    if choice.is_per_system():
        if arrays is not HOST:
            raise ValueError("systems with their own smearings take NumPy arrays; backend='gpu' solves those on a GPU")
        methods, batch = _with_methods(choice, levels, batch, system_shape)
        choice = Choice("fermi-dirac", 1, None, None, None)  # which the methods replace
    elif mesh is not None:
        methods = Methods([choice], [system_shape])

    if closed_shell_tolerance is None:
        closed_shell_tolerance = default_tolerance(rounded)
    request = Request(
        columns=DIAGNOSES + BASIC + (PROPERTIES + extras.columns if properties else ()) + (() if mu is None else AT_MU),
        occupations=bool(occupations),
        smearing=choice.smearing_number(),
        order=choice.order,
        tolerance=float(closed_shell_tolerance),
        mu_given=mu is not None,
        backend=number_of("backend", backend, BACKENDS),
        device=device,
        threads=threads,
        check=bool(check),
        unit_in_ev=IN_EV[unit_number],
        fields=tuple(extras.fields.items()),
        methods=methods,
    )
    return Prepared(arrays, request, batch, system_shape)
