"""What the pictures of a sweep share: its axes, their labels and families of curves."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .reports import Report

_MOST_CURVES = 15
_DOPINGS = {
    "excess_cm3": "added electrons (cm$^{-3}$)",
    "excess_cm2": "added electrons (cm$^{-2}$)",
    "excess": "added electrons per cell",
}


def temperatures_of(report: Report) -> tuple[NDArray[Any], str]:
    if "temperature" in report.sweep:
        return report.sweep["temperature"], "temperature (K)"
    return report.sweep["kT"], f"kT ({report.unit})"


def doping_key(report: Report) -> str | None:
    return next((key for key in _DOPINGS if key in report.sweep), None)


def dopings_of(report: Report) -> tuple[NDArray[Any], str]:
    key = doping_key(report)
    if key is None:
        raise ValueError("this picture needs a sweep over doping")
    return report.sweep[key], _DOPINGS[key]


def evenly(indices: NDArray[Any], most: int) -> NDArray[Any]:
    return np.take(indices, np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(np.intp))


def _decades(dopings: NDArray[Any]) -> NDArray[Any]:
    """The places of a few dopings in rising order: 0 and the powers of ten, if the sweep has enough of those."""
    rising = np.argsort(dopings)
    exponents = np.log10(np.abs(np.where(dopings == 0, 1, dopings)))[rising]
    whole = np.abs(exponents - exponents.round()) < 1e-6
    if len(rising) <= _MOST_CURVES or whole.sum() < 4:
        return evenly(rising, _MOST_CURVES)
    step = math.ceil(whole.sum() / _MOST_CURVES)
    return np.asarray(rising[whole & ((exponents.round() % step == 0) | (dopings[rising] == 0))])


def power_of_ten(value: float) -> str:
    """Such as 10^16 or 5.6 x 10^15, as mathtext."""
    if value == 0 or 0.01 <= abs(value) < 1000:
        return f"${value:.3g}$"
    mantissa, exponent = f"{abs(value):.1e}".split("e")
    factor = "" if mantissa == "1.0" else mantissa.removesuffix(".0") + r"\times"
    return f"${'-' if value < 0 else ''}{factor}10^{{{int(exponent)}}}$"


def side_legend(axes: Axes, title: str) -> None:
    axes.legend(
        title=title,
        fontsize="small",
        title_fontsize="small",
        loc="center left",
        bbox_to_anchor=(1.06, 0.5),
        frameon=False,
    )


def curve(axes: Axes, across: NDArray[Any], values: NDArray[Any], errors: NDArray[Any], **style: Any) -> None:
    """A line in rising order, in a band as wide as the errors."""
    rising = np.argsort(across)
    (line,) = axes.plot(across[rising], values[rising], marker="." if len(across) < 12 else "", **style)
    if errors.any():
        low, high = (values - errors)[rising], (values + errors)[rising]
        axes.fill_between(across[rising], low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def plot_isotherms(
    report: Report, axes: Axes, across: NDArray[Any], values: NDArray[Any], errors: NDArray[Any]
) -> None:
    if "kT" not in report.sweep:
        curve(axes, across, values[0], errors[0])
        return
    temperatures, title = temperatures_of(report)
    shown = evenly(np.argsort(temperatures), 5)
    for row, colour in zip(shown, colormaps["plasma"](np.linspace(0, 0.85, len(shown))), strict=True):
        curve(axes, across, values[row], errors[row], color=colour, label=f"{temperatures[row]:.4g}")
    side_legend(axes, title.replace(" (", "\n("))


def doping_axis(report: Report, axes: Axes) -> None:
    """Makes the horizontal axis one of dopings, which change sign and span decades."""
    dopings, label = dopings_of(report)
    axes.set_xscale("symlog", linthresh=np.abs(dopings[dopings != 0]).min(initial=np.abs(dopings).max() or 1))
    decades = dopings[_decades(dopings)]
    places = np.ravel(axes.xaxis.get_transform().transform(decades))
    kept: list[int] = []
    for own in np.lexsort((-abs(decades), decades != 0)):  # 0 first, and then from the ends inward
        if all(abs(places[own] - places[other]) > np.ptp(places) / 6 for other in kept):
            kept.append(own)
    ticks = np.sort(decades[kept])
    axes.set_xticks(ticks, map(power_of_ten, ticks))
    axes.minorticks_off()
    axes.set_xlabel(label)


def plot_against_temperature(report: Report, axes: Axes, values: NDArray[Any], errors: NDArray[Any]) -> None:
    """A curve for each decade of doping."""
    temperatures, label = temperatures_of(report)
    axes.set_xlabel(label)
    if not doping_key(report):
        curve(axes, temperatures, values[:, 0], errors[:, 0])
        return
    dopings, title = dopings_of(report)
    shown = _decades(dopings)[::-1]
    for column, colour in zip(shown, colormaps["turbo"](np.linspace(0.95, 0.05, len(shown))), strict=True):
        curve(
            axes, temperatures, values[:, column], errors[:, column], color=colour, label=power_of_ten(dopings[column])
        )
    side_legend(axes, title.replace(" (", "\n("))


def plot_over_sweep(report: Report, axes: Axes, values: NDArray[Any], scale: Any, **colour_bar: Any) -> None:
    """A map over temperature and doping. Dopings change sign and span decades, so each gets a row of one height."""
    temperatures, across = temperatures_of(report)
    dopings, up = dopings_of(report)
    columns, rows = np.argsort(temperatures), np.argsort(dopings)
    cells = values[columns][:, rows].T
    mesh = axes.pcolormesh(
        temperatures[columns], np.arange(len(rows)), cells, norm=scale, shading="nearest", rasterized=True
    )
    shown = _decades(dopings)
    from_zero = np.abs(np.argsort(rows)[shown] - np.searchsorted(dopings[rows], 0))
    shown = shown[(from_zero == 0) | (from_zero > len(rows) / 25)]
    axes.set_yticks(np.argsort(rows)[shown], map(power_of_ten, dopings[shown]))
    axes.set(xlabel=across, ylabel=up)
    assert axes.figure is not None
    axes.figure.colorbar(mesh, cax=axes.inset_axes((1.03, 0, 0.05, 1)), **colour_bar)
