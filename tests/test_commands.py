"""generate, show, bench, the report's contents, and stored files of each released format."""

import csv
import io
import shutil

import fermisolve
import h5py
import numpy as np
import pytest
from support import DATA, assert_same_bits


def test_help_and_version(job):
    assert job.command("--version", ranks=2).stdout == f"fermisolve {fermisolve.__version__}\n"
    for command in ("generate", "import", "show", "bench"):
        assert command in job.command("--help").stdout
        assert job.command(command, "--help").stdout.startswith(f"usage: fermisolve {command}")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "--help"),
        (("--frobnicate",), "no option --frobnicate"),
        (("genrate",), "no command genrate"),
        (("generate",), "-o"),
        (("generate", "-o", "a.h5", "--systems", "many"), "--systems"),
        (("generate", "-o", "a.h5", "--levels"), "needs a value"),
        (("show", "config.ini"), "not an HDF5 file"),
        (("bench", "--only", "nothing"), "not one of"),
        (("config.ini", "threads=2"), "section.key=value"),
    ],
)
def test_bad_commands(job, words, cause):
    assert cause in job.refused_command(*words)


def test_generate_is_seeded(job):
    def levels(*options):
        with h5py.File(job.generate("--systems", 3, "--levels", 50000, *options).input) as file:
            return file["levels"][()]

    plain = levels()
    assert_same_bits(levels("--gzip", 1), plain)
    assert_same_bits(levels("--float32"), plain.astype("f4"))
    assert (levels("--seed", 2) != plain).all()
    assert (np.diff(levels("--arrange", "sorted")) > 0).all()
    assert levels("--ragged").ndim == 1
    np.testing.assert_allclose(job.generate("--systems", 3, "--gap", 1).solve().mu, 1, atol=0.01)


def test_the_report_and_the_terminal(job):
    job.write(levels=[[0.0, 1.0]] * 3, electrons=[1, 0, 5], kT=0.1)
    done = job.run("run.validate=all", "run.backend=cpu", expect=3, ranks=2)
    assert "1 ok, 1 empty, 1 bad_electrons" in done.stdout and "rank 1 on " in done.stdout
    report = job.report()
    assert set(report.results) == {"mu", "energy", "entropy", "free_energy", "residual", "status"}
    assert set(report.timing) == {
        "wall",
        "pipeline",
        "read",
        "upload",
        "compute",
        "download",
        "write",
        "systems",
        "bytes",
        "sent",
        "host",
        "device",
    }
    assert all(values.shape == (2,) for values in report.timing.values())
    assert (report.validation["systems"], report.attributes["format_version"], report.attributes["backend"]) == (
        3,
        1,
        "cpu",
    )
    assert h5py.check_enum_dtype(report.status.dtype) == {status.name.lower(): status for status in fermisolve.Status}


def test_bench_runs_and_checks_every_workload(job, backend, monkeypatch):
    if backend == "cpu":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    job.command("bench", "--quick", "--scratch", job.folder)
    rows = list(csv.DictReader(io.StringIO((job.folder / "bench.csv").read_text())))
    assert any("resident" in row["workload"] for row in rows) == (backend == "gpu")
    assert all(int(row["checked"]) > 0 for row in rows if not row["workload"].startswith("ceiling"))
    assert sorted(path.name for path in job.folder.iterdir()) == ["bench.csv", "config.ini"]


@pytest.mark.parametrize("folder", sorted(DATA.glob("format-*")), ids=lambda folder: folder.name)
def test_stored_files_of_a_released_format(job, folder):
    shutil.copytree(folder, job.folder, dirs_exist_ok=True)
    stored = job.report()
    assert job.command("show", job.output, "--csv").stdout == (folder / "report.csv").read_text()
    again = job.solve()
    assert list(again.names) == list(stored.names)
    for name in stored.results.keys() - {"names", "residual", "formula", "smearing"}:
        floor = 1e-12 if name == "heat_capacity" else 1e-200  # it is a difference of large terms
        if stored[name].ndim == stored.mu.ndim + 2:  # a tensor's accuracy is that of its largest element
            floor = 1e-9 * abs(stored[name]).max()
        np.testing.assert_allclose(again[name], stored[name], rtol=1e-9, atol=floor)


def test_a_report_from_a_later_release_is_refused(job):
    job.generate("--levels", 10).run()
    with h5py.File(job.output, "r+") as file:
        file.attrs["format_version"] = 2
    assert "format version 2" in job.refused_command("show", job.output)
    with pytest.raises(ValueError, match="format version 2"):
        job.report()
