"""A fault on one rank ends all of them with one message, and leaves an earlier report alone."""

import os
import resource
import shutil
import subprocess

import numpy as np
import pytest
from support import FAULTY, PROGRAM, assert_same_results, only_message

SETTINGS = ("run.chunk_size=16KiB", "run.threads=1", "output.occupations=true")


def run_with_fault(job, backend, fault, rank, after, *more, expect=1):
    environment = os.environ | {"FAULT": fault, "FAULT_RANK": str(rank), "FAULT_AFTER": str(after)}
    return job.run(
        *SETTINGS, f"run.backend={backend}", *more, program=FAULTY, ranks=3, env=environment, expect=expect, timeout=60
    )


def check_fault(job, backend, fault, rank, after, cause, *more):
    whole = job.generate("--systems", 90, "--levels", 1000).solve(*SETTINGS, f"run.backend={backend}")
    earlier = job.output.read_bytes()
    message = only_message(run_with_fault(job, backend, fault, rank, after, *more))
    assert cause in message
    assert rank == 0 or f"rank {rank} on " in message
    assert job.output.read_bytes() == earlier
    resumed = job.solve(*SETTINGS, f"run.backend={backend}", "run.resume=true")
    assert_same_results(resumed, whole)
    return resumed


@pytest.mark.parametrize(
    ("fault", "rank", "after", "cause"),
    [
        ("short read", 2, 5, "short read"),
        ("read error", 1, 1, "Input/output error"),
        ("full disk", 0, 25, "No space left"),  # while the others are at work
    ],
)
@pytest.mark.parametrize("writers", ["root", "all"])
def test_file_faults(job, backend, fault, rank, after, cause, writers):
    check_fault(job, backend, fault, rank, after, cause, f"output.writers={writers}")


def test_a_full_disk_under_another_writer(job, backend):
    check_fault(job, backend, "full disk", 2, 5, "No space left", "output.writers=all")


@pytest.mark.parametrize(
    ("systems", "levels", "smearing"), [(1, 300, "cold"), (1, 400000, "fermi-dirac"), (2, 131072, "cold")]
)
def test_default_validation_always_checks_something(job, backend, systems, levels, smearing):
    job.generate("--systems", systems, "--levels", levels)
    settings = f"run.backend={backend}", f"solver.smearing={smearing}"
    assert job.solve(*settings).validation["systems"] > 0
    assert "validation failed" in only_message(
        job.run(*settings, program=FAULTY, env=os.environ | {"FAULT": "wrong result"}, expect=1)
    )


@pytest.mark.parametrize("smearing", ["tetrahedra", "tetrahedra-optimized"])
def test_default_validation_of_a_large_mesh(job, backend, smearing):
    waves = np.cos(2 * np.pi * np.arange(16) / 16)
    levels = (waves[:, None, None] + waves[:, None] + waves)[..., None] + [-20, 0, 20, 40, 60, 80]
    job.write(levels=levels[None], reciprocal=np.eye(3), electrons=2.7, kT=0)
    settings = f"run.backend={backend}", f"solver.smearing={smearing}"
    assert (
        job.solve(*settings).validation["systems"] == job.solve(*settings, "input.kT=0.01").validation["systems"] == 1
    )
    assert "validation failed" in only_message(
        job.run(*settings, program=FAULTY, env=os.environ | {"FAULT": "far result"}, expect=1)
    )


@pytest.mark.parametrize("writers", ["root", "all"])
def test_results_that_fail_validation_are_not_kept(job, backend, writers):
    settings = "run.validate=all", f"output.writers={writers}"
    resumed = check_fault(job, backend, "wrong result", 1, 3, "validation failed for system", *settings)
    assert resumed.attributes["resumed"] == 0


def test_validation_covers_the_properties(job, backend):
    check_fault(job, backend, "wrong property", 1, 3, ": its n is ", "run.validate=all", "output.properties=true")


@pytest.mark.parametrize(
    ("fault", "cause"), [("device memory", "too little device memory"), ("device error", "GPU error")]
)
def test_device_faults(job, gpu, fault, cause):
    check_fault(job, gpu, fault, 1, 2, cause)


def test_reads_that_return_part_of_the_data_are_no_fault(job):
    whole = job.generate("--systems", 90, "--levels", 1000).solve(*SETTINGS, "run.backend=cpu")
    run_with_fault(job, "cpu", "split reads", 1, 0, expect=0)
    assert_same_results(job.report(), whole)


def test_too_little_space_shows_before_solving(job):
    job.generate("--systems", 90, "--levels", 10000)
    before = job.listing()
    done = job.run(*SETTINGS, expect=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)))
    assert "too large" in only_message(done)
    assert done.stdout == "" and job.listing() == before


@pytest.mark.parametrize(
    ("path", "cause"), [("missing/report.h5", "No such file"), (".", "folder"), ("/dev/null", "not a regular file")]
)
def test_an_output_that_cannot_be_written(job, path, cause):
    assert cause in job.generate("--levels", 10).refusal(f"output.file={path}", ranks=2)


@pytest.mark.usefixtures("no_gpu")
def test_without_a_gpu(job):
    assert "backend  cpu, because there is no GPU to use: " in job.generate("--levels", 10).run().stdout
    assert "no GPU to use" in only_message(job.run("run.backend=gpu", expect=1, ranks=2))


@pytest.mark.usefixtures("no_gpu")
def test_a_gpu_that_cannot_be_opened(job):
    done = job.generate("--levels", 10).run(program=FAULTY, env=os.environ | {"FAULT": "unusable device"})
    assert "backend  cpu, because there is no GPU to use: " in done.stdout


@pytest.mark.parametrize(("fault", "status"), [("failed publishing", 1), ("killed while publishing", 9)])
def test_a_fault_while_publishing_loses_nothing(job, fault, status):
    whole = job.generate("--systems", 90, "--levels", 100).solve(*SETTINGS)
    job.run(*SETTINGS, program=FAULTY, env=os.environ | {"FAULT": fault, "FAULT_AFTER": "2"}, expect=status)
    resumed = job.solve(*SETTINGS, "run.resume=true")
    assert resumed.attributes["resumed"] == 90
    assert_same_results(resumed, whole)
    assert sorted(path.name for path in job.folder.iterdir()) == ["config.ini", "input.h5", "report.h5"]


def test_ranks_with_different_configs(job):
    job.generate("--levels", 10)
    for change in "input.kT=0.5", "output.file=other.h5":
        message = job.refused_command(job.config, ":", "-np", 1, PROGRAM, job.config, change, ranks=1)
        assert change.split("=")[0] in message and "same config" in message


def test_another_mpis_launcher(job):
    message = job.generate("--levels", 10).refusal(env=os.environ | {"PMI_RANK": "0", "PMI_SIZE": "2"})
    assert "launcher belongs to another MPI" in message


def test_hdf5s_own_locking(job, monkeypatch):
    monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "TRUE")
    assert job.generate("--levels", 10).solve().status.max() == 0


def test_an_output_behind_a_dangling_link(job):
    (job.folder / "elsewhere").mkdir()
    job.output.symlink_to("elsewhere/results.h5")
    job.generate("--levels", 10).run()
    assert job.output.is_symlink() and (job.folder / "elsewhere" / "results.h5").is_file()


def test_a_message_is_never_cut_inside_a_character(job):
    for start in "", "a":
        done = subprocess.run([PROGRAM, job.config, f"input.{start}{'é' * 50}=1"], capture_output=True)
        assert "é" * 25 in done.stderr.decode()


def test_an_oversized_report_takes_no_space(job):
    """Each of its 10^10 results has over 100 bytes."""
    if shutil.disk_usage(job.folder).free > 10**12:
        pytest.skip("the largest report fits on this disk")
    job.write(levels=np.zeros((10000, 1)), electrons=0.5)
    sweep = "sweep.kT=linspace(1,2,1000)", "sweep.excess=linspace(0,0.1,1000)", "output.properties=true"
    assert "GB are free" in only_message(job.run(*sweep, expect=1))
    assert sorted(path.name for path in job.folder.iterdir()) == ["config.ini", "input.h5"]
