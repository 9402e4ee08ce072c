"""Pictures of a report's transport. Each function draws on the matplotlib axes that it is given.

Tensors are drawn as their means, in a band as wide as their mesh error. `at` is as in `defect_plots`.
"""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from numpy.typing import NDArray

from . import _drawing, defect_plots
from .reports import Report

_MOST_RANKED = 25
_SEEBECK = "$S$ (\u00b5V/K)"
_At = Sequence[int] | None


def _check(report: Report, needs: str = "", has_it: bool = True) -> None:
    if "seebeck" not in report:
        raise ValueError("this picture needs output.transport = true")
    if not has_it:
        raise ValueError(f"this picture needs {needs}")


def _errors(report: Report, name: str) -> NDArray[Any]:
    return report[name] if name in report else np.zeros(report["mu"].shape)


def _seebeck(report: Report) -> tuple[NDArray[Any], NDArray[Any]]:
    return 1e6 * report.mean("seebeck"), 1e6 * _errors(report, "seebeck_error")


def _power_factor(report: Report) -> tuple[NDArray[Any], NDArray[Any], str]:
    """Its values, their errors and their label. With a relaxation time it is the power factor itself."""
    values = 1e-11 * report.mean("power_factor_tau")
    label = "$S^2\\sigma/\\tau$ ($10^{11}$ W m$^{-1}$ K$^{-2}$ s$^{-1}$)"
    with np.errstate(invalid="ignore", divide="ignore"):
        if "sigma" in report:
            values = 1e14 * values * np.nanmedian(report.mean("sigma") / report.mean("sigma_tau"))
            label = "$S^2\\sigma$ (mW m$^{-1}$ K$^{-2}$)"
        fraction = _errors(report, "sigma_error") + 2 * _errors(report, "seebeck_error") / abs(report.mean("seebeck"))
    return values, values * np.minimum(np.nan_to_num(fraction), 1), label


def _sweeps_doping(report: Report) -> bool:
    return not report.defects and bool(_drawing.doping_key(report)) and report["mu"].shape[2] > 1


def _sweeps_temperature(report: Report) -> bool:
    return (
        defect_plots.has_temperatures(report) if report.defects else "kT" in report.sweep and report["mu"].shape[1] > 1
    )


def plot_seebeck_by_doping(report: Report, axes: Axes, system: int = 0, at: _At = None) -> None:
    """S against doping, for up to five temperatures."""
    _check(report, "a sweep over doping, without defects", _sweeps_doping(report))
    values, errors = _seebeck(report)
    axes.axhline(0, color="0.6", linewidth=0.6)
    dopings, values, errors = _drawing.dopings_of(report)[0], values[system], errors[system]
    if dopings.min() < 0 < dopings.max() and dopings.all():  # S swings widely between p and n, so no line joins them
        dopings = np.append(dopings, 0)
        values, errors = np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan), np.pad(errors, ((0, 0), (0, 1)))
    _drawing.plot_isotherms(report, axes, dopings, values, errors)
    _drawing.doping_axis(report, axes)
    axes.set_ylabel(_SEEBECK)


def _against_temperature(report: Report, axes: Axes, values: NDArray[Any], errors: NDArray[Any], at: _At) -> None:
    if not report.defects:
        _drawing.plot_against_temperature(report, axes, values, errors)
        return
    place, temperatures, label = defect_plots.along_temperature(report, at)
    _drawing.curve(axes, temperatures, values[tuple(place)], errors[tuple(place)])
    axes.set_xlabel(label)
    defect_plots.caption(report, axes, place)


def plot_seebeck(report: Report, axes: Axes, system: int = 0, at: _At = None) -> None:
    """S against the temperature, for each decade of doping. With several anneals, against the anneal's."""
    _check(report, "a sweep over temperature", _sweeps_temperature(report))
    values, errors = _seebeck(report)
    _against_temperature(report, axes, values[system], errors[system], at)
    axes.set_ylabel(_SEEBECK)


def plot_power_factor(report: Report, axes: Axes, system: int = 0, at: _At = None) -> None:
    """The same for the power factor."""
    _check(report, "a sweep over temperature", _sweeps_temperature(report))
    values, errors, label = _power_factor(report)
    _against_temperature(report, axes, values[system], errors[system], at)
    axes.set_ylabel(label)
    axes.set_ylim(bottom=0)


def plot_power_map(report: Report, axes: Axes, system: int = 0, at: _At = None) -> None:
    """The power factor over temperature and doping."""
    _check(report, "a sweep over temperature and doping", _sweeps_doping(report) and _sweeps_temperature(report))
    values, _, label = _power_factor(report)
    _drawing.plot_over_sweep(report, axes, values[system], Normalize(vmin=0), label=label)


def _names(report: Report) -> list[str]:
    """Each system's formula, and where that is missing or repeated the end of its file's path."""
    count = len(report["mu"])
    formulas = list(report["formula"]) if "formula" in report else [""] * count
    paths = ["/".join(PurePath(name).parts[-2:])[-32:] for name in report["names"]] if "names" in report else []
    return [
        formula if formula and formulas.count(formula) == 1 else f"{formula} {paths[system] if paths else system}"
        for system, formula in enumerate(formulas)
    ]


def plot_ranking(report: Report, axes: Axes, system: int = 0, at: _At = None) -> None:
    """Each system's highest power factor over the sweep, with electrons (S < 0) and with holes (S > 0)."""
    _check(report)
    values, errors, label = _power_factor(report)
    values, errors, seebeck = (own.reshape(len(own), -1) for own in (values, errors, report.mean("seebeck")))
    of_kind = {"n-type": np.where(seebeck < 0, values, 0), "p-type": np.where(seebeck > 0, values, 0)}
    shown = np.argsort(-np.nan_to_num(values).max(1), kind="stable")[:_MOST_RANKED]
    for offset, (kind, own) in zip((-0.2, 0.2), of_kind.items(), strict=True):
        best = shown, own[shown].argmax(1)
        bars = np.where(own[best] > 0, errors[best], 0)
        axes.barh(np.arange(len(shown)) + offset, own[best], 0.4, xerr=bars, label=kind, error_kw={"linewidth": 0.8})
    names = _names(report)
    axes.set_yticks(range(len(shown)), [names[own] for own in shown], parse_math=False, fontsize="small")
    axes.invert_yaxis()
    axes.set_xlabel(f"highest {label}")
    axes.legend(frameon=False, loc="lower right")


PANELS = {
    "seebeck-doping": plot_seebeck_by_doping,
    "seebeck": plot_seebeck,
    "power-factor": plot_power_factor,
    "power-map": plot_power_map,
    "ranking": plot_ranking,
}


def default_panels(report: Report) -> list[str]:
    if "seebeck" not in report:
        return []
    if len(report["mu"]) > 1 and not report.defects:
        return ["ranking"]
    doping, heat = _sweeps_doping(report), _sweeps_temperature(report)
    suits = doping, heat, heat, doping and heat, False
    return [name for name, own in zip(PANELS, suits, strict=True) if own]
