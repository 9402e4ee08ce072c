"""Pictures of a report. Each function draws on the matplotlib axes that it is given."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .files import Report

STAGES = ("read", "upload", "compute", "download", "write")
_MOST_CURVES = 13


def _temperatures(report: Report) -> tuple[NDArray[Any], str]:
    if "temperature" in report.sweep:
        return report.sweep["temperature"], "temperature (K)"
    return report.sweep["kT"], f"kT ({report.unit})"


def _dopings(report: Report) -> tuple[NDArray[Any], str]:
    if "excess_cm3" in report.sweep:
        return report.sweep["excess_cm3"], "added electrons (cm$^{-3}$)"
    return report.sweep["excess"], "added electrons per cell"


def _evenly(indices: NDArray[Any], most: int) -> NDArray[Any]:
    return np.take(indices, np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(np.intp))


def _draw_band_edges(report: Report, axes: Axes, system: int) -> None:
    if "vbm" not in report.results:
        return
    vbm, cbm = report["vbm"][system].flat[0], report["cbm"][system].flat[0]
    for name, edge, side in (("VBM", vbm, "top"), ("CBM", cbm, "bottom")):
        if vbm < cbm and np.isfinite(edge):
            axes.axhline(edge, color="black", linestyle="--", linewidth=1)
            axes.text(0.99, edge, name, transform=axes.get_yaxis_transform(), ha="right", va=side)


def plot_mu(report: Report, axes: Axes, system: int = 0) -> None:
    """mu against temperature for up to 13 dopings, or else against what the report does vary."""
    axes.set_ylabel(f"$\\mu$ ({report.unit})")
    if not report.sweep:
        axes.plot(report["mu"], ".")
        axes.set_xlabel("system")
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        return
    mu = report["mu"][system]
    _draw_band_edges(report, axes, system)
    if "kT" not in report.sweep:
        dopings, label = _dopings(report)
        axes.plot(np.sort(dopings), mu[0, np.argsort(dopings)], ".-")
        axes.set_xscale("symlog", linthresh=np.abs(dopings[dopings != 0]).min(initial=np.abs(dopings).max() or 1))
        axes.set_xlabel(label)
        return
    temperatures, label = _temperatures(report)
    rising = np.argsort(temperatures)
    axes.set_xlabel(label)
    marker = "." if len(rising) < 12 else ""
    if not report.sweep.keys() & {"excess", "excess_cm3"}:
        axes.plot(temperatures[rising], mu[rising, 0], marker=marker)
        return
    dopings, title = _dopings(report)
    shown = _evenly(np.argsort(-dopings), _MOST_CURVES)
    for column, colour in zip(shown, colormaps["turbo"](np.linspace(0.95, 0.05, len(shown))), strict=True):
        axes.plot(temperatures[rising], mu[rising, column], color=colour, marker=marker, label=f"{dopings[column]:.2g}")
    axes.legend(title=title, fontsize="small", title_fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5))


def has_carrier_map(report: Report) -> bool:
    return "n" in report.results and report["n"].ndim == 3 and min(report["n"].shape[1:]) > 1


def plot_carriers(report: Report, axes: Axes, system: int = 0) -> None:
    """The carrier density n + p over temperature and doping."""
    if not has_carrier_map(report):
        raise ValueError("a carrier map needs output.properties = true and a sweep over temperature and doping")
    suffix, unit = ("_cm3", "cm$^{-3}$") if "n_cm3" in report.results else ("", "per cell")
    temperatures, across = _temperatures(report)
    dopings, up = _dopings(report)
    columns, rows = np.argsort(temperatures), np.argsort(dopings)
    density = (report["n" + suffix][system] + report["p" + suffix][system])[columns][:, rows].T
    positive = density[density > 0]
    highest = positive.max() if positive.size else 1.0
    scale = LogNorm(max(positive.min(initial=highest / 10), highest * 1e-14), highest)
    # Dopings change sign and span decades, so each gets a row of the same height.
    mesh = axes.pcolormesh(temperatures[columns], np.arange(len(rows)), density, norm=scale, shading="nearest")
    ticks = _evenly(np.arange(len(rows)), _MOST_CURVES)
    axes.set_yticks(ticks, [f"{dopings[rows[tick]]:.2g}" for tick in ticks])
    axes.set(xlabel=across, ylabel=up)
    assert axes.figure is not None
    axes.figure.colorbar(mesh, label=f"n + p ({unit})", extend="min")


def plot_timing(report: Report, axes: Axes) -> None:
    """Each rank's time by stage. Stages overlap, so their bars stand side by side under the pipeline's line."""
    ranks = np.arange(len(report.timing["pipeline"]))
    for place, stage in enumerate(STAGES):
        axes.bar(ranks + (place - 2) * 0.16, report.timing[stage], 0.16, label=stage)
    axes.hlines(report.timing["pipeline"], ranks - 0.4, ranks + 0.4, color="black", label="pipeline")
    axes.set(xlabel="rank", ylabel="seconds", xticks=_evenly(ranks, 16))
    axes.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5))


def plot_report(report: Report, system: int = 0) -> Figure:
    """A figure with each picture that the report has the data for."""
    if not 0 <= system < len(report["mu"]):
        raise ValueError(f"there is no system {system}; the report has {len(report['mu'])}, counted from 0")
    widths = [3, 3, 1.5] if has_carrier_map(report) else [3, 1.5]
    figure = Figure(figsize=(2.1 * sum(widths), 4.6), layout="constrained")
    grid = figure.add_gridspec(1, len(widths), width_ratios=widths)
    plot_mu(report, figure.add_subplot(grid[0]), system)
    if has_carrier_map(report):
        plot_carriers(report, figure.add_subplot(grid[1]), system)
    plot_timing(report, figure.add_subplot(grid[-1]))
    if report.sweep and "names" in report.results:
        figure.suptitle(report["names"][system], parse_math=False)
    return figure
