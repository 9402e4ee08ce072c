#!/usr/bin/python3
"""Runs a strong and a weak scaling study on generated systems, and writes scaling.csv and scaling.png.

Inside a Slurm allocation it launches with srun, and elsewhere with mpirun.
"""

import argparse
import csv
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import h5py
from matplotlib.figure import Figure

STAGES = ("read", "upload", "compute", "download", "write")
Row = dict[str, Any]


def parse_arguments() -> argparse.Namespace:
    built = Path(__file__).resolve().parent.parent / "build" / "fermisolve"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 4], help="rank counts (1 2 4)")
    parser.add_argument("--systems", type=int, default=1000, help="per rank; the strong study has the largest run's")
    parser.add_argument("--levels", type=int, default=64000, help="per system (64000)")
    parser.add_argument("--threads", type=int, default=1, help="per rank (1)")
    parser.add_argument("--backend", choices=["auto", "gpu", "cpu"], default="auto")
    parser.add_argument("--repeats", type=int, default=3, help="the median run is kept (3)")
    parser.add_argument("--output", type=Path, default=Path("scaling"), help="a folder that all ranks see (scaling)")
    parser.add_argument("--program", default=os.environ.get("FERMISOLVE", built))
    parser.add_argument("--launcher", help="a command that the rank count is appended to, such as 'mpiexec -n'")
    arguments = parser.parse_args()
    if min(*arguments.ranks, arguments.repeats, arguments.threads) < 1:
        parser.error("ranks, repeats and threads must be at least 1")
    in_slurm = f"srun --mpi=pmix --cpus-per-task={arguments.threads} --ntasks"
    arguments.launcher = arguments.launcher or (
        in_slurm if "SLURM_JOB_ID" in os.environ else "mpirun --bind-to none -np"
    )
    arguments.ranks = sorted(set(arguments.ranks))
    return arguments


def run_once(arguments: argparse.Namespace, folder: Path, ranks: int) -> Row:
    settings = [f"run.backend={arguments.backend}", f"run.threads={arguments.threads}"]
    command = [*shlex.split(arguments.launcher), str(ranks), arguments.program, folder / "config.ini", *settings]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    with h5py.File(folder / "report.h5", locking=False) as report:
        timing = report["timing"]
        gpus = [device for device in timing["device"].asstr() if " GPU-" in device]
        return {
            "ranks": ranks,
            "systems": int(timing["systems"][()].sum()),
            "backend": report.attrs["backend"],
            "shared_gpu": len(set(gpus)) < len(gpus),
            "seconds": float(timing["pipeline"][()].max()),
            "wall": float(timing["wall"][()].max()),
        } | {stage: float(timing[stage][()].mean()) for stage in STAGES}


def study(arguments: argparse.Namespace, folder: Path, kind: str) -> list[Row]:
    """Speed-up is the rate over the first run's. Efficiency is that over the growth in ranks."""
    rows: list[Row] = []
    for ranks in arguments.ranks:
        systems = arguments.systems * (ranks if kind == "weak" else arguments.ranks[-1])
        if not rows or systems != rows[-1]["systems"]:
            size = ["--systems", str(systems), "--levels", str(arguments.levels)]
            command = [arguments.program, "generate", "-o", folder / "input.h5", *size]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        runs = sorted(
            (run_once(arguments, folder, ranks) for _ in range(arguments.repeats)), key=lambda r: r["seconds"]
        )
        row: Row = {"study": kind} | runs[len(runs) // 2]
        first = rows[0] if rows else row
        row["speedup"] = row["systems"] / row["seconds"] * first["seconds"] / first["systems"]
        row["efficiency"] = row["speedup"] * first["ranks"] / ranks
        rows.append(row)
        note = ", ranks shared a GPU" if row["shared_gpu"] else ""
        print(f"{kind}, {ranks} ranks: {row['seconds']:.3g} s, efficiency {row['efficiency']:.0%}{note}", flush=True)
    return rows


def plot(studies: dict[str, list[Row]]) -> Figure:
    figure = Figure(figsize=(13, 7), layout="constrained")
    for line, (kind, rows) in enumerate(studies.items()):
        speedup, efficiency, stages = (figure.add_subplot(2, 3, 3 * line + column) for column in (1, 2, 3))
        ranks, shared = [row["ranks"] for row in rows], [row for row in rows if row["shared_gpu"]]
        for axes, name, ideal in (
            (speedup, "speedup", [n / ranks[0] for n in ranks]),
            (efficiency, "efficiency", [1] * len(ranks)),
        ):
            axes.plot(ranks, ideal, ":", color="grey", label="ideal")
            axes.plot(ranks, [row[name] for row in rows], "o-", label=rows[0]["backend"])
            if shared:
                axes.plot(
                    *zip(*((row["ranks"], row[name]) for row in shared), strict=True),
                    "rx",
                    markersize=12,
                    label="ranks shared a GPU",
                )
            axes.set(ylabel=f"{kind} {name}", ylim=(0, None))
        for stage in ("seconds", *STAGES):
            stages.plot(ranks, [row[stage] for row in rows], "o-", label="pipeline" if stage == "seconds" else stage)
        stages.set(ylabel="seconds", ylim=(0, None))
        for axes in (speedup, efficiency, stages):
            axes.set(xlabel="ranks", xticks=ranks)
            axes.legend(fontsize="small")
    return figure


def main() -> None:
    arguments = parse_arguments()
    arguments.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.output.resolve()) as scratch:
        (Path(scratch) / "config.ini").write_text("[input]\nfile = input.h5\n")
        studies = {kind: study(arguments, Path(scratch), kind) for kind in ("strong", "weak")}
    with open(arguments.output / "scaling.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(studies["weak"][0]))
        writer.writeheader()
        writer.writerows(studies["strong"] + studies["weak"])
    plot(studies).savefig(arguments.output / "scaling.png", dpi=90)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"scaling.py: {error}") from None
