"""Band models from tight-binding and Wannier Hamiltonians."""

import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._io import OwnedModel
from ._library import check, library
from ._structures import BandsRecord
from .bands import BandModel


def hamiltonian(
    lattice: ArrayLike, vectors: ArrayLike, matrices: ArrayLike, *, spinors: int = 1, electrons: float | None = None
) -> BandModel:
    """The model whose levels are the eigenvalues of H(k) = sum over R of H(R) exp(2 pi i k . R).

    The lattice's rows are in angstroms, and `vectors` [R, 3] are whole numbers in that basis, each with its negative.
    `matrices` is H(R) in eV, as [R, bands, bands], or for two spins as [2, R, bands, bands]. A band holds two
    electrons, or one with two spins or with `spinors=2`.
    """
    cell = np.asarray(lattice, float)
    given = np.asarray(vectors)
    elements = np.array(matrices, complex, order="C", ndmin=4)
    if cell.shape != (3, 3) or not abs(np.linalg.det(cell)) > 0:
        raise ValueError("the lattice must be three independent vectors, as the rows of a 3 x 3 array")
    if given.ndim != 2 or given.shape[1] != 3 or (given.astype(np.int32) != given).any():
        raise ValueError(f"vectors must be whole numbers of shape [R, 3], and have shape {given.shape}")
    if elements.ndim != 4 or elements.shape[1:] != (len(given), elements.shape[3], elements.shape[3]):
        raise ValueError(f"matrices of shape {np.shape(matrices)} are not one square matrix for each of the vectors")
    if spinors not in (1, 2) or len(elements) * spinors > 2:
        raise ValueError("a model has two spins, or spinors=2, or neither")
    whole = np.array(given, np.int32, order="C")
    record = BandsRecord(
        spins=len(elements),
        bands=elements.shape[3],
        degeneracy=2 / (len(elements) * spinors),
        vector_count=len(whole),
        vectors=whole.ctypes.data,
        hamiltonian=elements.ctypes.data,
    )
    record.lattice[:] = cell.ravel().tolist()
    check(library.fermisolve_check_bands(ctypes.byref(record)))
    return BandModel(OwnedModel(ctypes.c_void_p(ctypes.addressof(record)), record, whole, elements), electrons)


def is_pythtb(source: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "pythtb" for kind in type(source).__mro__)


def _hoppings_of(model: Any) -> Iterator[tuple[Any, int, int, Any]]:
    """Each one's amplitude, its two orbitals and its vector. PythTB 1 has no public list of them."""
    if not hasattr(model, "hoppings"):
        yield from (tuple(hopping) for hopping in model._hoppings)
        return
    for own in model.hoppings:
        vector = own.get("lattice_vector", [0] * model.dim_r)
        yield own["amplitude"], own["from_orbital"], own["to_orbital"], vector


def from_pythtb(model: Any, spinors: int | None = None) -> BandModel:
    """Energies count as eV and lengths as angstroms. A direction that the model lacks is 1 angstrom long."""
    is_new = hasattr(model, "hoppings")
    own_lattice: NDArray[Any] = np.asarray(model.lat_vecs if is_new else model._lat)
    periodic = list(model.periodic_dirs if is_new else model._per)
    on_site: NDArray[Any] = np.asarray(model.onsite if is_new else model._site_energies)
    if not periodic or len(own_lattice) > 3:
        raise ValueError("a PythTB model needs from 1 to 3 periodic directions; solve a molecule's levels as an array")
    if is_new and model.parameters:
        raise ValueError("the PythTB model has free parameters; give them values with with_parameters")
    lattice = np.eye(3)
    lattice[: len(own_lattice), : len(own_lattice)] = own_lattice

    components = 2 if on_site.ndim == 3 else 1
    shape = len(on_site), components, len(on_site), components
    matrices: dict[tuple[int, ...], NDArray[Any]] = {(0, 0, 0): np.zeros(shape, complex)}
    for orbital, energy in enumerate(on_site):
        matrices[0, 0, 0][orbital, :, orbital, :] = energy
    for amplitude, start, end, given in _hoppings_of(model):
        vector = np.zeros(3, int)
        vector[periodic] = np.asarray(given)[periodic]
        block = np.reshape(amplitude, (components, components))
        matrices.setdefault(tuple(vector), np.zeros(shape, complex))[start, :, end, :] += block
        matrices.setdefault(tuple(-vector), np.zeros(shape, complex))[end, :, start, :] += block.conj().T
    size = len(on_site) * components
    square = [matrix.reshape(size, size) for matrix in matrices.values()]
    return hamiltonian(lattice, list(matrices), square, spinors=spinors or components)
