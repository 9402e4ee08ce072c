"""Band models: the levels of a DFT run or a Hamiltonian at any k-point, and their Fermi level on a dense mesh."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import Prepared, prepare
from ._arrays import HOST, HostArrays
from ._call import Launch, Request, make_columns, make_problem, solve_on_host
from ._io import Input, OwnedModel, copy_of
from ._library import check, library
from ._structures import BandsRecord, Interpolation, Problem, SampledBands
from .results import DENSITIES, Interpolated, InterpolatedEvaluation

_OF_LEVELS = ("weights", "offsets", "system_axes", "guess", "origin", "occupations", "diagonal", "share_within", "unit")


def divisions_of(mesh: Any) -> Any:
    """Three whole numbers, as the library takes them."""
    numbers = np.asarray(mesh)
    if numbers.shape != (3,) or numbers.dtype.kind not in "iu" or (numbers < 1).any():
        raise ValueError(f"a mesh is three positive whole numbers, and this is {mesh!r}")
    return (ctypes.c_int64 * 3)(*numbers.tolist())


class OnMesh(NamedTuple):
    """A model on the irreducible points of a mesh. All but `kpoints` are [spins, points, bands]."""

    kpoints: NDArray[Any]
    levels: NDArray[Any]
    weights: NDArray[Any]
    doubts: NDArray[Any]


class DenseMesh:
    """A fermisolve_interpolation with one model in place of every system's levels."""

    def __init__(self, model: ctypes.c_void_p, mesh: Any, tolerance: float) -> None:
        self.model = model
        self.record = Interpolation(tolerance=tolerance)
        if mesh is not None and not (isinstance(mesh, str) and mesh == "auto"):
            self.record.mesh = divisions_of(mesh)

    def add_to(self, problem: Problem) -> None:
        self.models = np.full(problem.systems, self.model.value, np.uintp)
        self.record.models = self.models.ctypes.data
        problem.interpolation = ctypes.addressof(self.record)


class _ModelArrays(HostArrays):
    """Solves on a dense mesh, and notes the finest mesh."""

    def __init__(self, dense: "DenseMesh") -> None:
        self.dense = dense
        self.mesh = (0, 0, 0)

    def call(self, request: Request, launch: Launch) -> None:
        meshes = np.zeros((launch.spectra.systems * launch.points, 3))
        problem = make_problem(request, launch.spectra, launch.numbers, launch.points)
        self.dense.add_to(problem)
        columns = [(column.name.decode(), column.data) for column in launch.columns(request)]
        solve_on_host(request, problem, make_columns([*columns, ("mesh", meshes.ctypes.data)]))
        self.mesh = tuple(meshes.max(0, initial=0).astype(int).tolist())


class BandModel:
    """A fit to a run's levels, from `fit` or `fit_levels`, or a Hamiltonian, from `hamiltonian` or `load`.

    Energies are in eV, and k-points are in the reciprocal basis.
    `electrons`, `excess` and `volume` are those of the run's file, if any.
    """

    def __init__(
        self, owned: OwnedModel, electrons: float | None = None, excess: float = 0.0, volume: float | None = None
    ) -> None:
        self._owned = owned
        self._handle = owned.handle
        record = ctypes.cast(self._handle, ctypes.POINTER(BandsRecord)).contents
        self.lattice = np.array(record.lattice).reshape(3, 3)
        self.spins: int = record.spins
        self.bands: int = record.bands
        self.rotations = copy_of(record.rotations, np.int32, [record.rotation_count, 3, 3])
        self.run_mesh = tuple(record.run_mesh)
        self.is_hamiltonian = bool(record.hamiltonian)
        if self.is_hamiltonian:
            vectors = copy_of(record.vectors, np.int32, [record.vector_count, 3])
            self.run_mesh = tuple((2 * np.abs(vectors).max(0) + 1).tolist())
        if not record.rotation_count:
            self.rotations = np.eye(3, dtype=np.int32)[None]
        self.vector_count: int = record.vector_count
        self.electrons = electrons
        self.excess = excess
        self.area = math.hypot(*np.cross(*self.lattice[:2]))
        self.volume = abs(float(np.linalg.det(self.lattice))) if volume is None else volume

    def _evaluate(self, kpoints: ArrayLike, with_slopes: bool) -> NDArray[Any]:
        points = np.ascontiguousarray(kpoints, float)
        if points.shape[-1:] != (3,):
            raise ValueError(f"k-points have three coordinates each, and their shape is {points.shape}")
        levels = np.empty((*points.shape[:-1], self.spins, self.bands))
        slopes = np.empty((*levels.shape, 3)) if with_slopes else None
        places = [None if array is None else ctypes.c_void_p(array.ctypes.data) for array in (points, levels, slopes)]
        check(library.fermisolve_bands_at(self._handle, ctypes.c_int64(points.size // 3), *places))
        return levels if slopes is None else slopes

    def levels(self, kpoints: ArrayLike) -> NDArray[Any]:
        """[..., spins, bands] for k-points [..., 3]."""
        return self._evaluate(kpoints, with_slopes=False)

    def slopes(self, kpoints: ArrayLike) -> NDArray[Any]:
        """de/dk in eV angstrom and in Cartesian axes, [..., spins, bands, 3]."""
        return self._evaluate(kpoints, with_slopes=True)

    def on_mesh(self, mesh: Sequence[int]) -> OnMesh:
        """The levels that `solve` would make on that mesh, and how far each may be off."""
        sampled = SampledBands()
        try:
            check(library.fermisolve_bands_on_mesh(self._handle, divisions_of(mesh), ctypes.byref(sampled)))
            shape = self.spins, sampled.count, self.bands
            arrays = (copy_of(address, float, shape) for address in (sampled.levels, sampled.weights, sampled.doubts))
            return OnMesh(copy_of(sampled.kpoints, float, [sampled.count, 3]), *arrays)
        finally:
            library.fermisolve_sampled_bands_free(ctypes.byref(sampled))

    def prepare(self, electrons: Any, mu: Any, options: dict[str, Any]) -> tuple[Prepared, DenseMesh]:
        """For this package's solvers: the keywords of `solve`, with `mesh` and `tolerance`, as a call."""
        dense = DenseMesh(self._handle, options.pop("mesh", None), options.pop("tolerance", 1e-3))
        if given := options.keys() & set(_OF_LEVELS):
            raise ValueError(f"a band model takes no {', '.join(sorted(given))}")
        if electrons is None and mu is None and self.electrons is None:
            raise ValueError("give electrons")
        if electrons is None and mu is None and not options.keys() & {"excess", "excess_cm3", "excess_cm2"}:
            options["excess"] = self.excess
        options.setdefault("volume", self.volume)
        if "excess_cm2" in options:
            options.setdefault("area", self.area)
        prepared = prepare(np.zeros(1), self.electrons if electrons is None else electrons, mu, **options)
        if prepared.arrays is not HOST:
            raise ValueError("a band model takes NumPy arrays; backend='gpu' solves it on a GPU")
        return prepared, dense

    def _solve(self, electrons: Any, mu: Any, mesh: Any, tolerance: float, options: dict[str, Any]) -> dict[str, Any]:
        (_, request, batch, _), dense = self.prepare(electrons, mu, options | {"mesh": mesh, "tolerance": tolerance})
        solver = _ModelArrays(dense)
        columns = solver.solve(request._replace(columns=(*request.columns, "mesh_error")), batch)
        del columns["warnings"]
        return {DENSITIES.get(name, name): values for name, values in columns.items()} | {"mesh": solver.mesh}

    def solve(
        self, electrons: Any = None, *, mesh: Any = "auto", tolerance: float = 1e-3, **options: Any
    ) -> Interpolated[NDArray[Any]]:
        """`fermisolve.solve` on a dense mesh. An automatic one grows until mu moves by under the tolerance."""
        return Interpolated(**self._solve(electrons, None, mesh, tolerance, options))

    def evaluate(
        self, mu: Any, *, mesh: Any = "auto", tolerance: float = 1e-3, **options: Any
    ) -> InterpolatedEvaluation[NDArray[Any]]:
        """`fermisolve.evaluate` on a dense mesh."""
        if mu is None:
            raise ValueError("give mu")
        return InterpolatedEvaluation(**self._solve(options.pop("electrons", None), mu, mesh, tolerance, options))


def model_of(opened: Input, system: int | None) -> BandModel:
    """One system of an input that interpolates. None stands for its only one."""
    if system is None and opened.problem.systems > 1:
        raise ValueError(f"it holds {opened.problem.systems} systems; choose one with fit(..., system=)")
    owned = opened.fit(system or 0)
    electrons, excess, volume = (
        0.0 if values is None else float(values.flat[(system or 0) % values.size])
        for values in map(opened.array, ("electrons", "excess", "volume"))
    )
    return BandModel(owned, electrons, excess, volume or None)
