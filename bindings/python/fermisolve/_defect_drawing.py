"""What the pictures of defects share: the conditions that are held, the defects' names and curves of densities."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .reports import Report

TEMPERATURE, DOPING, ANNEAL, POINT = range(4)
MOST_CURVES = 16
_CAPTION_WIDTH = 56  # in characters
_SPECIES_ON_SITE = re.compile(r"(v|Va|[A-Z][a-z]?)_(i|[A-Z][a-z]?)(\d*)")


def place_of(report: Report, at: Sequence[int] | None) -> list[Any]:
    """By default the first temperature and doping, the last anneal, and the middle point."""
    if not report.defects:
        raise ValueError("this picture needs a run with defects")
    shape = report["mu"].shape[1:]
    if at is None:
        return [0, 0, shape[ANNEAL] - 1, _middle(report)]
    if len(at) != 4 or any(not -size <= own < size for own, size in zip(at, shape, strict=True)):
        raise ValueError(f"a place needs a temperature, a doping, an anneal and a point, counted from 0 in {shape}")
    return list(at)


def _middle(report: Report) -> int:
    """Of the points at which the host is stable, the nearest to their mean."""
    potentials = np.nan_to_num(report.sweep["potentials"])
    points = stable_points(report)
    points = points if len(points) else np.arange(len(potentials))
    if "oxygen_pressure" in report.sweep:
        return int(points[len(points) // 2])
    return int(points[np.argmin(((potentials[points] - potentials[points].mean(0)) ** 2).sum(1))])


def stable_points(report: Report) -> NDArray[Any]:
    return np.flatnonzero(report.sweep.get("stable", np.ones(len(report.sweep["potentials"]))))


def potentials_at(report: Report, system: int, place: Sequence[Any]) -> NDArray[Any]:
    """With a pressure or a fixed total, they differ between the temperatures."""
    if "potentials" in report.defects:
        return np.asarray(report.defects["potentials"][(system, *place)])
    return np.asarray(report.sweep["potentials"][place[POINT]])


def _point_in_words(report: Report, point: int) -> list[str]:
    sweep = report.sweep
    parts = [f"p(O\u2082) = {sweep['oxygen_pressure'][point]:.2g} bar"] if "oxygen_pressure" in sweep else []
    if "labels" in sweep and sweep["labels"][point]:
        return [*parts, sweep["labels"][point]]
    held = zip(sweep["elements"], sweep["potentials"][point], strict=True)
    return (
        parts
        + [f"\u0394\u03bc({name})\u00a0=\u00a0{value:.2f}\u00a0eV" for name, value in held if np.isfinite(value)][:4]
    )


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
        parts += _point_in_words(report, place[POINT])
    axes.set_title(textwrap.fill(", ".join(parts), _CAPTION_WIDTH), fontsize=8, parse_math=False)


def style_of(defect: int) -> dict[str, Any]:
    return {"color": colormaps["tab10"](defect % 10), "linestyle": ("-", "-.", (0, (5, 1)))[defect // 10 % 3]}


def legend(axes: Axes, lines: Sequence[Any], labels: Sequence[str]) -> None:
    """A name such as v_O gets its site as a subscript. Any other stays plain text."""
    drawn = axes.legend(
        lines, [" "] * len(lines), fontsize="small", loc="center left", bbox_to_anchor=(1.02, 0.5), frameon=False
    )
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        found = _SPECIES_ON_SITE.fullmatch(label)
        typeset = rf"$\mathrm{{{found[1]}_{{{found[2]}{found[3]}}}}}$" if found else label
        text.set(text=typeset, parse_math=bool(found))


def plot_densities(report: Report, axes: Axes, system: int, place: Sequence[Any], across: NDArray[Any]) -> None:
    rising, where = np.argsort(across, kind="stable"), (system, *place)
    totals = report.defects["total_cm3"][where][rising]
    carriers = {name: report[f"{name}_cm3"][where][rising] for name in "np"}
    peaks = np.where(np.isfinite(totals), totals, 0).max(0)
    highest = max(peaks.max(), *(np.nan_to_num(values).max() for values in carriers.values())) or 1.0
    shown = np.sort([d for d in np.argsort(-peaks)[:MOST_CURVES] if peaks[d] > 1e-10 * highest]).astype(int)
    marker = "." if len(rising) < 12 else ""
    lines = [axes.plot(across[rising], totals[:, d], marker=marker, **style_of(d))[0] for d in shown]
    for values, dashes in zip(carriers.values(), ("--", ":"), strict=True):
        lines += axes.plot(across[rising], values, color="black", linestyle=dashes, marker=marker)
    axes.set_ylim(1e-10 * highest, 5 * highest)
    axes.set(yscale="log", ylabel="concentration (cm$^{-3}$)")
    legend(axes, lines, [*report.defects["names"][shown], "electrons", "holes"])
    caption(report, axes, place)
