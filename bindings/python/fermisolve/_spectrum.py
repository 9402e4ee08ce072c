"""The levels behind a report, from the input file that its config names."""

import configparser
import math
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ._inputs import read_numbers
from .reports import Report


def _input_settings(report: Report) -> dict[str, str]:
    config = configparser.ConfigParser(interpolation=None, comment_prefixes=(), strict=False)
    config.read_string(report.attributes["config"])
    return {key: text[1:-1] if text[0] in "\"'" else text for key, text in config["input"].items()}


def has_spectrum(report: Report) -> bool:
    settings = _input_settings(report)
    return Path(settings["file"]).is_file() and not report.attributes["smearing"].startswith("tetrahedra")


def read_spectrum(report: Report, system: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """One system's levels of positive weight, with any corrected gap, and their weights."""
    settings = _input_settings(report)
    if not has_spectrum(report):
        raise ValueError(f"the density of states needs weighted levels in the run's input file, {settings['file']}")
    with h5py.File(settings["file"], "r", locking=False) as file:
        stored, axes = file[settings["levels"]], int(settings["system_axes"])
        where: tuple[Any, ...] = np.unravel_index(system, stored.shape[:axes]) if stored.ndim > 1 and axes else ()
        if settings.get("offsets", "none").lower() != "none":
            where = (slice(*map(int, np.ravel(file[settings["offsets"]])[system : system + 2])),)
        levels, given = read_numbers(stored, where), settings.get("weights", "1")
        if not given.startswith("/"):
            weights = np.full(levels.shape, float(given.lower().replace("d", "e")))
        elif file[given].shape == stored.shape:
            weights = read_numbers(file[given], where)
        else:
            weights = np.broadcast_to(read_numbers(file[given]), stored.shape)[where]
    levels, weights = levels[weights > 0].astype(float), weights[weights > 0]
    if any(settings.get(key, "none").lower() != "none" for key in ("gap", "scissor")):
        if "vbm" not in report:
            raise ValueError("the density of states with a corrected gap needs output.properties = true")
        above = levels > report["vbm"][system].flat[0]
        levels[above] += report["cbm"][system].flat[0] - levels[above].min(initial=math.inf)
    return levels, weights
