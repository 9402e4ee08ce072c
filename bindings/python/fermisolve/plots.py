"""Pictures of a report. Each function draws on the matplotlib axes that it is given."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from . import _paths, defect_plots
from ._library import IN_EV, UNITS
from ._spectrum import gap_correction, has_spectrum, read_model, read_spectrum
from .reports import Report

STAGES = ("read", "upload", "compute", "download", "write")
ZEROS = ("vbm", "absolute")
_MOST_CURVES = 15
_DOPINGS = {
    "excess_cm3": "added electrons (cm$^{-3}$)",
    "excess_cm2": "added electrons (cm$^{-2}$)",
    "excess": "added electrons per cell",
}


def _temperatures(report: Report) -> tuple[NDArray[Any], str]:
    if "temperature" in report.sweep:
        return report.sweep["temperature"], "temperature (K)"
    return report.sweep["kT"], f"kT ({report.unit})"


def _doping_key(report: Report) -> str | None:
    return next((key for key in _DOPINGS if key in report.sweep), None)


def _dopings(report: Report) -> tuple[NDArray[Any], str]:
    key = _doping_key(report)
    if key is None:
        raise ValueError("this picture needs a sweep over doping")
    return report.sweep[key], _DOPINGS[key]


def _evenly(indices: NDArray[Any], most: int) -> NDArray[Any]:
    return np.take(indices, np.linspace(0, len(indices) - 1, min(most, len(indices))).round().astype(np.intp))


def _decades(dopings: NDArray[Any]) -> NDArray[Any]:
    """The places of a few dopings in rising order: 0 and the powers of ten, if the sweep has enough of those."""
    rising = np.argsort(dopings)
    exponents = np.log10(np.abs(np.where(dopings == 0, 1, dopings)))[rising]
    whole = np.abs(exponents - exponents.round()) < 1e-6
    if len(rising) <= _MOST_CURVES or whole.sum() < 4:
        return _evenly(rising, _MOST_CURVES)
    step = math.ceil(whole.sum() / _MOST_CURVES)
    return np.asarray(rising[whole & ((exponents.round() % step == 0) | (dopings[rising] == 0))])


def power_of_ten(value: float) -> str:
    """Such as 10^16 or 5.6 x 10^15, as mathtext."""
    if value == 0 or 0.01 <= abs(value) < 1000:
        return f"${value:.3g}$"
    mantissa, exponent = f"{abs(value):.1e}".split("e")
    factor = "" if mantissa == "1.0" else mantissa.removesuffix(".0") + r"\times"
    return f"${'-' if value < 0 else ''}{factor}10^{{{int(exponent)}}}$"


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


def _side_legend(axes: Axes, title: str) -> None:
    axes.legend(
        title=title,
        fontsize="small",
        title_fontsize="small",
        loc="center left",
        bbox_to_anchor=(1.06, 0.5),
        frameon=False,
    )


def _errors(report: Report, system: int) -> NDArray[Any]:
    if "mesh_error" not in report:
        return np.zeros(report["mu"].shape[1:])
    return np.asarray(report["mesh_error"][system])


def _curve(axes: Axes, across: NDArray[Any], values: NDArray[Any], errors: NDArray[Any], **style: Any) -> None:
    """A line in rising order, in a band as wide as the errors."""
    rising = np.argsort(across)
    (line,) = axes.plot(across[rising], values[rising], marker="." if len(across) < 12 else "", **style)
    if errors.any():
        low, high = (values - errors)[rising], (values + errors)[rising]
        axes.fill_between(across[rising], low, high, color=line.get_color(), alpha=0.2, linewidth=0)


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
    temperatures, label = _temperatures(report)
    errors = _errors(report, system)
    axes.set_xlabel(label)
    if not _doping_key(report):
        _curve(axes, temperatures, mu[:, 0], errors[:, 0])
        return None
    dopings, title = _dopings(report)
    shown = _decades(dopings)[::-1]
    for column, colour in zip(shown, colormaps["turbo"](np.linspace(0.95, 0.05, len(shown))), strict=True):
        _curve(axes, temperatures, mu[:, column], errors[:, column], color=colour, label=power_of_ten(dopings[column]))
    return _side_legend(axes, title.replace(" (", "\n("))


def _plot_isotherms(
    report: Report, axes: Axes, across: NDArray[Any], values: NDArray[Any], errors: NDArray[Any]
) -> None:
    if "kT" not in report.sweep:
        _curve(axes, across, values[0], errors[0])
        return
    temperatures, title = _temperatures(report)
    shown = _evenly(np.argsort(temperatures), 5)
    for row, colour in zip(shown, colormaps["plasma"](np.linspace(0, 0.85, len(shown))), strict=True):
        _curve(axes, across, values[row], errors[row], color=colour, label=f"{temperatures[row]:.4g}")
    _side_legend(axes, title.replace(" (", "\n("))


def plot_doping(report: Report, axes: Axes, system: int = 0, zero: str = "vbm") -> None:
    """mu against doping, for up to five temperatures."""
    dopings, label = _dopings(report)
    mu = report["mu"][system] - _energy_axis(report, axes, system, zero)
    _plot_isotherms(report, axes, dopings, mu, _errors(report, system))
    axes.set_xscale("symlog", linthresh=np.abs(dopings[dopings != 0]).min(initial=np.abs(dopings).max() or 1))
    ticks = dopings[_decades(dopings)]
    ticks = ticks[len(ticks) // 2 % 3 :: 3] if len(ticks) > 9 else ticks
    axes.set_xticks(ticks, map(power_of_ten, ticks))
    axes.minorticks_off()
    axes.set_xlabel(label)


def plot_count(report: Report, axes: Axes, system: int = 0) -> None:
    """The count against a swept mu."""
    if "mu" not in report.sweep:
        raise ValueError("this picture needs a sweep over mu")
    electrons = report["electrons"][system]
    _plot_isotherms(report, axes, report.sweep["mu"], electrons, np.zeros_like(electrons))
    axes.set(xlabel=f"$\\mu$ ({report.unit})", ylabel="electrons per cell")


def has_carrier_map(report: Report) -> bool:
    return "n" in report and report["n"].ndim == 3 and min(report["n"].shape[1:]) > 1 and bool(_doping_key(report))


def plot_carriers(report: Report, axes: Axes, system: int = 0, carriers: Sequence[str] = ("n", "p")) -> None:
    """The density of electrons `n`, of holes `p` or of both together, over temperature and doping."""
    if not has_carrier_map(report):
        raise ValueError("a carrier map needs output.properties = true and a sweep over temperature and doping")
    suffix = "_cm2" if "excess_cm2" in report.sweep else "_cm3" if "n_cm3" in report else ""
    temperatures, across = _temperatures(report)
    dopings, up = _dopings(report)
    columns, rows = np.argsort(temperatures), np.argsort(dopings)
    both = report["n" + suffix][system] + report["p" + suffix][system]
    density = np.sum([report[name + suffix][system] for name in carriers], axis=0)[columns][:, rows].T
    highest = both[both > 0].max() if (both > 0).any() else 1.0
    scale = LogNorm(highest * 1e-14, highest, clip=True)
    # Dopings change sign and span decades, so each gets a row of the same height.
    mesh = axes.pcolormesh(
        temperatures[columns],
        np.arange(len(rows)),
        np.maximum(density, 1e-300),
        norm=scale,
        shading="nearest",
        rasterized=True,
    )
    shown = _decades(dopings)
    from_zero = np.abs(np.argsort(rows)[shown] - np.searchsorted(dopings[rows], 0))
    shown = shown[(from_zero == 0) | (from_zero > len(rows) / 25)]
    axes.set_yticks(np.argsort(rows)[shown], map(power_of_ten, dopings[shown]))
    axes.set(xlabel=across, ylabel=up)
    assert axes.figure is not None
    unit = f"cm$^{{-{suffix[-1]}}}$" if suffix else "per cell"
    axes.figure.colorbar(
        mesh, cax=axes.inset_axes((1.03, 0, 0.05, 1)), label=f"${' + '.join(carriers)}$ ({unit})", extend="min"
    )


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
    """The fitted bands near mu, from the zone's centre to its surface. Dots are the run's own levels."""
    model, known = read_model(report, system)
    origin, less = _zero_of_energy(report, system, zero)
    above, shift = gap_correction(report, system, model.on_mesh(report.interpolation["mesh"][system]).levels)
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
    axes.plot([], [], "o", color="C0", markersize=3, label="the run's")
    axes.set(xlim=(0, ticks[-1]), ylabel=f"$E{less}$ ({report.unit})")
    axes.set_xticks(ticks, map(_paths.label_of, corners))
    axes.grid(axis="x")
    _side_legend(axes, "")


def plot_timing(report: Report, axes: Axes) -> None:
    """Each rank's time by stage. Stages overlap, so their bars stand side by side under the pipeline's line."""
    ranks = np.arange(len(report.timing["pipeline"]))
    for place, stage in enumerate(STAGES):
        axes.bar(ranks + (place - 2) * 0.16, report.timing[stage], 0.16, label=stage)
    axes.hlines(report.timing["pipeline"], ranks - 0.4, ranks + 0.4, color="black", label="pipeline")
    axes.set(xlabel="rank", ylabel="seconds", xticks=_evenly(ranks, 16))
    _side_legend(axes, "")


PANELS: dict[str, Callable[..., None]] = {
    "mu": plot_mu,
    "doping": plot_doping,
    "n": lambda report, axes, system: plot_carriers(report, axes, system, ["n"]),
    "p": lambda report, axes, system: plot_carriers(report, axes, system, ["p"]),
    "dos": plot_dos,
    "bands": plot_bands,
    **defect_plots.PANELS,
    "timing": lambda report, axes, _: plot_timing(report, axes),
}


def default_panels(report: Report) -> list[str]:
    if report.defects:
        return defect_plots.default_panels(report)
    panels = ["mu", "doping"] if "kT" in report.sweep and _doping_key(report) else ["mu"]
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
        elif name in ("mu", "doping", "dos", "bands"):
            PANELS[name](report, axes, system, zero)
        else:
            PANELS[name](report, axes, system)
    if "formula" in report and (report.sweep or len(report["mu"]) == 1):
        figure.suptitle(report["formula"][system], parse_math=False)
    return figure
