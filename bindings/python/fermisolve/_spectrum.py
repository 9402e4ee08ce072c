"""The levels behind a report, from the input file that its config names."""

import configparser
import math
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ._io import Input
from .reports import Report

_OF_THE_LEVELS = ("file", "levels", "offsets", "system_axes", "weights", "unit")


def _input_settings(report: Report) -> dict[str, str]:
    config = configparser.ConfigParser(interpolation=None, comment_prefixes=(), strict=False)
    config.read_string(report.attributes["config"])
    return {key: text[1:-1] if text[0] in "\"'" else text for key, text in config["input"].items()}


def has_spectrum(report: Report) -> bool:
    settings = _input_settings(report)
    return Path(settings["file"]).is_file() and not report.attributes["smearing"].startswith("tetrahedra")


def read_spectrum(report: Report, system: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """One system's levels of positive weight, with the report's band edges, and their weights."""
    given = _input_settings(report)
    if not has_spectrum(report):
        raise ValueError(f"the density of states needs weighted levels in the run's input file, {given['file']}")
    settings = {f"input.{key}": given[key] for key in _OF_THE_LEVELS if key in given}
    unused = {"input.electrons": 0, "input.excess": 0, "input.kT": 0, "solver.smearing": "fermi-dirac"}
    with Input(settings | unused) as opened:
        levels, weights = opened.system(system)
    levels = levels[weights > 0].astype(float)
    if any(given.get(key, "none").lower() != "none" for key in ("gap", "scissor")):
        if "vbm" not in report:
            raise ValueError("the density of states with a corrected gap needs output.properties = true")
        above = levels > report["vbm"][system].flat[0]
        levels[above] += report["cbm"][system].flat[0] - levels[above].min(initial=math.inf)
    return levels, weights[weights > 0]
