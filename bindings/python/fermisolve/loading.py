"""Files and other packages' objects as the arguments of `solve`."""

import importlib.metadata
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ._call import warn
from ._inputs import read_input
from ._library import LIBRARY_PATH, FermisolveError
from .solver import evaluate

_IMPORT_OPTIONS = ("steps", "any_kpoints", "skip_bad", "spinors", "fermi", "electrons", "volume", "area")


class Loaded(dict[str, Any]):
    """Keywords for `solve`. `about` has what else is known, such as `volume`, `formula` and `native_mu`."""

    about: dict[str, Any]


def _program() -> Path:
    """That of the build or the installation which the library comes from."""
    places = [LIBRARY_PATH.with_name("fermisolve"), LIBRARY_PATH.parent.parent / "bin" / "fermisolve"]
    for installed in importlib.metadata.distributions(name="fermisolve"):
        places += [Path(file.locate()) for file in installed.files or () if file.name == "fermisolve"]
    for place in places:
        if place.is_file():
            return place
    raise FermisolveError(f"reading DFT files needs the fermisolve program, and there is none beside {LIBRARY_PATH}")


def _import(path: Path, folder: str, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    output, words = Path(folder, "input.h5"), list[str]()
    passed = {name: options.pop(name) for name in _IMPORT_OPTIONS if name in options}
    passed |= {name: options[name] for name in ("smearing", "order") if name in options}
    if "kT" in options or "temperature" in options:
        passed["kT"] = 0  # so that a file which states no width is taken
    for name, value in passed.items():
        flag = "--" + name.replace("_", "-")
        words += [flag] * bool(value) if isinstance(value, bool | np.bool_) else [flag, str(value)]
    done = subprocess.run(
        [_program(), "import", "-o", output, *words, path.absolute()], capture_output=True, text=True, errors="replace"
    )
    if done.returncode not in (0, 3):
        raise (ValueError if done.returncode == 2 else FermisolveError)(
            done.stderr.strip().removeprefix("fermisolve: ")
        )
    if done.returncode:
        warn(done.stderr.strip())
    return read_input(output, options)


def _is_input(path: Path) -> bool:
    if not path.is_file() or not h5py.is_hdf5(path):
        return False
    with h5py.File(path, "r", locking=False) as file:
        return "levels" in file


def _from_dos(dos: Any, folder: str, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    table, structure = Path(folder, "dos.txt"), getattr(dos, "structure", None)
    np.savetxt(table, np.column_stack([dos.energies, sum(dos.densities.values())]), "%.17g")
    volume = 1.0 if getattr(dos, "norm_vol", None) else None if structure is None else structure.volume
    return _import(table, folder, {"fermi": float(dos.efermi), **({"volume": volume} if volume else {}), **options})


def _stated_smearing(parameters: Any) -> dict[str, Any]:
    """From the parameters of ASE's calculators for GPAW and VASP."""
    chosen = parameters.get("occupations")
    if isinstance(chosen, dict) and "width" in chosen:
        name = {"marzari-vanderbilt": "cold"}.get(chosen.get("name", ""), chosen.get("name", "fermi-dirac"))
        order = chosen.get("order", 0) if name == "methfessel-paxton" else 1
        return {"smearing": name if order else "gaussian", "order": order or 1, "kT": chosen["width"]}
    ismear = parameters.get("ismear", 1)
    if "sigma" in parameters and ismear >= -1:
        name = {-1: "fermi-dirac", 0: "gaussian"}.get(ismear, "methfessel-paxton")
        return {"smearing": name, "order": max(1, ismear), "kT": parameters["sigma"]}
    return {}


def _count(calculator: Any, levels: Any, spectrum: dict[str, Any]) -> float:
    """Its own count, or else the nearest whole one. Either is held against its Fermi level."""
    below = float(np.mean(evaluate(levels, calculator.get_fermi_level(), kT=0.0, **spectrum).electrons))
    known = hasattr(calculator, "get_number_of_electrons")
    count = float(calculator.get_number_of_electrons() if known else np.round(below))
    if abs(below - count) > (0.25 * count if known else 1e-6):
        warn(
            f"taking {count:g} electrons, and {below:.3f} lie below the calculator's Fermi level; if that is wrong, "
            "pass electrons to load, or for spinors halve the weights"
        )
    return count


def _from_calculator(calculator: Any, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    spins, shares = calculator.get_number_of_spins(), np.asarray(calculator.get_k_point_weights(), float)
    levels = np.array([[calculator.get_eigenvalues(kpt=k, spin=s) for k in range(len(shares))] for s in range(spins)])
    spectrum = {"weights": (shares / shares.sum() * 2 / spins)[:, None], "system_axes": 0}
    method = _stated_smearing(stated) if isinstance(stated := getattr(calculator, "parameters", None), dict) else {}
    if "kT" in options or "temperature" in options:
        method.pop("kT", None)
    if "electrons" not in options:
        options["electrons"] = _count(calculator, levels, spectrum)
    atoms = getattr(calculator, "atoms", None)
    about = {"volume": atoms.get_volume()} if atoms is not None and atoms.cell.rank == 3 else {}
    return {"levels": levels, **spectrum, **method, **({"order": 1} if "smearing" in options else {}), **options}, about


def load(source: Any, **options: Any) -> Loaded:
    """The arguments of `solve` for a DFT program's file or a folder of them, an input file, a pymatgen `Dos` or
    `Vasprun`, or an ASE calculator.

    Keywords of `solve`, such as `smearing` and `temperature`, replace the source's own. The options of
    `fermisolve import`, such as `steps=True` and `fermi=5.2`, apply to all but input files and calculators.
    A DOS has no kT, and nor have some calculators: give one here or to `solve`.
    """
    with tempfile.TemporaryDirectory() as folder:
        if hasattr(source, "get_k_point_weights"):
            arguments, about = _from_calculator(source, options)
        elif hasattr(source, "densities") and hasattr(source, "efermi"):
            arguments, about = _from_dos(source, folder, options)
        elif isinstance(source, str | os.PathLike) or hasattr(source, "filename"):
            path = Path(source if isinstance(source, str | os.PathLike) else source.filename)
            path.stat()
            try:
                arguments, about = read_input(path, options) if _is_input(path) else _import(path, folder, options)
            except ValueError as error:
                raise ValueError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
        else:
            raise TypeError(
                f"load takes a path, a Dos, a Vasprun or an ASE calculator, and got {type(source).__name__}"
            )
    if (
        arguments.get("temperature") is not None
        and "smearing" not in options
        and arguments.get("smearing", "fermi-dirac").partition("-")[0] not in ("fermi", "tetrahedra")
    ):
        warn(f"a temperature in kelvin meets {arguments['smearing']} smearing; you may want smearing='fermi-dirac'")
    loaded = Loaded(arguments)
    loaded.about = about
    return loaded
