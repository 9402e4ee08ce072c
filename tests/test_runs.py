"""Runs and folders that are easy to misread. The cases under data/runs and data/tables have more."""

import bz2
import gzip
import os

import fermisolve
import h5py
import numpy as np
import pytest
from native_files import write_doscar, write_outcar, write_vasprun
from support import HARTREE
from test_import import BANDS, NATIVE, THIRDS, imported, refusal


def cell(side):
    return [" direct lattice vectors", f" {side} 0 0 0 0 0", f" 0 {side} 0 0 0 0", f" 0 0 {side} 0 0 0"]


def test_a_step_keeps_its_cell_when_a_force_field_moves_on(job):
    path = write_outcar(job.folder / "OUTCAR", BANDS[0], [1, 1, 2], 1, 0.1, after=cell(5))
    path.write_text(path.read_text().replace("------- Iteration", "\n".join([*cell(3), "------- Iteration"])))
    assert imported(job, path).volume[0] == pytest.approx(27)


def test_a_concatenated_outcar_gives_its_last_run(job):
    runs = [
        write_outcar(job.folder / "part", np.add(BANDS[0], up), [1, 1, 2], 1 + up, 0.1).read_text() for up in (0, 5)
    ]
    (job.folder / "OUTCAR").write_text("".join(runs))
    assert imported(job, "OUTCAR").mu == pytest.approx([6], abs=0.1)
    assert imported(job, "--steps", "OUTCAR").mu == pytest.approx([1, 6], abs=0.1)


def test_links_neither_repeat_a_run_nor_hide_one(job):
    runs = job.folder / "runs"
    for name in "abc":
        (runs / name).mkdir(parents=True)
        write_outcar(runs / name / "OUTCAR", BANDS[0], [1, 1, 2], 1, 0.1)
    (runs / "b" / "previous").symlink_to("../a")
    (runs / "c" / "previous").symlink_to("../b")
    (runs / "c" / "vasprun.xml").symlink_to("nowhere")
    assert list(imported(job, "runs").names) == [f"runs/{name}/OUTCAR" for name in "abc"]


def test_distinct_texts_beside_one_save_folder(job):
    (job.folder / "runs" / "si.save").mkdir(parents=True)
    for name, source in (
        ("si.save/data-file-schema.xml", "charged.xml"),
        ("a.out", "charged.out"),
        ("b.out", "relax.out"),
    ):
        (job.folder / "runs" / name).write_bytes(gzip.decompress((NATIVE / f"qe-{source}.gz").read_bytes()))
    names = {name.partition(" ")[0] for name in imported(job, "runs").names}
    assert names == {"runs/b.out", "runs/si.save/data-file-schema.xml"}


def test_a_narrow_width_in_espressos_text(job):
    xml, text = (imported(job, NATIVE / f"qe-narrow.{kind}.gz") for kind in ("xml", "out"))
    assert text.mu[0] == pytest.approx(xml.mu[0], abs=2e-4)
    with h5py.File(job.input) as file:
        assert file["kT"][0] == pytest.approx(0.00065 * HARTREE / 2, rel=0.02)


def test_abinits_total_energies(job):
    assert "total_energy" not in imported(job, NATIVE / "nscf-abinit-GSR.nc.xz")
    (job.folder / "GSR.nc").write_bytes(gzip.decompress((NATIVE / "abinit-occopt4-GSR.nc.gz").read_bytes()))
    with h5py.File(job.folder / "GSR.nc") as file:
        at_zero_width = file["etotal"][()] - file["e_entropy"][()] / 3
    assert imported(job, "GSR.nc").total_energy[0] == pytest.approx(at_zero_width * HARTREE, abs=1e-5)


def test_an_ion_keeps_its_own_gap(job):
    """Two atoms of valence 1, with two electrons more."""
    path = write_outcar(job.folder / "OUTCAR", [[-5, -1, 3]], [1], 1, 0.01)
    report = imported(job, path)
    assert (report.electrons[0], report.gap[0]) == (4, 4)


def test_a_doscar_that_lobster_shifted(job):
    energies = np.linspace(-5, 5, 101)
    path = write_doscar(job.folder / "DOSCAR.lobster", energies, np.abs(energies) > 1, 3.0)
    path.write_text(path.read_text().replace(" a title", " LOBSTER").replace(" 5.0 -5.0 101", " 8.0 -2.0 101"))
    job.command("import", "-o", job.input, path)
    report = job.solve("input.temperature=300", "output.properties=true")
    assert report.gap[0] > 1.9 and report.mu[0] == pytest.approx(report.native_mu[0], abs=0.01)


def test_a_small_file_that_unpacks_to_too_much(job):
    (job.folder / "GSR.nc.bz2").write_bytes(bz2.compress(b"CDF\x01 occopt") + bz2.compress(bytes(1 << 24)) * 128)
    assert "256 MiB" in refusal(job, "GSR.nc.bz2")


def test_a_folder_whose_name_is_not_utf8(job):
    folder = job.folder / os.fsdecode(b"r\xe9sultats")
    folder.mkdir()
    write_vasprun(folder / "vasprun.xml", BANDS, THIRDS)
    assert fermisolve.solve(**fermisolve.load(folder)).mu == pytest.approx(1)
    assert fermisolve.solve(**fermisolve.load(folder, steps=1)).mu == pytest.approx([10, 1])
