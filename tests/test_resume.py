"""Stopping, killing and resuming."""

import contextlib
import fcntl
import io
import os
import random
import signal
import subprocess
import time

import fermisolve
import h5py
import pytest
from support import FAULTY, assert_same_results, launcher

SETTINGS = ("run.chunk_size=8KiB", "run.threads=1", "run.checkpoint_interval=0.01")
SYSTEMS = 300


def signal_all(process, number, spare=None):
    """Reaches mpirun's ranks too, which have process groups of their own."""
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(pid) == process.pid and pid != spare:
                os.kill(pid, number)


@contextlib.contextmanager
def slow_run(job, *overrides, ranks=0, delay=20000):
    """Gives the process once it has printed its banner."""
    with subprocess.Popen(
        [*launcher(ranks), FAULTY, job.config, *SETTINGS, *overrides],
        env=os.environ | {"READ_DELAY": str(delay), "TMPDIR": str(job.folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            assert process.stdout.readline().startswith("fermisolve"), process.stderr.read()
            yield process
        finally:
            signal_all(process, signal.SIGKILL)


def wait_for_the_locks(job):
    """A killed rank can outlive its launcher while it is in a write to the disk."""
    for path in job.folder.glob("report.h5.partial*"):
        with contextlib.suppress(FileNotFoundError), open(path) as file:
            fcntl.flock(file, fcntl.LOCK_EX)


def has_results(partial):
    with h5py.File(io.BytesIO(partial.read_bytes())) as file:
        return file["checkpoint"][()].any()


def stop_midway(job, *overrides, ranks=0, number=signal.SIGUSR1):
    with slow_run(job, *overrides, ranks=ranks) as process:
        while not has_results(job.partial):
            time.sleep(0.01)
        signal_all(process, number, spare=process.pid if ranks else None)  # not every mpirun forwards signals
        printed, errors = process.communicate(timeout=60)
    assert process.returncode == 4, printed + errors
    assert errors.count("run.resume=true") == 1
    assert job.partial.exists() and not job.output.exists()


@pytest.fixture
def job(job, request):
    if "sweep" not in request.node.name:
        job.config.write_text(job.config.read_text() + "[output]\noccupations = true\n")
    return job.generate("--systems", SYSTEMS, "--levels", 1000)


@pytest.mark.parametrize(
    ("number", "ranks", "later_ranks"), [(signal.SIGUSR1, 2, 3), (signal.SIGTERM, 0, 2), (signal.SIGINT, 0, 0)]
)
def test_a_signal_stops_and_resume_continues(job, backend, number, ranks, later_ranks):
    stop_midway(job, f"run.backend={backend}", ranks=ranks, number=number)
    resumed = job.solve(*SETTINGS[1:], f"run.backend={backend}", "run.resume=true", ranks=later_ranks)
    assert 0 < resumed.attributes["resumed"] == SYSTEMS - resumed.timing["systems"].sum()
    assert not job.partial.exists()
    assert_same_results(resumed, job.solve(*SETTINGS, f"run.backend={backend}"))


@pytest.mark.parametrize(("first", "then"), [("all", "root"), ("root", "all"), ("all", "all")])
def test_resuming_with_other_writers(job, first, then):
    stop_midway(job, f"output.writers={first}", ranks=2)
    resumed = job.solve(*SETTINGS, f"output.writers={then}", "run.resume=true", ranks=3)
    assert resumed.attributes["resumed"] > 0
    assert_same_results(resumed, job.solve(*SETTINGS))


def test_a_sweep_of_defects_resumes(job):
    table = job.folder / "defects.csv"
    table.write_text("name,charge,energy,sites\na,1,0.1,1\n")
    settings = f"defects.file={table}", "defects.vbm=0.5", "input.volume=50", "sweep.anneal_temperature=700, 800"
    stop_midway(job, *settings, ranks=2)
    table.write_text("name,charge,energy,sites\na,1,0.2,1\n")
    assert "has changed" in job.refusal(*settings, "run.resume=true")
    table.write_text("name,charge,energy,sites\na,1,0.1,1\n")
    resumed = job.solve(*settings, "run.resume=true", ranks=3)
    assert resumed.attributes["resumed"] > 0
    assert_same_results(resumed, job.solve(*settings))


def test_a_signal_that_the_parent_blocked_still_stops(job):
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    try:
        stop_midway(job)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def test_a_sweep_resumes(job):
    axes = "sweep.kT=linspace(0.01, 0.1, 7)", "sweep.excess=linspace(-9, 9, 5)"
    stop_midway(job, *axes, ranks=2)
    resumed = job.solve(*axes, "run.resume=true", ranks=3)
    assert resumed.attributes["resumed"] > 0
    assert_same_results(resumed, job.solve(*axes))


def test_a_sweep_stops_between_two_points(job):
    """One run of this sweep's points would outlast the wait many times over."""
    job.generate("--systems", 1, "--levels", 3000000)
    with slow_run(
        job, "sweep.kT=linspace(0.01, 0.1, 9999)", "run.backend=cpu", "solver.smearing=cold", delay=0
    ) as process:
        time.sleep(0.5)
        process.send_signal(signal.SIGUSR1)
        assert process.wait(60) == 4


@pytest.mark.parametrize("writers", ["root", "all"])
def test_kills_at_random_moments(job, long_run, writers):
    whole, rng = job.solve(*SETTINGS, "run.backend=cpu"), random.Random(16)
    kills = carried = 0
    while kills < (100 if long_run else 10):
        job.output.unlink()
        while not job.output.exists():
            with slow_run(
                job,
                "run.backend=cpu",
                "run.resume=true",
                f"output.writers={writers}",
                ranks=rng.choice([0, 0 if writers == "root" else 2, 2, 3]),
                delay=800,
            ) as process:
                time.sleep(rng.uniform(0, 0.15 if writers == "root" else 0.3))
                signal_all(process, signal.SIGKILL)
                kills += process.wait() != 0
            wait_for_the_locks(job)
        assert_same_results(job.report(), whole)
        carried += job.report().attributes["resumed"]
    assert carried > 0


def test_a_change_is_refused_by_name(job):
    stop_midway(job)
    for change in ("input.kT=0.03", "solver.smearing=cold", "output.properties=true", "run.backend=reference"):
        assert change.split("=")[0] + " has changed" in job.refusal(*SETTINGS, "run.resume=true", change)
    assert "unfinished run" in job.refused_command("show", job.partial)
    job.generate("--systems", SYSTEMS, "--levels", 1000, "--seed", 2)
    assert "input.file has changed" in job.refusal(*SETTINGS, "run.resume=true")
    assert job.solve().attributes["resumed"] == 0


def change_in_place(job):
    """Keeps the size and the time stamp."""
    stamp = job.input.stat()
    with h5py.File(job.input, "r+", locking=False) as file:
        file["levels"][...] += 1
    os.utime(job.input, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert job.input.stat().st_size == stamp.st_size


def test_another_file_of_the_same_size_and_time(job):
    stop_midway(job)
    change_in_place(job)
    assert "input.file has changed" in job.refusal(*SETTINGS, "run.resume=true")


def test_an_input_rewritten_during_the_run(job):
    with slow_run(job, delay=5000) as process:
        process.send_signal(signal.SIGSTOP)
        change_in_place(job)
        process.send_signal(signal.SIGCONT)
        assert "changed during the run" in process.communicate(timeout=60)[1]
    assert process.returncode == 1 and not job.output.exists() and not job.partial.exists()


def test_starting_afresh_keeps_the_earlier_checkpoint(job):
    stop_midway(job)
    whole = job.solve(*SETTINGS)
    assert "report.h5.partial.1" in whole.warnings[0]
    job.partial.with_suffix(".partial.1").rename(job.partial)
    resumed = job.solve(*SETTINGS, "run.resume=true")
    assert resumed.attributes["resumed"] > 0
    assert_same_results(resumed, whole)


def test_with_nothing_to_resume_it_starts_afresh(job):
    assert job.solve("run.resume=true").timing["systems"].sum() == SYSTEMS


def test_two_runs_cannot_share_an_output(job):
    with slow_run(job, delay=100000):
        assert "another run is writing" in job.run(expect=2).stderr


def test_unsolved_results_do_not_read_as_ok(job):
    job.generate("--systems", SYSTEMS, "--levels", 1000)
    stop_midway(job, "run.backend=cpu")
    with h5py.File(job.partial) as file:
        status, mu = file["status"][()], file["mu"][()]
    assert set(status) == {fermisolve.Status.OK, fermisolve.Status.NOT_CONVERGED}
    assert (abs(mu[status == 0] - 0.5) < 0.1).all()


def test_a_run_publishes_only_its_own_file(job):
    job.generate("--systems", SYSTEMS, "--levels", 1000)
    with slow_run(job, "run.backend=cpu", delay=5000) as first:
        first.send_signal(signal.SIGSTOP)
        job.partial.unlink()
        with slow_run(job, "run.backend=cpu", delay=5000) as second:
            second.send_signal(signal.SIGSTOP)
            first.send_signal(signal.SIGCONT)
            assert first.wait(60) == 1 and "removed or replaced" in first.stderr.read()
            assert not job.output.exists()
            second.send_signal(signal.SIGCONT)
            assert second.wait(60) == 0
    assert (abs(job.report().mu - 0.5) < 0.1).all()
