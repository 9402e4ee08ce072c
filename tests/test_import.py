"""The import command. test_cases.py checks it on the programs' own files."""

import bz2
import gzip
import itertools
import lzma
import re
import shutil

import h5py
import numpy as np
import pytest
from native_files import write_doscar, write_eigenval, write_outcar, write_vaspout, write_vasprun
from support import DATA, SHARED_CASES, warnings_of

BANDS, THIRDS = [[[0, 2], [-0.5, 2.5], [-1, 3]]], [1 / 3] * 3  # symmetric about 1
ESPRESSO = DATA / "cases" / "cold-qe-si" / "native" / "data-file-schema.xml.gz"
NATIVE = DATA / "native"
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
def test_a_foreign_smearing_is_replaced_only_on_request(job, write):
    path = write(job.folder / "run", BANDS, THIRDS, ISMEAR=-3)
    assert "ISMEAR = -3" in refusal(job, path) and "--smearing" in refusal(job, path)
    assert imported(job, "--smearing", "fermi-dirac", "--temperature", 300, path).mu[0] == pytest.approx(1, rel=1e-12)


@both_vasp_formats
def test_fixed_occupations_are_zero_temperature(job, write):
    report = imported(job, write(job.folder / "run", BANDS, THIRDS, ISMEAR=-2))
    assert (report.mu[0], report.entropy[0], report.gap[0]) == (1, 0, 2)


@pytest.mark.parametrize(
    "path", [*NATIVE.glob("abinit-*"), *SHARED_CASES.glob("native-only/*")], ids=lambda path: path.name
)
def test_abinits_own_smearings(job, path):
    report = imported(job, path)
    assert report.mu[0] == pytest.approx(report.native_mu[0], abs=1e-8)
    assert (report.formula[0], report.gap[0], report.warnings) == ("Al", 0, ())


@pytest.mark.parametrize("ranks", [0, 2])
def test_runs_keep_their_own_smearings(job, backend, ranks):
    paths = [NATIVE / "qe-relax.xml.gz", *sorted(NATIVE.glob("abinit-*")), NATIVE / "qe-charged.xml.gz"] * 2
    job.command("import", "-o", job.input, *paths)
    report = job.solve(f"run.backend={backend}", "run.validate=all", ranks=ranks)
    np.testing.assert_allclose(report.mu, report.native_mu, atol=1e-8)
    assert list(report.smearing[:5]) == ["cold", "cold", "abinit-occopt4", "abinit-occopt5", "fermi-dirac"]
    assert job.solve("solver.smearing=gaussian").attributes["smearing"] == "gaussian"


@pytest.mark.parametrize("run", ["relax", "charged"])
def test_espressos_text_agrees_with_its_xml(job, run):
    xml, text = (imported(job, NATIVE / f"qe-{run}.{kind}.gz") for kind in ("xml", "out"))
    for name in "mu", "native_mu", "electrons", "volume", "area", "total_energy", "converged", "gap":
        np.testing.assert_allclose(text[name], xml[name], atol=2e-4, err_msg=name)
    assert set(text.formula) == set(xml.formula) == {"Si2"} and not text.warnings + xml.warnings


def test_a_charged_run_keeps_its_gap_and_carriers(job):
    report = imported(job, NATIVE / "qe-charged.xml.gz")
    assert report.electrons[0] == 8 and report.gap[0] > 1
    assert report.n[0] - report.p[0] == pytest.approx(0.1, rel=1e-12)


def test_every_step_on_request(job):
    report = imported(job, "--steps", NATIVE / "qe-relax.out.gz")
    assert len(report.mu) > 4 and report.names[2].endswith("(step 2) (up)")
    np.testing.assert_allclose(report.mu, report.native_mu, atol=2e-4)
    assert len(set(report.total_energy)) == len(report.mu) / 2
    np.testing.assert_allclose(imported(job, "--steps", write_vasprun(job.folder / "run", BANDS, THIRDS)).mu, [10, 1])


def test_espressos_text_without_its_levels(job):
    lines = gzip.decompress((NATIVE / "qe-charged.out.gz").read_bytes()).decode().splitlines()
    (job.folder / "pw.out").write_text("\n".join(line for line in lines if " k(" not in line))
    assert "verbosity = 'high'" in refusal(job, "pw.out")


def test_an_outcars_rounded_width_comes_from_its_occupations(job):
    bands = np.random.default_rng(50).uniform(-0.2, 0.2, (5, 6)).round(4)
    report = imported(job, write_outcar(job.folder / "OUTCAR", np.sort(bands), [1, 2, 2, 2, 1], 0.01, 0.0259))
    assert report.mu[0] == pytest.approx(0.01, abs=1e-5)
    assert (report.formula[0], report.total_energy[0], report.electrons[0], report.warnings) == ("Na2", -3.25, 2, ())


def test_an_eigenvals_occupations_tell_spinors_and_a_fixed_moment(job):
    options, lower = ("--smearing", "gaussian", "--kT", 0.01), [[[1, 0]] * 3]
    for electrons in 1, 2:
        report = imported(job, *options, write_eigenval(job.folder / "EIGENVAL", BANDS, THIRDS, electrons, lower))
        assert (report.mu[0], report.volume[0]) == (pytest.approx(1), 40.5)
    bands, filling = [[[0, 1, 5]] * 3] * 2, [[[1, 1, 0]] * 3, [[0, 0, 0]] * 3]
    assert imported(job, *options, write_eigenval(job.folder / "EIGENVAL", bands, THIRDS, 2, filling)).mu[
        0
    ] == pytest.approx(3)
    assert "--spinors" in refusal(
        job, *options, write_eigenval(job.folder / "EIGENVAL", [[[0, 0, 2, 2]] * 3], THIRDS, 2)
    )
    assert "holds no smearing" in refusal(job, "--spinors", 2, "EIGENVAL")


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
@pytest.mark.parametrize("source", [ESPRESSO, NATIVE / "abinit-occopt4-GSR.nc.gz"], ids=["xml", "netCDF"])
def test_packed_files(job, source, module):
    packed = module.compress(gzip.decompress(source.read_bytes()))
    (job.folder / "native").write_bytes(packed)
    assert imported(job, "native").mu == imported(job, source).mu
    (job.folder / "native").write_bytes(packed[:-6] + b"\0" * 6)
    assert "damaged" in refusal(job, "native")


def test_a_band_path_is_told_from_a_mesh(job):
    def run(kpoints, weights):
        path = write_vaspout(job.folder / "vaspout.h5", [[[0, 2]] * len(weights)], weights)
        with h5py.File(path, "r+") as file:
            file["results/electron_eigenvalues/kpoint_coords"] = kpoints
        return path

    line, axis = np.linspace([0, 0, 0], [0.5, 0, 0.5], 9), np.arange(4) / 4
    path, mesh = np.concatenate([line, line[-1] + line[:, [1, 0, 1]] / 2]), list(itertools.product(axis, axis, axis))
    for kpoints in path, line:
        assert "band path" in refusal(job, run(kpoints, [1] * len(kpoints)))
    imported(job, "--any-kpoints", "vaspout.h5")
    imported(job, run(np.concatenate([mesh, path]), [1] * 64 + [0] * 18))
    for kpoints in mesh, mesh[:4], mesh[:16], np.add(mesh[:32], 0.125):
        imported(job, run(kpoints, [1] * len(kpoints)))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (r'degauss="[^"]*"', 'degauss="1e-2"', "electrons too many"),
        (r"(<occupations size[^>]*>\s*)\S+", r"\g<1>0.5", "stored occupations differ"),
        ("<convergence_achieved>true", "<convergence_achieved>false", "did not converge"),
        (r"<nelec>[^<]*", "<nelec>16", "no empty bands"),
    ],
)
def test_a_run_that_is_not_what_it_seems(job, old, new, cause):
    (job.folder / "run").write_text(
        re.sub(old, new, gzip.decompress((NATIVE / "qe-charged.xml.gz").read_bytes()).decode())
    )
    said = [line for line in warnings_of(job.command("import", "-o", job.input, "run", "run")) if cause in line]
    assert len(said) == 1 and "2 systems, the first, run" in said[0]
    assert said[0].removeprefix("warning: ") in job.solve().warnings


def test_a_folder_gives_one_system_for_each_run(job):
    runs = job.folder / "runs"
    for name in "b", "a", "c/out/si.save", "d":
        (runs / name).mkdir(parents=True)
    write_vasprun(runs / "a" / "vasprun.xml", BANDS, THIRDS)
    for name in "a/OUTCAR", "b/OUTCAR.relax1", "b/OUTCAR.relax2":
        write_outcar(runs / name, BANDS[0], [1, 1, 2], 1, 0.1)
    write_doscar(runs / "b" / "DOSCAR", [0, 1, 2], [1, 1, 1], 1)
    for name, kind in ("c/pw.out", "out"), ("c/out/si.xml", "xml"), ("c/out/si.save/data-file-schema.xml", "xml"):
        shutil.copy(NATIVE / f"qe-charged.{kind}.gz", runs / name)
    (runs / "notes.csv").write_text("1,2\n3,4\n")
    names = [
        "runs/a/vasprun.xml",
        "runs/b/OUTCAR.relax1",
        "runs/b/OUTCAR.relax2",
        "runs/c/out/si.save/data-file-schema.xml",
    ]
    assert list(imported(job, "runs").names) == names
    (runs / "d" / "vasprun.xml").write_text("<modeling><kpoints>")
    assert "runs/d/vasprun.xml: the file is cut short" in refusal(job, "runs")
    assert (
        "skipped runs/d/vasprun.xml: the file is cut short"
        in job.command("import", "-o", job.input, "--skip-bad", "runs", expect=3).stderr
    )
    assert list(job.solve().names) == names


@pytest.mark.parametrize("name", ["qe-relax.out.gz", "abinit-occopt5-classic-GSR.nc.gz"])
@pytest.mark.parametrize("share", [0.3, 0.95])
def test_text_and_classic_netcdf_cut_short(job, name, share):
    content = gzip.decompress((NATIVE / name).read_bytes())
    (job.folder / "native").write_bytes(content[: int(len(content) * share)])
    assert "cut short" in refusal(job, "native")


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
        (b"CDF\x02" + bytes(40), "no known kind"),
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


def test_no_command_overwrites_a_native_file(job):
    job.generate("--levels", 10)
    (job.folder / "dos.csv").write_text("0,1\n1,1\n")
    assert "never overwrites" in job.refused_command("import", "-o", "dos.csv", ESPRESSO)
    for source in (
        *NATIVE.glob("*relax*"),
        *NATIVE.glob("abinit*"),
        write_vaspout(job.folder / "vaspout.h5", BANDS, THIRDS),
    ):
        shutil.copy(source, job.folder / "first")
        for words in (
            ("import", "-o", "first", ESPRESSO),
            ("generate", "-o", "first"),
            (job.config, "output.file=first"),
        ):
            assert "never overwritten" in job.refused_command(*words)


def test_later_ranks_say_that_they_do_nothing(job):
    assert "rank 1 does nothing" in job.command("import", "-o", job.input, ESPRESSO, ranks=2).stderr
