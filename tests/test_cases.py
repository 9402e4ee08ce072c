"""Real spectra and hard inputs, against an independent solver's answers."""

import json

import numpy as np
import pytest
from fermisolve import Status
from support import DATA, SHARED_CASES

CASES = {
    config.parent.name: config.parent
    for folder in (DATA / "cases", SHARED_CASES)
    for config in sorted(folder.glob("*/config.ini"))
}
WITH_NATIVE = {name: case for name, case in CASES.items() if (case / "native").is_dir()}


def check_case(job, case, backend, ranks):
    expected = json.loads((case / "expected.json").read_text())
    job.config = case / "config.ini"
    report = job.solve(f"output.file={job.output}", f"run.backend={backend}", expect=expected["exit"], ranks=ranks)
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
    job.command("import", "-o", job.input, *sorted((case / "native").iterdir()))
    rows = json.loads((case / "expected.json").read_text())["rows"]
    np.testing.assert_allclose(job.solve().mu, [row["mu"] for row in rows], rtol=0, atol=2e-6)
