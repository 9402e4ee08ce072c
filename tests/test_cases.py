"""Real spectra and hard inputs, against an independent solver's answers."""

import json
import re

import h5py
import numpy as np
import pytest
from fermisolve import Status
from support import DATA, PROGRAM, SHARED_CASES, assert_same_results, execute, launcher

CASES = {
    config.parent.name: config.parent
    for folder in (DATA / "cases", SHARED_CASES)
    for config in sorted(folder.glob("*/config.ini"))
}
WITH_NATIVE = {name: case for name, case in CASES.items() if (case / "native").is_dir()}


SCRIPTED = {
    f"{kind}/{expected.parent.name}": expected.parent
    for folder in (DATA, SHARED_CASES)
    for kind in (
        "misread",
        "import",
        "tetrahedra",
        "defects",
        "runs",
        "tables",
        "interpolation",
        "hamiltonians",
        "transport",
    )
    for expected in sorted(folder.glob(f"{kind}/*/expected.json"))
}
DOPED_THROUGH_ELECTRONS = {"fd-boltztrap1-sc2pbs4"}


def check_case(job, case, backend, ranks):
    expected = json.loads((case / "expected.json").read_text())
    job.config = case / "config.ini"
    report = job.solve(f"output.file={job.output}", f"run.backend={backend}", expect=expected["exit"], ranks=ranks)
    assert bool(report.warnings) == (case.name in DOPED_THROUGH_ELECTRONS), report.warnings
    assert list(report.mu.shape) == expected["shape"]
    for index, row in enumerate(expected["rows"]):
        assert Status(report.status.flat[index]).name.lower() == row["status"]
        assert "mu" in row or np.isnan(report.mu.flat[index])
        for key in row.keys() & {"mu", "energy", "entropy", "peer_mu"}:
            value = report[key.removeprefix("peer_")].flat[index]
            assert value == pytest.approx(float(row[key]), rel=0, abs=row.get(f"{key}_tolerance", 0)), (index, key)


@pytest.mark.parametrize("name", CASES)
def test_case(job, any_backend, name):
    check_case(job, CASES[name], any_backend, 0)


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith(("fd-", "sweep-"))])
def test_case_on_several_ranks(job, backend, name):
    check_case(job, CASES[name], backend, 3 if name.startswith("sweep-") else 4)


@pytest.mark.parametrize("name", WITH_NATIVE)
def test_native_files_reproduce_the_case(job, name):
    case = WITH_NATIVE[name]
    assert job.command("import", "-o", job.input, *sorted((case / "native").iterdir())).stderr == ""
    rows = json.loads((case / "expected.json").read_text())["rows"]
    np.testing.assert_allclose(job.solve().mu, [row["mu"] for row in rows], rtol=0, atol=2e-6)


def check_values(job, values):
    with h5py.File(job.output) as file:
        for path, wanted in values.items():
            got, statuses = file[path][()].ravel(), h5py.check_enum_dtype(file[path].dtype)
            right = np.array([statuses[name] for name in wanted["is"]] if statuses else wanted["is"], float)
            room = np.asarray(wanted.get("within", 0)) + np.asarray(wanted.get("relative", 0)) * np.nan_to_num(
                abs(right), posinf=0
            )
            assert got.shape == right.shape, path
            with np.errstate(invalid="ignore"):
                assert ((abs(got - right) <= room) | (got == right) | (np.isnan(got) & np.isnan(right))).all(), (
                    path,
                    got,
                    right,
                )


def check_script(job, case, backend, ranks=0):
    """Each run imports files or solves the case's config, and must exit, speak and answer as it says."""
    for run in json.loads((case / "expected.json").read_text())["runs"]:
        done, said = None, ""
        if "import" in run:
            done = execute(PROGRAM, "import", "-o", job.input, *run["import"], cwd=case, expect=None)
            said = done.stdout + done.stderr
        if not done or done.returncode == 0:
            config = job.config if done else case / "config.ini"
            keys = f"output.file={job.output}", f"run.backend={backend}", *run.get("keys", [])
            done = execute(*launcher(ranks), PROGRAM, config, *keys, cwd=case, expect=None)
            said += done.stdout + done.stderr
        assert done.returncode == run.get("exit", 0), said
        assert re.search(run.get("says", ""), said.replace(str(case), "").replace(str(job.folder), ""), re.IGNORECASE)
        if "values" in run:
            check_values(job, run["values"])


@pytest.mark.parametrize("name", SCRIPTED)
def test_scripted_case(job, any_backend, name):
    check_script(job, SCRIPTED[name], any_backend)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in SCRIPTED
        if name.startswith(("tetrahedra", "defects", "interpolation", "hamiltonians", "transport"))
    ],
)
def test_scripted_case_gives_the_same_bits_on_three_ranks(job, backend, name):
    check_script(job, SCRIPTED[name], backend)
    alone = job.report()
    check_script(job, SCRIPTED[name], backend, ranks=3)
    assert_same_results(job.report(), alone)
