"""Making band models, from files and from arrays, and choosing the k-points that would improve one."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._io import WIDTH_MAY_LACK, Input, fit_run, import_file
from ._library import warn
from ._structures import DftRun
from .bands import BandModel, divisions_of, model_of
from .loading import is_input

_Path = str | os.PathLike[str]


def _fit_input(path: Path, system: int | None, multiplier: float | None) -> BandModel:
    settings: dict[str, Any] = {"input.file": path.absolute(), "interpolate.mesh": "auto"}
    if multiplier is not None:
        settings["interpolate.multiplier"] = multiplier
    with Input(settings, WIDTH_MAY_LACK) as opened:
        for line in opened.warnings():
            warn(line)
        return model_of(opened, system)


def fit(
    source: _Path, *, extra_runs: Sequence[_Path] = (), system: int | None = None, multiplier: float | None = None
) -> BandModel:
    """The model of a DFT program's file, or of an imported one. `extra_runs` are those of `import --with`.

    A run with a fixed moment is two systems, as in `load`. The multiplier is 5 unless you give one.
    """
    path = Path(source)
    path.stat()
    if is_input(path):
        if extra_runs:
            raise ValueError("extra_runs add to a DFT program's file, and this one is imported already")
        return _fit_input(path, system, multiplier)
    if isinstance(extra_runs, str | os.PathLike):
        extra_runs = [extra_runs]
    with tempfile.TemporaryDirectory() as folder:
        imported = Path(folder, "input.h5")
        options = ["smearing=fermi-dirac", "kT=0", *(f"with={os.fspath(extra)}" for extra in extra_runs)]
        import_file(imported, path.absolute(), options)
        return _fit_input(imported, system, multiplier)


def _shaped(name: str, values: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    array = np.ascontiguousarray(values, float)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, and has {array.shape}")
    return array


def fit_levels(
    lattice: ArrayLike,
    positions: ArrayLike,
    kinds: Sequence[Any],
    kpoints: ArrayLike,
    levels: ArrayLike,
    *,
    moments: ArrayLike | None = None,
    spinors: int = 1,
    multiplier: float | None = None,
) -> BandModel:
    """The model of levels [spins, k-points, bands], or [k-points, bands], on a mesh or its irreducible points.

    The lattice's rows are in angstroms, and positions are in that basis. `kinds` names each atom's element, and
    `moments` has a number or a Cartesian vector for each.
    """
    energies = np.ascontiguousarray(np.array(levels, float, ndmin=3))
    if energies.ndim != 3:
        raise ValueError(f"levels must be [spins, k-points, bands], and have shape {energies.shape}")
    spins, count, bands = energies.shape
    arrays = {
        "positions": _shaped("positions", positions, (len(kinds), 3)),
        "kinds": np.unique(kinds, return_inverse=True)[1].astype(float),
        "kpoints": _shaped("kpoints", kpoints, (count, 3)),
        "levels": energies,
    }
    if moments is not None:
        vectors = np.outer(np.asarray(moments, float), [0, 0, 1]) if np.ndim(moments) == 1 else moments
        arrays["moments"] = _shaped("moments", vectors, (len(kinds), 3))
    addresses = {name: array.ctypes.data for name, array in arrays.items()}
    run = DftRun(atoms=len(kinds), spins=spins, spinors=spinors, kpoint_count=count, bands=bands, **addresses)
    run.lattice[:] = _shaped("lattice", lattice, (3, 3)).ravel().tolist()
    return BandModel(fit_run(run, multiplier or 0))


def refine(
    config: _Path | None, mesh: Sequence[int], *, share: float = 0.999, settings: Mapping[str, Any] | None = None
) -> NDArray[Any]:
    """The k-points that `fermisolve refine` lists. `settings` maps keys such as "input.file" to their values."""
    with Input({**(settings or {}), "interpolate.mesh": "2,2,2"}, config=config) as opened:
        return opened.refine(divisions_of(mesh), share)
