"""Pictures of a report. Each function draws on the matplotlib axes that it is given."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from . import _paths, defect_plots, transport_plots
from ._drawing import (
    doping_axis,
    doping_key,
    dopings_of,
    evenly,
    plot_against_temperature,
    plot_isotherms,
    plot_over_sweep,
    side_legend,
)
from ._drawing import power_of_ten as power_of_ten
from ._library import IN_EV, UNITS
from ._spectrum import gap_correction, has_spectrum, read_model, read_spectrum, solved_levels
from .reports import Report

STAGES = ("read", "upload", "compute", "download", "write")
ZEROS = ("vbm", "absolute")


def _band_edges(report: Report, system: int) -> tuple[float, float] | None:
    if "vbm" not in report:
        return None
    vbm, cbm = report["vbm"][system].flat[0], report["cbm"][system].flat[0]
    gap = report["gap"][system].flat[0] if "gap" in report else cbm - vbm
    return (vbm, cbm) if 0 < gap < math.inf else None


def _counts_from_vbm(zero: str) -> bool:
    if zero not in ZEROS:
        raise ValueError(f"zero {zero!r} is not one of {', '.join(ZEROS)}")
    return zero == "vbm"


def _zero_of_energy(report: Report, system: int, zero: str) -> tuple[float, str]:
    """The energy that is drawn as 0, and what an axis's label says of it."""
    edges = _band_edges(report, system)
    return (edges[0], " - E_V") if _counts_from_vbm(zero) and edges else (0.0, "")


def _energy_axis(report: Report, axes: Axes, system: int, zero: str) -> float:
    """Labels mu's axis and marks the band edges. Returns the energy that is drawn as 0."""
    origin, less = _zero_of_energy(report, system, zero)
    axes.set_ylabel(f"$\\mu{less}$ ({report.unit})")
    for name, edge in zip(("$E_V$", "$E_C$"), _band_edges(report, system) or (), strict=False):
        axes.axhline(edge - origin, color="black", linestyle="--", linewidth=0.8)
        axes.text(1.01, edge - origin, name, transform=axes.get_yaxis_transform(), va="center")
    return origin


def _errors(report: Report, system: int) -> NDArray[Any]:
    if "mesh_error" not in report:
        return np.zeros(report["mu"].shape[1:])
    return np.asarray(report["mesh_error"][system])


def _plot_systems(report: Report, axes: Axes, zero: str) -> None:
    """Systems have no zero of energy in common, so each has its own if the report knows its valence top."""
    from_vbm = _counts_from_vbm(zero) and "vbm" in report
    mu = report["mu"] - report["vbm"] if from_vbm else report["mu"]
    axes.plot(mu, ".")
    if "mesh_error" in report:
        axes.vlines(range(len(mu)), mu - report["mesh_error"], mu + report["mesh_error"], alpha=0.4, linewidth=3)
    axes.set(xlabel="system", ylabel=f"$\\mu{' - E_V' if from_vbm else ''}$ ({report.unit})")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    if "formula" in report and len(report["mu"]) <= 30:
        axes.set_xticks(range(len(report["mu"])), report["formula"], rotation=90, parse_math=False)


def plot_mu(report: Report, axes: Axes, system: int = 0, zero: str = "vbm") -> None:
    """mu against temperature for each decade of doping, or else against what the report does vary.

    Energies count from the valence top where the report has one. With zero="absolute" they are the report's own.
    """
    if not report.sweep:
        return _plot_systems(report, axes, zero)
    if "mu" in report.sweep:
        return plot_count(report, axes, system)
    if "kT" not in report.sweep:
        return plot_doping(report, axes, system, zero)
    mu = report["mu"][system] - _energy_axis(report, axes, system, zero)
    return plot_against_temperature(report, axes, mu, _errors(report, system))


def plot_doping(report: Report, axes: Axes, system: int = 0, zero: str = "vbm") -> None:
    """mu against doping, for up to five temperatures."""
    dopings, _ = dopings_of(report)
    mu = report["mu"][system] - _energy_axis(report, axes, system, zero)
    plot_isotherms(report, axes, dopings, mu, _errors(report, system))
    doping_axis(report, axes)


def plot_count(report: Report, axes: Axes, system: int = 0) -> None:
    """The count against a swept mu."""
    if "mu" not in report.sweep:
        raise ValueError("this picture needs a sweep over mu")
    electrons = report["electrons"][system]
    plot_isotherms(report, axes, report.sweep["mu"], electrons, np.zeros_like(electrons))
    axes.set(xlabel=f"$\\mu$ ({report.unit})", ylabel="electrons per cell")


def has_carrier_map(report: Report) -> bool:
    return "n" in report and report["n"].ndim == 3 and min(report["n"].shape[1:]) > 1 and bool(doping_key(report))


def plot_carriers(report: Report, axes: Axes, system: int = 0, carriers: Sequence[str] = ("n", "p")) -> None:
    """The density of electrons `n`, of holes `p` or of both together, over temperature and doping."""
    if not has_carrier_map(report):
        raise ValueError("a carrier map needs output.properties = true and a sweep over temperature and doping")
    suffix = "_cm2" if "excess_cm2" in report.sweep else "_cm3" if "n_cm3" in report else ""
    both = report["n" + suffix][system] + report["p" + suffix][system]
    density = np.sum([report[name + suffix][system] for name in carriers], axis=0)
    highest = both[both > 0].max() if (both > 0).any() else 1.0
    unit = f"cm$^{{-{suffix[-1]}}}$" if suffix else "per cell"
    label = f"${' + '.join(carriers)}$ ({unit})"
    scale = LogNorm(highest * 1e-14, highest, clip=True)
    plot_over_sweep(report, axes, np.maximum(density, 1e-300), scale, label=label, extend="min")


def _bins(levels: NDArray[Any], low: float, high: float, valence_top: float | None) -> NDArray[Any]:
    """Their edges. None cuts a bin of a DOS on an even grid, or straddles the valence top."""
    inside = np.unique(levels[(levels >= low) & (levels <= high)])
    steps = np.diff(inside)
    step = (high - low) / np.clip(math.sqrt(len(inside)) * 1.5, 20, 200)
    if len(steps) > 20 and np.median(steps) < 1.1 * steps.min():
        grid_step = float(np.median(steps))
        step = max(1, round(step / grid_step)) * grid_step
        low = inside[0] - grid_step / 2
    elif valence_top is not None:
        low = valence_top + 1e-9 - math.ceil((valence_top - low) / step) * step
    return np.arange(low, high + step, step)


def plot_dos(report: Report, axes: Axes, system: int = 0, zero: str = "vbm") -> None:
    """The density of states near mu, with mu marked, or its range over a sweep. It reads the run's input file."""
    levels, weights = read_spectrum(report, system)
    edges = _band_edges(report, system)
    origin, less = _zero_of_energy(report, system, zero)
    mu = report["mu"][system][np.isfinite(report["mu"][system])]
    margin = 3 / IN_EV[UNITS.index(report.unit)]
    near = np.concatenate([mu, edges or ()]) if mu.size else levels
    bins = _bins(levels, near.min() - margin, near.max() + margin, edges[0] if edges else None)
    density = np.histogram(levels, bins, weights=weights)[0] / np.diff(bins)
    if report.interpolation:
        axes.fill_between((bins[1:] + bins[:-1]) / 2 - origin, density, color="0.7", linewidth=0)
        axes.set_ylim(bottom=0)
    else:
        axes.stairs(density, bins - origin, fill=True, color="0.7")
    if mu.size and mu.max() > mu.min():
        axes.axvspan(mu.min() - origin, mu.max() - origin, color="C3", alpha=0.2, linewidth=0, label="range of $\\mu$")
    elif mu.size:
        axes.axvline(mu[0] - origin, color="C3", label="$\\mu$")
    if mu.size:
        axes.legend(frameon=False)
    axes.set(xlabel=f"$E{less}$ ({report.unit})", ylabel=f"states per {report.unit} and cell")
    axes.set_xlim(bins[0] - origin, bins[-1] - origin)


def plot_bands(report: Report, axes: Axes, system: int = 0, zero: str = "vbm") -> None:
    """A model's bands near mu, from the zone's centre to its surface. Dots are the run's own levels."""
    model, known = read_model(report, system)
    origin, less = _zero_of_energy(report, system, zero)
    above, shift = gap_correction(report, system, solved_levels(report, model, system))
    corners = _paths.corners(model)
    ticks = np.cumsum([0, *_paths.length_of(model, np.diff(corners, axis=0))])
    for number, (start, end) in enumerate(itertools.pairwise(corners)):
        dots: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 3}
        for fractions, style in (np.linspace(0, 1, 80), {}), (_paths.known_fractions(model, start, end, known), dots):
            levels = model.levels(start + fractions[:, None] * (end - start))
            levels = np.where(levels > above, levels + shift, levels) - origin
            places = ticks[number] + fractions * (ticks[number + 1] - ticks[number])
            for spin in range(model.spins if len(fractions) else 0):
                axes.plot(places, levels[:, spin], color=f"C{spin}", linewidth=1, **style)
    mu = report["mu"][system][np.isfinite(report["mu"][system])] - origin
    if mu.size:
        axes.axhspan(mu.min() - 0.01, mu.max() + 0.01, color="C3", alpha=0.2, linewidth=0, label="$\\mu$")
        axes.set_ylim(mu.min() - 3, mu.max() + 3)
    if len(known):
        axes.plot([], [], "o", color="C0", markersize=3, label="the run's")
    axes.set(xlim=(0, ticks[-1]), ylabel=f"$E{less}$ ({report.unit})")
    axes.set_xticks(ticks, map(_paths.label_of, corners))
    axes.grid(axis="x")
    side_legend(axes, "")


def plot_timing(report: Report, axes: Axes) -> None:
    """Each rank's time by stage. Stages overlap, so their bars stand side by side under the pipeline's line."""
    ranks = np.arange(len(report.timing["pipeline"]))
    for place, stage in enumerate(STAGES):
        axes.bar(ranks + (place - 2) * 0.16, report.timing[stage], 0.16, label=stage)
    axes.hlines(report.timing["pipeline"], ranks - 0.4, ranks + 0.4, color="black", label="pipeline")
    axes.set(xlabel="rank", ylabel="seconds", xticks=evenly(ranks, 16))
    side_legend(axes, "")


PANELS: dict[str, Callable[..., None]] = {
    "mu": plot_mu,
    "doping": plot_doping,
    "n": lambda report, axes, system: plot_carriers(report, axes, system, ["n"]),
    "p": lambda report, axes, system: plot_carriers(report, axes, system, ["p"]),
    "dos": plot_dos,
    "bands": plot_bands,
    **defect_plots.PANELS,
    **transport_plots.PANELS,
    "timing": lambda report, axes, _: plot_timing(report, axes),
}


def default_panels(report: Report) -> list[str]:
    if report.defects:
        return defect_plots.default_panels(report) + transport_plots.default_panels(report)
    if transport_plots.default_panels(report):
        return transport_plots.default_panels(report)
    panels = ["mu", "doping"] if "kT" in report.sweep and doping_key(report) else ["mu"]
    corrected = "vbm" not in report and any(f"\n{key} = " in report.attributes["config"] for key in ("gap", "scissor"))
    can_draw_levels = has_spectrum(report) and not corrected
    if has_carrier_map(report):
        panels += ["n", "p"]
    if can_draw_levels and report.interpolation:
        return [*panels, "dos", "bands"]
    return [*panels, "dos"] if can_draw_levels and not has_carrier_map(report) else panels


def plot_report(
    report: Report,
    system: int = 0,
    panels: Sequence[str] | None = None,
    at: Sequence[int] | None = None,
    zero: str = "vbm",
) -> Figure:
    """A figure with the named `PANELS`, or else with those that suit the report.

    `at` is for `defect_plots`, and `zero` for `plot_mu`, `plot_doping`, `plot_dos` and `plot_bands`.
    """
    if not 0 <= system < len(report["mu"]):
        raise ValueError(f"there is no system {system}; the report has {len(report['mu'])}, counted from 0")
    panels = panels or default_panels(report)
    for name in panels:
        if name not in PANELS:
            raise ValueError(f"panel {name!r} is not one of {', '.join(PANELS)}")
        if report.defects and name in ("mu", "doping", "n", "p"):
            raise ValueError(f"panel {name!r} does not suit defects; theirs are {', '.join(defect_plots.PANELS)}")
    across = 2 if len(panels) == 4 else min(3, len(panels))
    down = math.ceil(len(panels) / across)
    figure = Figure(figsize=(5.6 * across, 4 * down), layout="constrained")
    for place, name in enumerate(panels):
        axes = figure.add_subplot(down, across, place + 1)
        if name in defect_plots.PANELS:
            defect_plots.PANELS[name](report, axes, system, at)
        elif name in transport_plots.PANELS:
            transport_plots.PANELS[name](report, axes, system, at)
        elif name in ("mu", "doping", "dos", "bands"):
            PANELS[name](report, axes, system, zero)
        else:
            PANELS[name](report, axes, system)
    if "formula" in report and "ranking" not in panels and (report.sweep or len(report["mu"]) == 1):
        figure.suptitle(report["formula"][system], parse_math=False)
    return figure
