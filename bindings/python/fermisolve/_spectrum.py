"""The levels behind a report, from the input file that its config names."""

import configparser
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._io import WIDTH_MAY_LACK, Input
from .bands import BandModel
from .reports import Report

_OF_THE_LEVELS = ("file", "levels", "offsets", "system_axes", "weights", "unit")

# The places of the k-points and the extra ones among the lists of /runs/offsets.
_KPOINT_LISTS = {"runs/kpoints": 5, "runs/extra_kpoints": 8}

# About so many irreducible levels give a smooth density of states.
_LEVELS_OF_A_DOS = 4e6
_MOST_LISTED_LEVELS = 1e7


def _settings(report: Report, section: str = "input") -> dict[str, str]:
    config = configparser.ConfigParser(interpolation=None, comment_prefixes=(), strict=False)
    config.read_string(report.attributes["config"])
    return {key: text[1:-1] if text[0] in "\"'" else text for key, text in config[section].items()}


def has_spectrum(report: Report) -> bool:
    has_weights = bool(report.interpolation) or not report.attributes["smearing"].startswith("tetrahedra")
    return Path(_settings(report)["file"]).is_file() and has_weights


def read_model(report: Report, system: int) -> tuple[BandModel, NDArray[Any]]:
    """One system's band model, and the k-points at which its levels are the run's own."""
    path = _settings(report)["file"]
    if not report.interpolation or not has_spectrum(report):
        raise ValueError(f"bands need a run with interpolate.mesh, and its input file, {path}")
    settings = {f"interpolate.{key}": text for key, text in _settings(report, "interpolate").items()}
    with Input(settings | {"input.file": path}, WIDTH_MAY_LACK) as opened:
        starts, ends = opened.array("runs/offsets")[system : system + 2].astype(int)
        known = [opened.array(name)[starts[i] : ends[i]] for name, i in _KPOINT_LISTS.items() if ends[i] > starts[i]]
        return BandModel(opened.fit(system)), np.concatenate([[], *known]).reshape(-1, 3)


def gap_correction(report: Report, system: int, levels: NDArray[Any]) -> tuple[float, float]:
    """Above which energy the report's levels were moved, and how far. `levels` are those that it solved."""
    given = _settings(report)
    if all(given.get(key, "none").lower() == "none" for key in ("gap", "scissor")):
        return math.inf, 0.0
    if "vbm" not in report:
        raise ValueError("a picture of levels with a corrected gap needs output.properties = true")
    vbm = report["vbm"][system].flat[0]
    lowest = levels[levels > vbm + (1e-9 if report.interpolation else 0)].min(initial=math.inf)
    return (vbm + lowest) / 2, report["cbm"][system].flat[0] - lowest


def _scaled_mesh(mesh: NDArray[Any], points: float) -> list[int]:
    """A mesh of that shape with about that many points, and if it is finer a multiple of it."""
    times = (points / mesh.prod(dtype=float)) ** (1 / max(1, np.count_nonzero(mesh > 1)))
    scaled = np.clip(mesh * (times if times < 1 else int(times)), 1, 8192)
    return [int(divisions) for divisions in np.where(mesh > 1, scaled, 1)]


def solved_levels(report: Report, model: BandModel, system: int) -> NDArray[Any]:
    """The levels on the report's mesh, or where those would be too many on a coarser one."""
    mesh = report.interpolation["mesh"][system]
    points = _MOST_LISTED_LEVELS * len(model.rotations) / (model.spins * model.bands)
    return model.on_mesh(_scaled_mesh(mesh, min(points, 1e8, mesh.prod(dtype=float)))).levels


def _dense_spectrum(report: Report, system: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The levels and weights on a mesh that gives a smooth picture, and the levels that were solved."""
    model, _ = read_model(report, system)
    mesh = report.interpolation["mesh"][system]
    points = min(_LEVELS_OF_A_DOS * len(model.rotations) / (model.spins * model.bands), 3e7)
    dense = model.on_mesh(_scaled_mesh(mesh, points))
    return dense.levels.ravel(), dense.weights.ravel(), solved_levels(report, model, system)


def read_spectrum(report: Report, system: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """One system's levels of positive weight, with the report's band edges, and their weights."""
    given = _settings(report)
    if not has_spectrum(report):
        raise ValueError(f"the density of states needs weighted levels in the run's input file, {given['file']}")
    if report.interpolation:
        levels, weights, solved = _dense_spectrum(report, system)
    else:
        settings = {f"input.{key}": given[key] for key in _OF_THE_LEVELS if key in given}
        unused = {"input.electrons": 0, "input.excess": 0, "input.kT": 0, "solver.smearing": "fermi-dirac"}
        with Input(settings | unused) as opened:
            levels, weights = opened.system(system)
        solved = levels = levels[weights > 0].astype(float)
    above, shift = gap_correction(report, system, solved)
    return np.where(levels > above, levels + shift, levels), weights[weights > 0]
