"""The scripts in jobs/. Those for Slurm run where a Slurm with two cores and two GPUs on a node answers."""

import csv
import os
import shutil
import sys
import time

import pytest
from support import FAULTY, PROGRAM, ROOT, assert_same_results, execute

JOBS = ROOT / "jobs"
SMALL = ("--nodes=1", "--ntasks=2", "--ntasks-per-node=2", "--cpus-per-task=1")
ENVIRONMENT = os.environ | {"FERMISOLVE": str(PROGRAM), "FERMISOLVE_BACKEND": "cpu"}
needs_slurm = pytest.mark.skipif(
    not shutil.which("sinfo") or execute("sinfo", expect=None).returncode != 0, reason="no Slurm"
)


def wait_for(condition):
    deadline = time.monotonic() + 400
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def study(job, backend, *before):
    options = "--ranks", 1, 2, "--systems", 20, "--levels", 5000, "--repeats", 1, "--backend", backend
    execute(
        *before,
        sys.executable,
        JOBS / "scaling.py",
        *options,
        cwd=job.folder,
        env=ENVIRONMENT | {"CUDA_VISIBLE_DEVICES": "0"},
    )
    rows = list(csv.DictReader((job.folder / "scaling" / "scaling.csv").read_text().splitlines()))
    assert [(row["study"], row["systems"]) for row in rows] == [
        ("strong", "40"),
        ("strong", "40"),
        ("weak", "20"),
        ("weak", "40"),
    ]
    assert [row["shared_gpu"] for row in rows] == ["False", str(backend == "gpu")] * 2
    assert float(rows[3]["efficiency"]) == pytest.approx(float(rows[2]["seconds"]) / float(rows[3]["seconds"]))
    names = "scaling-frames", "scaling-model", "scaling-occupations", "scaling-sweep", "scaling"
    written = sorted(path.name for path in (job.folder / "scaling").iterdir())
    assert written == [f"{name}.{kind}" for name in names for kind in ("csv", "png")]


def test_scaling_study(job, backend):
    study(job, backend)


@needs_slurm
def test_scaling_study_under_slurm(job):
    study(job, "cpu", "salloc", "--nodes=1", "--ntasks=2")


@needs_slurm
@pytest.mark.parametrize(("script", "gpus"), [("gpu", ()), ("nodes", ("--gpus-per-node=2",)), ("cpu", ())])
def test_job_script(job, script, gpus):
    straight = job.generate("--levels", 1000).solve("run.backend=cpu")
    job.output.unlink()
    execute(
        JOBS / "submit",
        "--wait",
        *SMALL,
        *gpus,
        JOBS / f"{script}.sbatch",
        "config.ini",
        cwd=job.folder,
        env=ENVIRONMENT,
    )
    assert_same_results(job.report(), straight)
    assert list(job.report().timing["systems"]) == [50, 50]


@needs_slurm
def test_the_requeue_job_stops_and_finishes(job):
    straight = job.generate("--levels", 1000).solve("run.backend=cpu")
    job.output.unlink()
    slow = ENVIRONMENT | {"FERMISOLVE": str(FAULTY), "READ_DELAY": "200000"}
    words = JOBS / "requeue.sbatch", "config.ini", "run.chunk_size=8KiB", "run.checkpoint_interval=0.1"
    number = execute(
        JOBS / "submit", "--parsable", *SMALL, "--gpus-per-node=2", *words, cwd=job.folder, env=slow
    ).stdout.strip()
    wait_for(job.partial.exists)
    blank = job.partial.read_bytes()
    wait_for(lambda: job.partial.read_bytes() != blank)
    execute("scancel", "--signal=USR1", number)  # what --signal sends before the time limit
    wait_for(lambda: execute("squeue", "-h", "-o", "%T", "-j", number).stdout.strip() == "PENDING")
    time.sleep(2)  # Slurm's own wait is two minutes; a launch in the second of the requeue can be refused
    execute("scontrol", "update", f"JobId={number}", "StartTime=now", expect=None)
    wait_for(job.output.exists)
    assert job.report().attributes["resumed"] > 0
    assert_same_results(job.report(), straight)


@pytest.mark.parametrize("script", ["gpu", "nodes", "cpu", "requeue", "model"])
def test_a_job_script_leaves_the_users_keys_alone(job, script):
    (job.folder / "srun").write_text('#!/bin/sh\nshift 2\nexec "$@"\n')
    (job.folder / "srun").chmod(0o755)
    environment = ENVIRONMENT | {"FERMISOLVE_JOBS": str(JOBS), "PATH": f"{job.folder}:{os.environ['PATH']}"}
    job.generate("--levels", 10)
    execute("bash", JOBS / f"{script}.sbatch", job.config, "Run.Backend=reference", "run.resume=no", env=environment)
    assert job.report().attributes["backend"] == "reference"
