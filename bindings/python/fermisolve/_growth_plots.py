"""Pictures over the chemical potentials: the region of stability, Brouwer diagrams and maps."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ._defect_drawing import POINT, caption, place_of, plot_densities, potentials_at, stable_points
from ._drawing import evenly
from .reports import Report

_FEWEST_FOR_CONTOURS = 30
_MOST_FOR_CONTOURS = 20000


def _varied(report: Report) -> NDArray[Any]:
    """The elements whose potential varies between the points. With a region, only the host's."""
    varies = np.ptp(report.sweep["potentials"], axis=0) > 0
    if "corners" in report.sweep and varies[_host_elements(report)].any():
        return np.array([element for element in _host_elements(report) if varies[element]])
    return np.flatnonzero(varies)


def _host_elements(report: Report) -> list[int]:
    """In the order of its formula, with which each corner's label starts."""
    host = report.sweep["corner_labels"][0].split("-")[0]
    elements = list(report.sweep["elements"])
    return [elements.index(symbol) for symbol in dict.fromkeys(re.findall("[A-Z][a-z]?", host)) if symbol in elements]


def _potential_label(report: Report, element: int) -> str:
    return f"\u0394\u03bc({report.sweep['elements'][element]}) (eV)"


def _label_axes(report: Report, axes: Axes, pair: Sequence[int]) -> None:
    axes.set_xlabel(_potential_label(report, pair[0]), parse_math=False)
    axes.set_ylabel(_potential_label(report, pair[1]), parse_math=False)


def has_potentials(report: Report) -> bool:
    return bool(report.defects) and len(_varied(report)) > 0


def has_region(report: Report) -> bool:
    return "corners" in report.sweep and len(_host_elements(report)) > 1


def has_map(report: Report) -> bool:
    """Whether the points cover an area, rather than a line."""
    if not has_potentials(report):
        return False
    return any(_spans_area(report, other) for other in _varied(report)[1:])


def _spans_area(report: Report, other: int) -> bool:
    pair = report.sweep["potentials"][:, [_varied(report)[0], other]]
    return bool(np.linalg.matrix_rank(pair - pair.mean(0), 1e-6 * np.sqrt(len(pair))) == 2)


def _with_subscripts(formula: str) -> str:
    return formula if "." in formula else formula.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def _outline_region(report: Report, axes: Axes, pair: Sequence[int]) -> None:
    """Two corners of a host of n elements share an edge if n - 2 other phases meet at both."""
    corners = report.sweep["corners"][:, pair]
    meeting = [set(label.split("-")[1:]) for label in report.sweep["corner_labels"]]
    for first, second in itertools.combinations(range(len(corners)), 2):
        if len(meeting[first] & meeting[second]) >= len(_host_elements(report)) - 2:
            axes.plot(*corners[[first, second]].T, color="black", linewidth=1, marker="o", markersize=3)
    size = np.ptp(corners, axis=0) + 1e-9
    for phase in sorted(set().union(*meeting)):
        own = corners[[phase in phases for phases in meeting]]
        outward = (own.mean(0) - corners.mean(0)) / size
        if len(own) == 2 and np.ptp(own, axis=0).any():
            along = (own[1] - own[0]) / size
            outward -= along * (outward @ along) / (along @ along)
        outward /= np.linalg.norm(outward) or 1
        axes.annotate(
            _with_subscripts(phase),
            own.mean(0),
            xytext=6 * outward,
            textcoords="offset points",
            ha="left" if outward[0] > 0.3 else "right" if outward[0] < -0.3 else "center",
            va="bottom" if outward[1] > 0.3 else "top" if outward[1] < -0.3 else "center",
            fontsize="small",
            parse_math=False,
        )
    axes.use_sticky_edges = False
    axes.margins(0.15)


def plot_region(report: Report, axes: Axes, system: int = 0, at: Sequence[int] | None = None) -> None:
    """Where the host is stable, over the potentials of its first two elements, with the run's points.

    Each border is named by the phase that forms beyond it. A host of over three elements is drawn in projection.
    """
    place = place_of(report, at)
    if not has_region(report):
        raise ValueError("the region needs potentials.phases, and a host of at least two elements")
    pair = _host_elements(report)[:2]
    place[POINT] = evenly(np.arange(len(report.sweep["potentials"])), 2000)
    _outline_region(report, axes, pair)
    axes.plot(*potentials_at(report, system, place)[:, pair].T, ".", color="C3", markersize=4)
    _label_axes(report, axes, pair)
    host = _with_subscripts(report.sweep["corner_labels"][0].split("-")[0])
    axes.set_title(f"where {host} is stable, and the points that were solved", fontsize=8, parse_math=False)


def _line_of_grid(report: Report, point: int) -> NDArray[Any]:
    """The points that differ from that one only in the first potential that varies."""
    others = np.delete(np.nan_to_num(report.sweep["potentials"]), _varied(report)[0], 1)
    return np.flatnonzero((others == others[point]).all(1))


def _has_pressures(report: Report) -> bool:
    """Whether there are several, each with one point."""
    pressures = report.sweep.get("oxygen_pressure", ())
    return len(np.unique(pressures)) == len(pressures) > 1


def has_path(report: Report) -> bool:
    """Whether the points follow a pressure or a path, or hold straight lines as a grid of lists does.

    A region's corners, or a grid over it, are in no order that a crystal could follow.
    """
    if "oxygen_pressure" in report.sweep:
        return _has_pressures(report)
    if not has_potentials(report):
        return False
    return not has_map(report) or not report.sweep.keys() & {"corners", "labels"}


def plot_brouwer(report: Report, axes: Axes, system: int = 0, at: Sequence[int] | None = None) -> None:
    """Concentrations against the pressure, or else against the first potential that varies along the path.

    Of a grid of lists, it draws the line through the chosen point.
    """
    place = place_of(report, at)
    if not has_path(report):
        raise ValueError(
            "a Brouwer diagram needs a sweep over a potential along a path, such as potentials.region = path O-poor, "
            "O-rich, 50; or over potentials.oxygen_pressure, with one point at each"
        )
    potentials = report.sweep["potentials"]
    chosen, place[POINT] = place[POINT], np.arange(len(potentials))
    if _has_pressures(report):
        pressures = report.sweep["oxygen_pressure"]
        plot_densities(report, axes, system, place, pressures)
        axes.set(xscale="log", xlabel="oxygen pressure (bar)")
        if not report.sweep.get("stable", np.ones(1)).all():
            shade: dict[str, Any] = {"color": "0.9", "step": "mid", "transform": axes.get_xaxis_transform()}
            axes.fill_between(pressures, 0, 1 - report.sweep["stable"], zorder=0, **shade)
            axes.set_xlabel("oxygen pressure (bar); grey where the host is not stable")
        return

    element = _varied(report)[0]
    if "corners" in report.sweep:  # a path may hardly change some of the host's potentials
        element = max(_varied(report), key=lambda own: np.ptp(potentials[:, own]))
    line = _line_of_grid(report, chosen)
    note = ""
    if 1 < len(line) < len(potentials) and "corners" not in report.sweep:
        place[POINT] = line
        held = [own for own in range(potentials.shape[1]) if own != element and np.isfinite(potentials[chosen, own])]
        names = report.sweep["elements"]
        note = "".join(f", at \u0394\u03bc({names[own]}) = {potentials[chosen, own]:.2f} eV" for own in held)
    plot_densities(report, axes, system, place, potentials[place[POINT], element])
    axes.set_xlabel(_potential_label(report, element) + note, parse_math=False)


def _plane_through(report: Report, point: int, pair: Sequence[int]) -> NDArray[Any]:
    """The points that differ from that one only in the pair's potentials, if they cover an area. Else all."""
    potentials = np.nan_to_num(report.sweep["potentials"])
    others = np.delete(potentials, pair, 1)
    plane = np.flatnonzero((others == others[point]).all(1))
    covers_area = len(plane) > 3 and all(np.ptp(potentials[plane][:, pair], axis=0) > 0)
    return plane if covers_area else np.arange(len(potentials))


def _colour_points(axes: Axes, points: NDArray[Any], values: NDArray[Any], fills_region: bool) -> Any:
    across, column = np.unique(points[:, 0], return_inverse=True)
    up, row = np.unique(points[:, 1], return_inverse=True)
    if len(across) * len(up) == len(points):
        grid = np.full((len(up), len(across)), np.nan)
        grid[row, column] = values
        return axes.pcolormesh(across, up, grid, shading="nearest", rasterized=True)
    if fills_region and len(points) >= _FEWEST_FOR_CONTOURS and np.isfinite(values).all():
        shown = evenly(np.arange(len(points)), _MOST_FOR_CONTOURS)
        return axes.tricontourf(points[shown, 0], points[shown, 1], values[shown], levels=30)
    return axes.scatter(points[:, 0], points[:, 1], c=values, rasterized=True, zorder=3)


def plot_map(report: Report, axes: Axes, system: int = 0, at: Sequence[int] | None = None) -> None:
    """The Fermi level over the first two potentials that vary apart. Of a grid, the plane through the chosen point.

    With phases it lies in the region's outline, and leaves out the points at which the host is not stable.
    """
    place = place_of(report, at)
    if not has_map(report):
        raise ValueError("a map needs points that vary two potentials apart")
    pair = [_varied(report)[0], next(other for other in _varied(report)[1:] if _spans_area(report, other))]
    in_region = has_region(report) and set(pair) <= set(_host_elements(report))
    place[POINT] = np.intersect1d(_plane_through(report, place[POINT], pair), stable_points(report))
    if not len(place[POINT]):
        raise ValueError("the host is stable at none of the map's points")
    values = report.defects["fermi_level"][(system, *place)]
    points = report.sweep["potentials"][place[POINT]][:, pair]
    drawn = _colour_points(axes, points, values, in_region and len(_host_elements(report)) == 3)
    if in_region:
        _outline_region(report, axes, pair)
    _label_axes(report, axes, pair)
    assert axes.figure is not None
    axes.figure.colorbar(drawn, cax=axes.inset_axes((1.03, 0, 0.05, 1)), label="$E_F - E_V$ (eV)")
    caption(report, axes, place)
