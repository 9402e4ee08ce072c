#!/usr/bin/python3
"""Runs a strong and a weak scaling study of each workload, and writes a table and a picture of each.

The workloads are one Hamiltonian on a dense mesh, frames of a real metal, a doping map of silicon, those frames with
occupations, and standard systems. It launches with srun in a Slurm allocation, and elsewhere with mpirun.
"""

import argparse
import csv
import multiprocessing
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from matplotlib.figure import Figure

STAGES = ("read", "upload", "compute", "download", "write")
WORKLOADS = ("model", "frames", "sweep", "occupations", "standard")
CONFIGS = Path(__file__).resolve().parent.parent / "configs"
MODEL_BANDS = 8
Row = dict[str, Any]


def parse_arguments() -> argparse.Namespace:
    built = Path(__file__).resolve().parent.parent / "build" / "fermisolve"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 4], help="rank counts (1 2 4)")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS, help="(all)")
    parser.add_argument("--systems", type=int, default=1000, help="per rank; the strong study has the largest run's")
    parser.add_argument(
        "--levels", type=int, default=64000, help="per system; the other workloads take as many in all (64000)"
    )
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


def write_frames(path: Path, levels: int) -> None:
    """Aluminium's spectrum, strained and shifted from frame to frame."""
    with h5py.File(CONFIGS / "aluminium.h5", locking=False) as source, h5py.File(path, "w") as file:
        spectrum, rng = source["levels"][()], np.random.default_rng(1)
        file.update({name: source[name][()] for name in ("weights", "electrons", "kT")})
        file.attrs["smearing"] = source.attrs["smearing"]
        frames = file.create_dataset("levels", (-(-levels // len(spectrum)), len(spectrum)), float)
        block = spectrum * rng.uniform(0.98, 1.02, (1000, 1)) + rng.uniform(-0.5, 0.5, (1000, 1))
        for first in range(0, len(frames), len(block)):
            frames[first : first + len(block)] = block[: len(frames) - first]


def prepare(arguments: argparse.Namespace, path: Path, workload: str, systems: int) -> list[str]:
    """Writes an input for that many standard systems' worth of work, and returns its settings."""
    if workload == "model":
        side = round((systems * arguments.levels / MODEL_BANDS) ** (1 / 3))
        return [f"interpolate.mesh={side},{side},{side}"]
    if workload in ("frames", "occupations"):
        write_frames(path, systems * arguments.levels)
        return [f"output.occupations={workload == 'occupations'}"]
    made: list[Any] = (
        ["import", CONFIGS / "silicon.xml.gz"]
        if workload == "sweep"
        else ["generate", "--systems", str(systems), "--levels", str(arguments.levels)]
    )
    subprocess.run([arguments.program, made[0], "-o", path, *made[1:]], check=True, capture_output=True)
    axes = [f"sweep.temperature=linspace(100, 900, {systems})", "sweep.excess_cm3=geomspace(1e14, 1e20, 50)"]
    return [*axes, "input.gap=1.12", "output.properties=true"] if workload == "sweep" else []


def write_part(path: Path, first: int, size: int) -> tuple[float, float]:
    block, start = memoryview(b"\1" * (8 << 20)), time.monotonic()
    with open(path, "r+b", buffering=0) as file:
        for done in range(0, size, len(block)):
            os.pwrite(file.fileno(), block[: size - done], first + done)
    return start, time.monotonic()


def write_alone(path: Path, size: int, processes: int) -> float:
    """The seconds in which that many processes on this host write one new file."""
    with open(path, "wb") as file:
        os.posix_fallocate(file.fileno(), 0, size)
    with multiprocessing.Pool(processes) as pool:
        spans = pool.starmap(
            write_part, [(path, size // processes * p, size // processes) for p in range(processes)], 1
        )
    path.unlink()
    return max(end for _, end in spans) - min(start for start, _ in spans)


def run_once(arguments: argparse.Namespace, config: Path, folder: Path, ranks: int, own: list[str]) -> Row:
    """For a model, its k-points count as the systems."""
    settings = [*own, f"run.backend={arguments.backend}", f"run.threads={arguments.threads}"]
    settings.append(f"output.file={folder / 'report.h5'}")
    command = [*shlex.split(arguments.launcher), str(ranks), arguments.program, config, *settings]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    with h5py.File(folder / "report.h5", locking=False) as report:
        timing = report["timing"]
        solved = report["interpolation/mesh"][0].prod() if "interpolation" in report else timing["systems"][()].sum()
        gpus = [device for device in timing["device"].asstr() if " GPU-" in device]
        return (
            {
                "ranks": ranks,
                "systems": int(solved),
                "backend": report.attrs["backend"],
                "shared_gpu": len(set(gpus)) < len(gpus),
                "seconds": float(timing["pipeline"][()].max()),
                "wall": float(timing["wall"][()].max()),
            }
            | {stage: float(timing[stage][()].mean()) for stage in STAGES}
            | {"sent": int(timing["sent"][()].sum())}
        )


def study(arguments: argparse.Namespace, folder: Path, workload: str, kind: str) -> list[Row]:
    """Speed-up is the rate over the first run's. Efficiency is that over the growth in ranks."""
    rows: list[Row] = []
    config = CONFIGS / "diamond.ini" if workload == "model" else folder / "config.ini"
    for ranks in arguments.ranks:
        systems = arguments.systems * (ranks if kind == "weak" else arguments.ranks[-1])
        if not rows or kind == "weak":
            settings = prepare(arguments, folder / "input.h5", workload, systems)
        runs = sorted(
            (run_once(arguments, config, folder, ranks, settings) for _ in range(arguments.repeats)),
            key=lambda r: r["seconds"],
        )
        row: Row = {"study": kind} | runs[len(runs) // 2]
        first = rows[0] if rows else row
        row["speedup"] = row["systems"] / row["seconds"] * first["seconds"] / first["systems"]
        row["efficiency"] = row["speedup"] * first["ranks"] / ranks
        rows.append(row)
        note = f", {row['sent'] / 1e6:.3g} MB sent" + (", ranks shared a GPU" if row["shared_gpu"] else "")
        if workload == "occupations":
            size = (folder / "report.h5").stat().st_size
            alone = sorted(write_alone(folder / "alone", size, ranks) for _ in range(arguments.repeats))
            row["writing_alone"] = alone[len(alone) // 2]
            note += f", {size / row['seconds'] / 1e9:.2f} GB/s"
            note += f", {row['writing_alone'] / row['seconds']:.0%} of writing alone"
        print(
            f"{workload}, {kind}, {ranks} ranks: {row['seconds']:.3g} s, efficiency {row['efficiency']:.0%}{note}",
            flush=True,
        )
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
    for workload in arguments.workloads:
        with tempfile.TemporaryDirectory(dir=arguments.output.resolve()) as scratch:
            (Path(scratch) / "config.ini").write_text("[input]\nfile = input.h5\n")
            studies = {kind: study(arguments, Path(scratch), workload, kind) for kind in ("strong", "weak")}
        name = arguments.output / ("scaling" if workload == "standard" else f"scaling-{workload}")
        with open(name.with_suffix(".csv"), "w", newline="") as file:
            writer = csv.DictWriter(file, list(studies["weak"][0]))
            writer.writeheader()
            writer.writerows(studies["strong"] + studies["weak"])
        plot(studies).savefig(name.with_suffix(".png"), dpi=90)


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"scaling.py: {error}") from None
