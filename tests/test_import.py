"""The import command. test_cases.py checks it on the programs' own files."""

import gzip

import h5py
import numpy as np
import pytest
from native_files import write_vaspout, write_vasprun
from support import DATA, SHARED_CASES

BANDS, THIRDS = [[[0, 2], [-0.5, 2.5], [-1, 3]]], [1 / 3] * 3  # symmetric about 1
ESPRESSO = DATA / "cases" / "cold-qe-si" / "native" / "data-file-schema.xml.gz"
both_vasp_formats = pytest.mark.parametrize("write", [write_vasprun, write_vaspout])


def imported(job, *words):
    job.command("import", "-o", job.input, *words)
    return job.solve("output.properties=true")


def refusal(job, *words):
    return job.refused_command("import", "-o", job.input, *words)


@both_vasp_formats
def test_rounded_weights_leave_an_insulator_undoped(job, write):
    report = imported(job, write(job.folder / "run", BANDS, THIRDS, ISMEAR=-1, SIGMA=0.01))
    assert report.mu[0] == pytest.approx(1, rel=1e-12)
    assert report.energy[0] == pytest.approx(-1, rel=1e-12)
    assert (report.native_mu[0], report.attributes["smearing"]) == (0.25, "fermi-dirac")
    assert report.n_cm3[0] == pytest.approx(report.n[0] / 40.5e-24, rel=1e-12)


@both_vasp_formats
def test_spins_and_spinors(job, write):
    spinor = write(job.folder / "spinor", BANDS, THIRDS, NELECT=1, LSORBIT="T", ISMEAR=0)
    two_spins = [BANDS[0], np.add(BANDS[0], 0.5)]
    free = write(job.folder / "free", two_spins, THIRDS, ISMEAR=0)
    fixed = write(job.folder / "fixed", two_spins, THIRDS, NELECT=1.5, NUPDOWN=0.5, ISMEAR=0, SIGMA=0.01)
    report = imported(job, spinor.name, free.name, fixed.name)
    assert list(report.names) == ["spinor", "free", "fixed (up)", "fixed (down)"]
    np.testing.assert_allclose(report.mu, [1, 1.25, 1, 0], atol=1e-12)


def test_vaspout_takes_vasps_defaults(job):
    job.command("import", "-o", job.input, write_vaspout(job.folder / "vaspout.h5", BANDS, THIRDS))
    with h5py.File(job.input) as file:
        assert (file.attrs["smearing"], file.attrs["order"], file["kT"][0]) == ("methfessel-paxton", 1, 0.2)


@both_vasp_formats
@pytest.mark.parametrize(("ismear", "cause"), [(-5, "tetrahedra"), (-2, "fixed occupations")])
def test_a_foreign_smearing_is_replaced_only_on_request(job, write, ismear, cause):
    path = write(job.folder / "run", BANDS, THIRDS, ISMEAR=ismear)
    assert cause in refusal(job, path) and "--smearing" in refusal(job, path)
    assert imported(job, "--smearing", "fermi-dirac", "--temperature", 300, path).mu[0] == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize("path", [DATA / "abinit-occopt4-GSR.nc.gz", *SHARED_CASES.glob("native-only/*")])
def test_abinits_own_smearing_is_refused_by_name(job, path):
    assert f"{path.name}: the run used occopt 4" in refusal(job, path)


def test_conflicting_smearings(job):
    message = refusal(job, write_vasprun(job.folder / "vasprun.xml", BANDS, THIRDS), ESPRESSO)
    assert all(word in message for word in ("vasprun.xml", ESPRESSO.name, "cold", "gaussian"))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("source", [ESPRESSO, DATA / "cases" / "fd-abinit-al-hot" / "native" / "DS1_GSR.nc.gz"])
def test_a_file_cut_short_keeps_the_earlier_output(job, source, zipped):
    content, path = source.read_bytes() if zipped else gzip.decompress(source.read_bytes()), job.folder / "native"
    path.write_bytes(content)
    job.command("import", "-o", job.input, path)
    path.write_bytes(content[: len(content) // 2])
    assert f"{path}: the file is cut short" in refusal(job, source, path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" vasp.6.4 OUTCAR\n", "no known kind"),
        (b"<html/>", "no known kind"),
        (b"CDF\x02" + bytes(40), "netCDF-3"),
        (b"<modeling></modeling>", "no eigenvalues"),
        (b"<modeling>" + b"<a>" * 100, "nested too deeply"),
    ],
)
def test_files_of_no_use(job, content, cause):
    (job.folder / "native").write_bytes(content)
    assert "native: " in refusal(job, "native") and cause in refusal(job, "native")


def test_numbers_that_fortran_could_not_print(job):
    path = write_vasprun(job.folder / "vasprun.xml", BANDS, THIRDS)
    path.write_text(path.read_text().replace("2.5000", "*******"))
    assert "is not a number" in refusal(job, path)


def test_the_output_may_not_be_a_native_file(job):
    assert "one of the files" in refusal(job, write_vaspout(job.input, BANDS, THIRDS))
