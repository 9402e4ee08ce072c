"""The k-points of a tetrahedron method."""

import ctypes
import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import MeshRecord


def _indices(name: str, values: ArrayLike, rank: int) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.ndim != rank or (rank == 2 and array.shape[1] != 4) or not (array == np.round(array)).all():
        raise ValueError(f"{name} must be whole numbers of shape {'[tetrahedra, 4]' if rank == 2 else '[n1, n2, n3]'}")
    return np.ascontiguousarray(array, np.int64)


class _Held:
    """A fermisolve_mesh, and the arrays that it points to."""

    def __init__(self, record: MeshRecord, arrays: list[Any]) -> None:
        self.record, self.arrays, self.address = record, arrays, ctypes.addressof(record)


@dataclasses.dataclass(frozen=True)
class Mesh:
    """Either `reciprocal`, whose rows are the basis vectors, with each mesh point's k-point in `kmap[n1, n2, n3]`; or
    `tetrahedra[t, 4]` with their `multiplicity`. A system's axes are then [spin,] k, band. With `reciprocal` alone they
    are [spin,] n1, n2, n3, band. `degeneracy` is the electrons in a full band of one spin, by default 2 / spins.
    """

    reciprocal: ArrayLike | None = None
    kmap: ArrayLike | None = None
    tetrahedra: ArrayLike | None = None
    multiplicity: ArrayLike | None = None
    degeneracy: float | None = None

    def record(self, shape: tuple[int, ...], diagonal: int | str, share_within: float) -> _Held:
        """A fermisolve_mesh for systems of that shape."""
        k_axes = 3 if self.kmap is None and self.tetrahedra is None else 1
        if len(shape) - k_axes not in (1, 2):
            raise ValueError(
                f"with this mesh a system's axes must be [spin,] {'k' if k_axes == 1 else 'n1, n2, n3'}, band, "
                f"and are {shape}; pass system_axes=0 if the levels are one system"
            )
        if diagonal not in ("shortest", 0, 1, 2, 3) or (self.degeneracy is not None and not self.degeneracy > 0):
            raise ValueError("diagonal must be 'shortest' or from 0 to 3, and degeneracy positive")
        points, held = shape[-1 - k_axes : -1], list[Any]()
        record = MeshRecord(math.prod(shape[: -1 - k_axes]), math.prod(points), self.degeneracy or 0, share_within)
        record.diagonal = 0 if diagonal == "shortest" else int(diagonal) + 1
        if self.reciprocal is not None:
            record.reciprocal[:] = np.reshape(self.reciprocal, 9).tolist()
        if self.tetrahedra is not None:
            held.append(_indices("tetrahedra", self.tetrahedra, 2))
            held.append(
                np.ascontiguousarray(
                    np.broadcast_to(1 if self.multiplicity is None else self.multiplicity, len(held[0])), float
                )
            )
            record.tetrahedra, record.corners, record.multiplicity = (
                len(held[0]),
                held[0].ctypes.data,
                held[1].ctypes.data,
            )
            return _Held(record, held)
        if self.kmap is not None:
            held.append(_indices("kmap", self.kmap, 3))
            record.kmap, points = held[0].ctypes.data, held[0].shape
        record.divisions[:] = points
        return _Held(record, held)
