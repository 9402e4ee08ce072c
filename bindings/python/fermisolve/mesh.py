"""The k-points of a tetrahedron method."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._structures import MeshRecord


def _indices(name: str, values: ArrayLike, rank: int) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.ndim != rank or (rank == 2 and array.shape[1] != 4) or not (array == np.round(array)).all():
        raise ValueError(f"{name} must be whole numbers of shape {'[tetrahedra, 4]' if rank == 2 else '[n1, n2, n3]'}")
    return np.ascontiguousarray(array, np.int64)


class _Held(NamedTuple):
    """A fermisolve_mesh, and the arrays that it points to."""

    record: MeshRecord
    arrays: tuple[Any, ...]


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
        k_shape = shape[-1 - k_axes : -1]
        record = MeshRecord(
            spins=math.prod(shape[: -1 - k_axes]),
            kpoints=math.prod(k_shape),
            degeneracy=self.degeneracy or 0,
            share_within=share_within,
            diagonal=0 if diagonal == "shortest" else int(diagonal) + 1,
        )
        if self.reciprocal is not None:
            record.reciprocal[:] = np.reshape(self.reciprocal, 9).tolist()
        if self.tetrahedra is not None:
            corners = _indices("tetrahedra", self.tetrahedra, 2)
            given = 1 if self.multiplicity is None else self.multiplicity
            multiplicity = np.ascontiguousarray(np.broadcast_to(given, len(corners)), float)
            record.tetrahedra = len(corners)
            record.corners = corners.ctypes.data
            record.multiplicity = multiplicity.ctypes.data
            return _Held(record, (corners, multiplicity))
        if self.kmap is not None:
            kmap = _indices("kmap", self.kmap, 3)
            record.kmap = kmap.ctypes.data
            record.divisions[:] = kmap.shape
            return _Held(record, (kmap,))
        record.divisions[:] = k_shape
        return _Held(record, ())
