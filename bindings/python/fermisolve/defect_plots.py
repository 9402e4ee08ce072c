"""Pictures of a report with defects. Each function draws on the matplotlib axes that it is given.

`at` picks the temperature, doping, anneal and point that a picture does not vary, as places along those axes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ._defect_drawing import (
    ANNEAL,
    DOPING,
    MOST_CURVES,
    POINT,
    TEMPERATURE,
    caption,
    legend,
    place_of,
    plot_densities,
    potentials_at,
    style_of,
)
from ._growth_plots import has_map, has_path, has_potentials, has_region, plot_brouwer, plot_map, plot_region
from .reports import Report

__all__ = [
    "ANNEAL",
    "DOPING",
    "PANELS",
    "POINT",
    "TEMPERATURE",
    "along_temperature",
    "caption",
    "default_panels",
    "has_map",
    "has_potentials",
    "has_temperatures",
    "place_of",
    "plot_anneal",
    "plot_brouwer",
    "plot_formation",
    "plot_map",
    "plot_region",
]


def plot_formation(report: Report, axes: Axes, system: int = 0, at: Sequence[int] | None = None) -> None:
    """Each defect's lowest formation energy against the Fermi level, with its transitions and the solution marked."""
    place, found = place_of(report, at), report.defects
    marks = {name: found[name][system][tuple(place)] for name in ("fermi_level", "anneal_fermi_level") if name in found}
    edge, solved = found["conduction_edge"][system], [mark for mark in marks.values() if np.isfinite(mark)]
    edge = edge if np.isfinite(edge) else max([1.0, *solved])
    low, high = min([0, *solved]) - 0.1 * edge - 0.01, max([edge, *solved]) + 0.1 * edge + 0.01
    energies = found["energies"] - found["atoms"] @ potentials_at(report, system, place)
    charges = found["charges"]
    curves = []
    for name in found["names"]:
        energy, charge = energies[found["state_names"] == name], charges[found["state_names"] == name]
        levels, row = [low], np.lexsort((charge, energy + charge * low))[0]
        while (charge < charge[row]).any():
            lower = np.flatnonzero(charge < charge[row])
            crossings = (energy[lower] - energy[row]) / (charge[row] - charge[lower])
            if crossings.min() >= high:
                break
            levels.append(crossings.min())
            row = lower[crossings.argmin()]
        across = np.array([*levels, high])
        curves.append((across, (energy[:, None] + charge[:, None] * across).min(0)))
    shown = np.sort(np.argsort([up.min() for _, up in curves])[:MOST_CURVES])
    lines = [axes.plot(*curves[d], marker="o", markersize=3, markevery=slice(1, -1), **style_of(d))[0] for d in shown]
    labels = list(found["names"][shown])
    for name, mark in marks.items():
        lines.append(axes.axvline(mark, color="black", linestyle="--" if name == "fermi_level" else ":", linewidth=1))
        labels.append("Fermi level" if name == "fermi_level" else "at the anneal")
    axes.axvspan(low, 0, color="0.9", zorder=0)
    axes.axvspan(edge, high, color="0.9", zorder=0)
    axes.set(xlabel="$E_F - E_V$ (eV)", ylabel="formation energy (eV)", xlim=(low, high))
    axes.set_ylim(bottom=min(0, *(np.interp([0, edge], *curves[d]).min() for d in shown)))
    legend(axes, lines, labels)
    caption(report, axes, place)


def has_temperatures(report: Report) -> bool:
    return bool(report.defects) and max(report["mu"].shape[1 + ANNEAL], report["mu"].shape[1 + TEMPERATURE]) > 1


def along_temperature(report: Report, at: Sequence[int] | None) -> tuple[list[Any], NDArray[Any], str]:
    """The place that varies the anneal's temperature, or else the temperature itself; its values; and their label."""
    place = place_of(report, at)
    if not has_temperatures(report):
        raise ValueError("this picture needs a sweep over the temperature or the anneal's")
    axis = ANNEAL if report["mu"].shape[1 + ANNEAL] > 1 else TEMPERATURE
    name = "anneal_temperature" if axis == ANNEAL else "temperature" if "temperature" in report.sweep else "kT"
    place[axis] = slice(None)
    return place, report.sweep[name], f"{name.replace('_', ' ')} ({report.unit if name == 'kT' else 'K'})"


def plot_anneal(report: Report, axes: Axes, system: int = 0, at: Sequence[int] | None = None) -> None:
    """Concentrations against the anneal's temperature, or else against the temperature itself."""
    place, temperatures, label = along_temperature(report, at)
    plot_densities(report, axes, system, place, temperatures)
    axes.set_xlabel(label)


PANELS = {
    "formation": plot_formation,
    "anneal": plot_anneal,
    "brouwer": plot_brouwer,
    "map": plot_map,
    "region": plot_region,
}


def default_panels(report: Report) -> list[str]:
    follows_pressure = "oxygen_pressure" in report.sweep and has_path(report)  # its points may bend, but fill no area
    is_map = has_map(report) and not follows_pressure
    suits = {
        "formation": True,
        "anneal": has_temperatures(report),
        "brouwer": has_path(report),
        "map": is_map and report.sweep.get("stable", np.ones(1)).any(),
        "region": has_region(report) and not is_map,
    }
    return [name for name in PANELS if suits[name]]
