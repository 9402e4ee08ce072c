"""Files and other packages' objects as the arguments of `solve`."""

import os
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ._calculators import from_calculator
from ._input_keywords import keywords_of
from ._io import WIDTH_MAY_LACK, Input, as_text, import_file
from ._library import warn
from .converters import spectrum_of_fermi_dos
from .hamiltonians import from_pythtb, is_pythtb

_IMPORT_SWITCHES = ("steps", "any_kpoints", "skip_bad")
_IMPORT_OPTIONS = ("spinors", "fermi", "electrons", "volume", "area", "columns")

# Keywords of which a call takes one.
_WIDTHS = ("kT", "temperature")
_GROUPS = (_WIDTHS, ("excess", "excess_cm3", "excess_cm2", "mu"), ("gap", "scissor"))

# The keywords that are keys of a config too, with their sections.
_SECTIONS = {
    **dict.fromkeys(("levels", "offsets", "names", "system_axes", "weights"), "input"),
    **dict.fromkeys(("electrons", "guess", "volume", "area", "unit"), "input"),
    **dict.fromkeys((name for group in _GROUPS for name in group), "input"),
    **dict.fromkeys(("smearing", "order", "diagonal", "share_within", "closed_shell_tolerance"), "solver"),
}

_Found = tuple[dict[str, Any], dict[str, Any]]  # keywords, and what else is known


class Loaded(dict[str, Any]):
    """Keywords for `solve`. `about` has what else is known, such as `volume`, `formula` and `native_mu`."""

    about: dict[str, Any]


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float | np.number)


def _read_input(path: Path, options: dict[str, Any]) -> _Found:
    """The library applies the options that a config could hold, and they are taken out of `options`."""
    settings: dict[str, Any] = {"input.file": path.absolute()}
    for name in [name for name in options if name in _SECTIONS and _is_plain(options[name])]:
        settings[f"{_SECTIONS[name]}.{name}"] = options.pop(name)
    for name in options.keys() & {
        "electrons",
        *(name for group in _GROUPS for name in group),
    }:  # arrays, which will replace this
        if options[name] is not None:
            settings[f"input.{name}"] = 0
    with Input(settings, WIDTH_MAY_LACK) as opened:
        for line in opened.warnings():
            warn(line)
        return keywords_of(opened)


def _import(path: Path, options: dict[str, Any]) -> _Found:
    words = [name.replace("_", "-") for name in _IMPORT_SWITCHES if options.pop(name, False)]
    words += [f"{name}={as_text(options.pop(name))}" for name in _IMPORT_OPTIONS if name in options]
    words += [f"{name}={options[name]}" for name in ("smearing", "order") if name in options]
    if options.keys() & set(_WIDTHS):
        words.append("kT=0")  # so that a file which states no width is taken
    with tempfile.TemporaryDirectory() as folder:
        imported = Path(folder, "input.h5")
        import_file(imported, path.absolute(), words)
        return _read_input(imported, options)


def is_input(path: Path) -> bool:
    if not path.is_file() or not h5py.is_hdf5(path):
        return False
    with h5py.File(path, "r", locking=False) as file:
        return "levels" in file


def _from_path(path: Path, options: dict[str, Any]) -> _Found:
    path.stat()
    try:
        return _read_input(path, options) if is_input(path) else _import(path, options)
    except ValueError as error:
        raise ValueError(str(error) if str(path) in str(error) else f"{path}: {error}") from None


def _from_dos(dos: Any, options: dict[str, Any]) -> _Found:
    structure = getattr(dos, "structure", None)
    is_fermi_dos = hasattr(dos, "tdos")
    if getattr(dos, "norm_vol", None) and not is_fermi_dos:
        options.setdefault("volume", 1.0)
    elif structure is not None:
        options.setdefault("volume", structure.volume)
    has_gap = is_fermi_dos and dos.idx_cbm > dos.idx_vbm + 1
    if has_gap and not options.keys() & {"fermi", "electrons"}:
        about = {name: options.pop(name) for name in ("volume", "area") if name in options}
        return spectrum_of_fermi_dos(dos), about
    options.setdefault("fermi", float(dos.efermi))
    densities = dos.tdos if is_fermi_dos else sum(dos.densities.values())
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "dos.txt")
        np.savetxt(table, np.column_stack([dos.energies, densities]), "%.17g")
        return _import(table, options)


def _from_calculator(calculator: Any, options: dict[str, Any]) -> _Found:
    keywords, about = from_calculator(calculator, options.pop("electrons", None))
    smearing = keywords.get("smearing", "fermi-dirac")
    if options.get("temperature") is not None and "smearing" not in options and smearing != "fermi-dirac":
        warn(f"a temperature in kelvin meets {smearing} smearing; you may want smearing='fermi-dirac'")
    if "smearing" in options:
        keywords["order"] = 1
    return keywords, about


def _find(source: Any, options: dict[str, Any]) -> _Found:
    if is_pythtb(source):
        return {"levels": from_pythtb(source, options.pop("spinors", None))}, {}
    if hasattr(source, "get_k_point_weights"):
        return _from_calculator(source, options)
    if hasattr(source, "densities") and hasattr(source, "efermi"):
        return _from_dos(source, options)
    if isinstance(source, str | os.PathLike):
        return _from_path(Path(source), options)
    if hasattr(source, "filename"):
        return _from_path(Path(source.filename), options)
    kind = type(source).__name__
    raise TypeError(f"load takes a path, a Dos, a Vasprun, an ASE calculator or a PythTB model, and got {kind}")


def load(source: Any, **options: Any) -> Loaded:
    """The arguments of `solve` for a DFT program's file or a folder of them, an input file, a pymatgen `Dos` or
    `Vasprun`, or an ASE calculator. For Wannier90's `_hr.dat` or `_tb.dat`, and for a PythTB model, give `electrons`;
    `levels` is then a `BandModel`.

    Keywords of `solve`, such as `smearing` and `temperature`, replace the source's own, and for an input file may name
    its datasets, as in `levels="/eig"`. The options of
    `fermisolve import`, such as `steps=True` and `fermi=5.2`, apply to all but input files and calculators.
    A DOS has no kT, and nor have some calculators: give one here or to `solve`.
    """
    keywords, about = _find(source, options)
    for group in _GROUPS:
        if options.keys() & set(group):
            keywords = {name: value for name, value in keywords.items() if name not in group}
    for density, cell in ("excess_cm3", "volume"), ("excess_cm2", "area"):
        if density in options and cell in about:
            keywords[cell] = about[cell]
    loaded = Loaded(keywords | options)
    loaded.about = about
    return loaded
