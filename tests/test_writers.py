"""Who writes the report, and on which hosts, changes none of it."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from support import PROGRAM, assert_same_results, execute, only_message

OUTPUTS = ("output.occupations=true", "output.properties=true", "run.chunk_size=64KiB")


def test_all_ranks_write_what_one_does(job, backend):
    job.generate("--systems", 700, "--levels", 1000, "--ragged")
    alone = job.solve(*OUTPUTS, f"run.backend={backend}")
    for writers, ranks in ("root", 3), ("all", 2), ("all", 3):
        report = job.solve(*OUTPUTS, f"run.backend={backend}", f"output.writers={writers}", ranks=ranks)
        assert_same_results(report, alone)
        assert report.attributes["writers"] == writers
    assert sorted(path.name for path in job.folder.iterdir()) == ["config.ini", "input.h5", "report.h5"]


def test_all_ranks_write_to_a_long_path_with_a_colon(job):
    alone = job.generate("--levels", 100).solve()
    job.output = job.folder / ("a" * 200) / ("ufs:" + "b" * 100) / "report.h5"
    job.output.parent.mkdir(parents=True)
    assert_same_results(job.solve("output.writers=all", f"output.file={job.output}", ranks=2), alone)


def test_what_reaches_rank_0(job):
    for systems in 20000, 200000:
        job.generate("--systems", systems, "--levels", 50)
        gathered, apart = (job.solve(f"output.writers={name}", ranks=2).timing for name in ("root", "all"))
        assert 41 <= gathered["sent"][1] / gathered["systems"][1] < 42
        assert apart["sent"][1] < 3000


def test_only_a_large_report_has_many_writers(job):
    job.generate("--systems", 140)
    assert job.solve(ranks=2).attributes["writers"] == "root"
    assert job.solve("output.occupations=true", ranks=2).attributes["writers"] == "all"


def test_every_rank_gets_some_of_each_end_of_the_file(job):
    """The first quarter's systems are three times as long, and each rank's mean length shows its part of them."""
    offsets = np.cumsum([0] + [1500] * 1000 + [500] * 3000)
    job.write(levels=np.random.default_rng(80).random(offsets[-1]), offsets=offsets, electrons=100, kT=0.1)
    timing = job.solve("run.backend=cpu", ranks=2).timing
    np.testing.assert_allclose(timing["bytes"] / timing["systems"], 8 * 750, rtol=0.1)


# Two hosts: each has its own network, name and /dev/shm, and they share a cable.
HOSTS = """
set -e
mount -t tmpfs none /run
for n in 1 2; do ip netns add host$n; ip -n host$n link set lo up; done
ip link add cable1 netns host1 type veth peer name cable2 netns host2
for n in 1 2; do ip -n host$n address add 192.0.2.$n/24 dev cable$n; ip -n host$n link set cable$n up; done
exec ip netns exec host1 unshare --uts sh -c 'hostname host1; exec "$@"' - "$@"
"""
AGENT = """#!/bin/sh
shift
exec ip netns exec host2 unshare --uts --mount sh -c "hostname host2; mount -t tmpfs none /dev/shm; {apart} $*"
"""


def across_hosts(job, *settings, shared, **options):
    agent, folder = job.folder / "agent", job.output.parent
    agent.write_text(AGENT.format(apart="" if shared else f"mount -t tmpfs none {folder};"))
    agent.chmod(0o755)
    launch = "mpirun", "--quiet", "--mca", "plm_rsh_agent", agent, "--mca", "btl", "self,tcp", "--bind-to", "none"
    words = (
        *launch,
        "--host",
        "192.0.2.1:1,192.0.2.2:2",
        "-np",
        3,
        PROGRAM,
        job.config,
        f"output.file={job.output}",
        *settings,
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SLURM")}
    done = execute(
        "unshare", "--mount", "--net", "sh", "-c", HOSTS, "-", *words, env=environment, timeout=90, **options
    )
    # On a busy machine, mpirun itself may warn that its agent started too soon.
    done.stderr = "".join(line for line in done.stderr.splitlines(True) if "plm:rsh: Warning: setpgid" not in line)
    return done


def has_namespaces():
    probe = ["unshare", "--mount", "--net", "sh", "-c", HOSTS, "-", "true"]
    return shutil.which("ip") and subprocess.run(probe, capture_output=True).returncode == 0


@pytest.mark.skipif(not has_namespaces(), reason="network namespaces need root, iproute2 and veth")
@pytest.mark.parametrize("shared", [True, False])
def test_two_hosts(job, shared):
    alone = job.generate("--systems", 140).solve(*OUTPUTS, "run.backend=cpu")
    job.output = job.folder / "results" / "report.h5"
    job.output.parent.mkdir()
    across_hosts(job, *OUTPUTS, "run.backend=cpu", shared=shared)
    report = job.report()
    assert_same_results(report, alone)
    assert list(report.timing["host"]) == ["host1", "host2", "host2"]
    assert report.attributes["writers"] == ("all" if shared else "root")
    if not shared:
        assert "output.writers" in only_message(across_hosts(job, "output.writers=all", shared=False, expect=2))
        assert_same_results(job.report(), alone)
