"""Inputs that could be taken for another problem than the one that was meant."""

import os

import fermisolve
import h5py
import numpy as np
import pytest
from support import BOLTZMANN, HARTREE, warnings_of

ONE_LEVEL = {"levels": [0.0], "electrons": 0.25}  # mu = -kT ln 3


def label(job, path, **attributes):
    with h5py.File(job.input, "r+") as file:
        file[path].attrs.update(attributes)
    return job


@pytest.mark.parametrize(
    ("path", "attributes", "kT"),
    [
        ("kT", {"unit": "Ha"}, 2 * HARTREE),
        ("kT", {"units": "meV"}, 2e-3),
        ("kT", {"Units": "kelvin"}, 2 * BOLTZMANN),
        ("temperature", {"unit": "Rydbergs"}, HARTREE),
        ("kT", {"scale_factor": 0.5, "add_offset": 3}, 4),
    ],
)
def test_a_width_says_what_it_is_in(job, path, attributes, kT):
    report = label(job.write(**ONE_LEVEL, **{path: 2}), path, **attributes).solve()
    assert report.mu[0] == pytest.approx(-kT * np.log(3), rel=1e-13) and not report.warnings


def test_units_of_levels_and_volumes(job):
    job.write(**ONE_LEVEL, temperature=300, volume=1)
    done = label(label(job, "levels", units="Hartree"), "volume", unit="nm^3").run("output.properties=true")
    assert (
        "unit     Ha, from the attribute of /levels" in done.stdout
        and "weights  1 for every level, by default" in done.stdout
    )
    assert job.report().n_cm3[0] == pytest.approx(job.report().n[0] * 1e21, rel=1e-13)
    assert "relabels" in job.solve("input.unit=eV").warnings[0]
    assert "joule" in label(job, "levels", units="joule").refusal()
    assert "not kelvin" in label(job, "temperature", unit="degC").refusal("input.unit=eV")


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_netcdfs_packing_and_fill_value(job, dtype):
    with h5py.File(job.write(electrons=1, kT=0.1).input, "r+") as file:
        levels = file.create_dataset(
            "levels", (2, 2), dtype, fillvalue=-32767 if dtype == "i2" else 9.969209968386869e36
        )
        levels[0], levels[1, 0], levels.attrs["scale_factor"] = [100, 300], 5, 0.01
    report = job.solve(expect=3)
    assert report.mu[0] == pytest.approx(2, rel=1e-13) and report.status[1] == fermisolve.Status.BAD_LEVEL


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("Weights", "weights"),
        ("k_weight", "weights"),
        ("offset", "offsets"),
        ("run/weights", "weights"),
        ("Excess", "excess"),
    ],
)
def test_a_name_that_nearly_matches(job, name, key):
    job.write(**{"run/levels": [0.0, 1.0], name: [0, 2] if key != "excess" else 0}, electrons=1, kT=0.1)
    (warning,) = warnings_of(job.run("input.levels=/run/levels", ranks=2))
    assert f"input.{key} = /{name}" in warning and job.report().warnings == (warning.removeprefix("warning: "),)
    assert not job.solve("input.levels=/run/levels", f"input.{key}=/{name}").warnings


def test_offsets_stored_as_floats(job):
    assert list(job.write(levels=np.arange(4.0), offsets=[[0.0, 2, 4]], electrons=1, kT=0.1).solve().mu) == [0.5, 2.5]
    assert "whole numbers" in job.write(levels=np.arange(4.0), offsets=[0, 2.5, 4], electrons=1, kT=0.1).refusal()


@pytest.mark.parametrize("name", ["kT", "excess", "names"])
def test_per_system_arrays_of_a_transposed_shape(job, name):
    datasets = {"levels": np.zeros((2, 3, 4)), "electrons": 1, "kT": 1}
    values = np.full((2, 3), b"a" if name == "names" else 0.5)
    job.write(**datasets | {name: values}).run("input.system_axes=2")
    assert "[3, 2]" in job.write(**datasets | {name: values.T}).refusal("input.system_axes=2")


def test_a_count_that_nearly_closes_a_shell(job, any_backend):
    levels, counts = [[0.0, 0.01, 1.0]] * 4, np.array([2, 2 + 1e-7, 2 - 1e-9, 1 + 1e-7])
    fermisolve.write_input(job.input, levels, counts, kT=0.001, names="abcd")
    (warning,) = warnings_of(job.run(f"run.backend={any_backend}", ranks=2))
    assert "2 systems, the first, b:" in warning and "closed_shell_tolerance" in warning
    assert not job.solve("solver.closed_shell_tolerance=1e-6").warnings
    with pytest.warns(fermisolve.FermisolveWarning, match="2 of the systems, first number 1"):
        fermisolve.solve(levels, counts, kT=0.001, backend=any_backend)


def test_single_precision_weights_from_python():
    assert fermisolve.solve([0.0] * 3 + [2.0] * 3, 1, weights=np.full(6, 1 / 3, "f4"), kT=0.01).mu == pytest.approx(1)


@pytest.mark.parametrize(
    ("comment", "warned"), [("; 200 ; 300", True), (" ; 200", True), ("; 1 K steps", False), ("# 200", False)]
)
def test_a_list_with_semicolons(job, comment, warned):
    job.write(**ONE_LEVEL).config.write_text(f"[input]\nfile = input.h5\n[sweep]\ntemperature = 100 {comment}\n")
    assert any("line 4" in warning and "commas" in warning for warning in job.solve().warnings) == warned


def virtual(job, rows, *parts, maxshape=None):
    """Each part is the rows to map, and how many of them its source really has."""
    layout = h5py.VirtualLayout((rows, 2), float, maxshape)
    for number, (where, stored) in enumerate(parts):
        with h5py.File(job.folder / "sources" / f"{number}.h5", "w") as source:
            source.create_dataset("e", data=np.tile([0.0, 1.0], (stored, 1)), maxshape=(None, 2))
        mapped = h5py.VirtualSource(
            f"{number}.h5", "e", (stored if maxshape else len(range(rows)[where]), 2), maxshape=maxshape
        )
        layout[where] = mapped[: h5py.h5s.UNLIMITED] if maxshape else mapped
    with h5py.File(job.write(electrons=1, kT=0.1).input, "r+", libver="latest") as file:
        file.create_virtual_dataset("levels", layout)
    return job


def test_virtual_datasets_with_parts_missing(job, monkeypatch):
    (job.folder / "sources").mkdir()
    monkeypatch.setenv("HDF5_VDS_PREFIX", "${ORIGIN}/sources")
    assert list(virtual(job, 4, (np.s_[:2], 2), (np.s_[2:], 2)).solve().mu) == [0.5] * 4
    monkeypatch.setenv("HDF5_VDS_PREFIX", f"/nowhere:{job.folder}/sources")
    assert "holds part of the input" in job.refusal("output.file=sources/1.h5")
    assert "not of the size" in virtual(job, 4, (np.s_[:2], 2), (np.s_[2:], 1)).refusal()
    assert "has no source" in virtual(job, 4, (np.s_[:2], 2), (np.s_[1:3], 2)).refusal()
    even, odd = (slice(first, h5py.h5s.UNLIMITED, 2) for first in (0, 1))
    assert list(virtual(job, 4, (even, 2), (odd, 2), maxshape=(None, 2)).solve().mu) == [0.5] * 4
    assert "has no source" in virtual(job, 4, (even, 3), (odd, 1), maxshape=(None, 2)).refusal()


def test_raw_storage_under_a_prefix(job):
    (job.folder / "raw").mkdir()
    np.array([0.0, 1.0]).tofile(job.folder / "raw" / "levels.bin")
    with h5py.File(job.write(electrons=1, kT=0.1).input, "r+") as file:
        file.create_dataset("levels", (2,), float, external=[("levels.bin", 0, 16)])
    assert job.solve(env=os.environ | {"HDF5_EXTFILE_PREFIX": "${ORIGIN}/raw"}).mu[0] == 0.5


def test_no_file_that_a_link_leads_through_is_overwritten(job):
    for name, content in (
        ("far.h5", {"e": [0.0, 1.0]}),
        ("near.h5", {"e": h5py.ExternalLink("far.h5", "e")}),
        ("names.h5", {"n": [b"a"]}),
    ):
        with h5py.File(job.folder / name, "w") as file:
            file.update(content)
    job.write(levels=h5py.ExternalLink("near.h5", "e"), names=h5py.ExternalLink("names.h5", "n"), electrons=1, kT=0.1)
    for name in "near.h5", "far.h5", "names.h5":
        assert "holds part of the input" in job.refusal(f"output.file={name}")


def test_masks(job):
    levels = np.ma.masked_equal([[0, 1, -999], [0, -999, 3.0]], -999)
    np.testing.assert_allclose(fermisolve.solve(levels, 1, kT=0.1).mu, [0.5, 1.5])
    np.testing.assert_allclose(
        fermisolve.solve(list(levels), np.ma.array([1, 1], mask=[0, 1]), kT=0.1).mu, [0.5, np.nan]
    )
    np.testing.assert_allclose(fermisolve.solve(levels.data, 1, kT=0.1, weights=levels * 0 + 1).mu, [0.5, 1.5])
    for systems in levels, list(levels), [levels[0, :2], levels[1]]:
        fermisolve.write_input(job.input, systems, 1, kT=0.1)
        np.testing.assert_allclose(job.solve().mu, [0.5, 1.5])


def test_a_list_of_weights_for_a_list_of_systems(job):
    for levels in [[0, 1, 5], [0, 1, 5]], [[0, 1, 5], [0, 1, 5, 9]]:
        fermisolve.write_input(job.input, levels, 2, kT=0.01, weights=[1, 2])
        np.testing.assert_allclose(job.solve().mu, [3, 0.5])
    fermisolve.write_input(job.input, [[[0, 1]], [[0, 1]] * 2, [[0, 1]] * 3], [2, 4, 6], kT=0.01, weights=[2, 2])
    np.testing.assert_allclose(job.solve().mu, 0.5)
    with pytest.warns(fermisolve.FermisolveWarning, match="each system or for each level"):
        fermisolve.write_input(job.input, [[0, 1], [0, 2]], 1, kT=0.01, weights=[1, 2])
