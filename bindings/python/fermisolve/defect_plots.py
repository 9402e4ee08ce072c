"""Pictures of a report with defects. Each function draws on the matplotlib axes that it is given.

`at` picks the temperature, doping, anneal and point that a picture does not vary, as places along those axes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .reports import Report

TEMPERATURE, DOPING, ANNEAL, POINT = range(4)
_MOST_CURVES = 16


def place_of(report: Report, at: Sequence[int] | None) -> list[Any]:
    """By default the first temperature and doping, the last anneal, and the middle point."""
    if not report.defects:
        raise ValueError("this picture needs a run with defects")
    shape = report["mu"].shape[1:]
    if at is None:
        return [0, 0, shape[ANNEAL] - 1, _middle(report.sweep["potentials"])]
    if len(at) != 4 or any(not -size <= own < size for own, size in zip(at, shape, strict=True)):
        raise ValueError(f"a place needs a temperature, a doping, an anneal and a point, counted from 0 in {shape}")
    return list(at)


def _middle(potentials: NDArray[Any]) -> int:
    return int(np.argmin(((potentials - potentials.mean(0)) ** 2).sum(1)))


def _varied(report: Report) -> NDArray[Any]:
    return np.flatnonzero(np.ptp(report.sweep["potentials"], axis=0) > 0)


def _potential_label(report: Report, element: int) -> str:
    return f"\u0394\u03bc({report.sweep['elements'][element]}) (eV)"


def caption(report: Report, axes: Axes, place: Sequence[Any]) -> None:
    """The conditions that are held."""
    sweep, parts = report.sweep, []
    if isinstance(place[ANNEAL], int) and "anneal_temperature" in sweep:
        parts.append(f"annealed at {sweep['anneal_temperature'][place[ANNEAL]]:.4g} K")
    if isinstance(place[TEMPERATURE], int) and ("temperature" in sweep or "kT" in sweep):
        name, unit = ("temperature", "K") if "temperature" in sweep else ("kT", report.unit)
        parts.append(f"{'then ' * bool(parts)}{sweep[name][place[TEMPERATURE]]:.4g} {unit}")
    for name, unit in ("excess", "per cell"), ("excess_cm3", "cm\u207b\u00b3"):
        if name in sweep and sweep[name][place[DOPING]]:
            parts.append(f"{sweep[name][place[DOPING]]:.3g} {unit} added")
    if isinstance(place[POINT], int):
        held = zip(sweep["elements"], sweep["potentials"][place[POINT]], strict=True)
        parts += [f"\u0394\u03bc({element}) = {value:.2f} eV" for element, value in held][:3]
    axes.set_title(", ".join(parts), fontsize=8, parse_math=False)


def _style(defect: int) -> dict[str, Any]:
    return {"color": colormaps["tab10"](defect % 10), "linestyle": ("-", "-.", (0, (5, 1)))[defect // 10 % 3]}


def _legend(axes: Axes, lines: Sequence[Any], labels: Sequence[str]) -> None:
    legend = axes.legend(
        lines, [" "] * len(lines), fontsize="small", loc="center left", bbox_to_anchor=(1.02, 0.5), frameon=False
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)


def plot_formation(report: Report, axes: Axes, system: int = 0, at: Sequence[int] | None = None) -> None:
    """Each defect's lowest formation energy against the Fermi level, with its transitions and the solution marked."""
    place, found = place_of(report, at), report.defects
    marks = {name: found[name][system][tuple(place)] for name in ("fermi_level", "anneal_fermi_level") if name in found}
    edge, solved = found["conduction_edge"][system], [mark for mark in marks.values() if np.isfinite(mark)]
    edge = edge if np.isfinite(edge) else max([1.0, *solved])
    low, high = min([0, *solved]) - 0.1 * edge - 0.01, max([edge, *solved]) + 0.1 * edge + 0.01
    energies, charges = found["energies"] - found["atoms"] @ report.sweep["potentials"][place[POINT]], found["charges"]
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
    shown = np.sort(np.argsort([up.min() for _, up in curves])[:_MOST_CURVES])
    lines = [axes.plot(*curves[d], marker="o", markersize=3, markevery=slice(1, -1), **_style(d))[0] for d in shown]
    labels = list(found["names"][shown])
    for name, mark in marks.items():
        lines.append(axes.axvline(mark, color="black", linestyle="--" if name == "fermi_level" else ":", linewidth=1))
        labels.append("Fermi level" if name == "fermi_level" else "at the anneal")
    axes.axvspan(low, 0, color="0.9", zorder=0)
    axes.axvspan(edge, high, color="0.9", zorder=0)
    axes.set(xlabel="$E_F - E_V$ (eV)", ylabel="formation energy (eV)", xlim=(low, high))
    axes.set_ylim(bottom=min(0, *(np.interp([0, edge], *curves[d]).min() for d in shown)))
    _legend(axes, lines, labels)
    caption(report, axes, place)


def _plot_densities(report: Report, axes: Axes, system: int, place: Sequence[Any], across: NDArray[Any]) -> None:
    rising, where = np.argsort(across, kind="stable"), (system, *place)
    totals = report.defects["total_cm3"][where][rising]
    carriers = {name: report[f"{name}_cm3"][where][rising] for name in "np"}
    peaks = np.where(np.isfinite(totals), totals, 0).max(0)
    highest = max(peaks.max(), *(np.nan_to_num(values).max() for values in carriers.values())) or 1.0
    shown = np.sort([d for d in np.argsort(-peaks)[:_MOST_CURVES] if peaks[d] > 1e-10 * highest]).astype(int)
    marker = "." if len(rising) < 12 else ""
    lines = [axes.plot(across[rising], totals[:, d], marker=marker, **_style(d))[0] for d in shown]
    for values, dashes in zip(carriers.values(), ("--", ":"), strict=True):
        lines += axes.plot(across[rising], values, color="black", linestyle=dashes, marker=marker)
    axes.set_ylim(1e-10 * highest, 5 * highest)
    axes.set(yscale="log", ylabel="concentration (cm$^{-3}$)")
    _legend(axes, lines, [*report.defects["names"][shown], "electrons", "holes"])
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
    _plot_densities(report, axes, system, place, temperatures)
    axes.set_xlabel(label)


def has_potentials(report: Report) -> bool:
    return bool(report.defects) and len(_varied(report)) > 0


def has_map(report: Report) -> bool:
    """Whether the points cover an area, rather than a line."""
    if not has_potentials(report):
        return False
    return any(_spans_area(report, other) for other in _varied(report)[1:])


def _spans_area(report: Report, other: int) -> bool:
    pair = report.sweep["potentials"][:, [_varied(report)[0], other]]
    return bool(np.linalg.matrix_rank(pair - pair.mean(0), 1e-6 * np.sqrt(len(pair))) == 2)


def plot_brouwer(report: Report, axes: Axes, system: int = 0, at: Sequence[int] | None = None) -> None:
    """Concentrations against the first potential that varies. Of a grid, the line through the chosen point."""
    place = place_of(report, at)
    if not has_potentials(report):
        raise ValueError("a Brouwer diagram needs a sweep over a potential")
    potentials, element = report.sweep["potentials"], _varied(report)[0]
    others = np.delete(potentials, element, 1)
    line = np.flatnonzero((others == others[place[POINT]]).all(1))
    held = len(line) > 1 and len(line) < len(potentials)
    place[POINT] = line if held else np.arange(len(potentials))
    _plot_densities(report, axes, system, place, potentials[place[POINT], element])
    named = zip(np.delete(report.sweep["elements"], element), others[line[0]], strict=True)
    note = "".join(f", at \u0394\u03bc({name}) = {value:.2f} eV" for name, value in named) if held else ""
    axes.set_xlabel(_potential_label(report, element) + note, parse_math=False)


def plot_map(report: Report, axes: Axes, system: int = 0, at: Sequence[int] | None = None) -> None:
    """The Fermi level over the first two potentials that vary apart. Of a grid, the plane through the chosen point."""
    place = place_of(report, at)
    if not has_map(report):
        raise ValueError("a map needs points that vary two potentials apart")
    pair = [_varied(report)[0], next(other for other in _varied(report)[1:] if _spans_area(report, other))]
    potentials = report.sweep["potentials"]
    others = np.delete(potentials, pair, 1)
    plane = np.flatnonzero((others == others[place[POINT]]).all(1))
    plane = (
        plane if all(np.ptp(potentials[plane][:, pair], axis=0) > 0) and len(plane) > 3 else np.arange(len(potentials))
    )
    place[POINT] = plane
    values = report.defects["fermi_level"][(system, *place)]
    (across, column), (up, row) = (np.unique(potentials[plane, element], return_inverse=True) for element in pair)
    drawn: Any
    if len(across) * len(up) == len(plane):
        grid = np.full((len(up), len(across)), np.nan)
        grid[row, column] = values
        drawn = axes.pcolormesh(across, up, grid, shading="nearest", rasterized=True)
    else:
        drawn = axes.scatter(across[column], up[row], c=values, rasterized=True)
    axes.set_xlabel(_potential_label(report, pair[0]), parse_math=False)
    axes.set_ylabel(_potential_label(report, pair[1]), parse_math=False)
    assert axes.figure is not None
    axes.figure.colorbar(drawn, cax=axes.inset_axes((1.03, 0, 0.05, 1)), label="$E_F - E_V$ (eV)")
    caption(report, axes, place)


PANELS = {"formation": plot_formation, "anneal": plot_anneal, "brouwer": plot_brouwer, "map": plot_map}


def default_panels(report: Report) -> list[str]:
    suits = True, has_temperatures(report), has_potentials(report), has_map(report)
    return [name for name, own in zip(PANELS, suits, strict=True) if own]
