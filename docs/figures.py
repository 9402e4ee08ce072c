"""Draws the manual's pictures beside this file.

usage: python docs/figures.py [BENCH.csv]    (from fermisolve bench --only grid)
"""

import csv
import re
import sys
from pathlib import Path

import fermisolve
import numpy as np
from matplotlib.figure import Figure

HERE = Path(__file__).parent
LEVELS = np.array([-2.6, -1.8, -0.5, -0.03, 0.02, 0.4, 1.7, 2.4])


def draw_window() -> None:
    kT, reach = 0.025, 0.88
    solved = fermisolve.solve(LEVELS, 4.2, kT=kT, occupations=True)
    figure = Figure(figsize=(7, 2.6), layout="constrained")
    axes = figure.add_subplot()
    energies = np.linspace(-3, 3, 2000)
    axes.axvspan(0.02 - reach, 0.02 + reach, color="C0", alpha=0.12, linewidth=0)
    axes.plot(energies, (1 - np.tanh((energies - solved.mu) / (2 * kT))) / 2, color="0.6", linewidth=1)
    axes.vlines(LEVELS, 0, 1, color="black", linewidth=0.6)
    axes.plot(LEVELS, np.asarray(solved.occupations), "o", color="C3")
    for place, text in (-2, "dropped as full"), (0, "the window"), (2, "dropped as empty"):
        axes.text(place, 1.12, text, ha="center")
    axes.set(xlabel="energy (eV)", ylabel="occupation", xlim=(-3, 3), ylim=(-0.08, 1.28), yticks=[0, 0.5, 1])
    figure.savefig(HERE / "window.png", dpi=110)


def draw_silicon() -> None:
    configs, electrons = HERE.parent / "configs", np.geomspace(1e17, 1e20, 25)
    coarse, asked = configs / "silicon-8.xml.gz", {"excess_cm3": electrons, "properties": True}
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.add_subplot()
    run = fermisolve.load(coarse, temperature=300)
    solved = fermisolve.solve(**run, volume=run.about["volume"], **asked)
    axes.semilogx(electrons, 1e3 * (solved.mu - solved.vbm), "k--", label="the run's own k-points")
    for extra, colour, label in ([], "C1", "fitted"), ([configs / "silicon-extra.xml.gz"], "C0", "refined"):
        fitted = fermisolve.fit(coarse, extra_runs=extra).solve(temperature=300, **asked)
        middle, error = 1e3 * (fitted.mu - fitted.vbm), 1e3 * fitted.mesh_error
        axes.semilogx(electrons, middle, color=colour, label=f"{label}, ± mesh_error")
        axes.fill_between(electrons, middle - error, middle + error, color=colour, alpha=0.2, linewidth=0)
    axes.set(
        xlabel="electrons (cm⁻³)",
        ylabel="μ above the valence top (meV)",
        title="Silicon at 300 K, from a run on 8³",
        xlim=(1e17, 1e20),
    )
    axes.legend(frameon=False)
    figure.savefig(HERE / "silicon.png", dpi=110)


def draw_grid(table: Path) -> None:
    curves: dict[tuple[str, str, bool], list[tuple[float, float]]] = {}
    for row in csv.DictReader(table.read_text().splitlines()):
        if found := re.fullmatch(r"grid, (\d+) levels, (.*), kT ([\d.]+)(, guess)?", row["workload"]):
            point = float(found[3]), 100 * float(row["ratio"])
            curves.setdefault((found[1], found[2], bool(found[4])), []).append(point)
    lengths = list(dict.fromkeys(length for length, _, _ in curves))
    smearings = list(dict.fromkeys(smearing for _, smearing, _ in curves))
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    panels = dict(zip(lengths, np.ravel(np.array(figure.subplots(1, len(lengths), sharey=True))), strict=True))
    for (length, smearing, guessed), points in curves.items():
        colour = f"C{smearings.index(smearing)}"
        label = smearing if not guessed and length == lengths[-1] else None
        panels[length].semilogx(*np.transpose(points), ":" if guessed else ".-", color=colour, label=label)
        panels[length].set(title=f"{int(length):,} levels", xlabel="kT", ylim=(0, 100))
    panels[lengths[0]].set_ylabel("% of the rate of one read")
    panels[lengths[-1]].legend(title="dotted: with a guess", frameon=False)
    figure.savefig(HERE / "grid.png", dpi=100)


if __name__ == "__main__":
    draw_window()
    draw_silicon()
    if len(sys.argv) > 1:
        draw_grid(Path(sys.argv[1]))
