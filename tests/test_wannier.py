"""Importing Wannier90's files."""

import gzip

import fermisolve
import h5py
import numpy as np
import pytest
from models import Model, hr_text, random_model, tb_text, win_text, write_wannier
from support import DATA, warnings_of

MODEL = random_model(7, 3)
KPOINTS = np.random.default_rng(0).random((4, 3))


def imported(job, *words):
    done = job.command("import", "-o", job.input, "--electrons", 2, *words)
    return fermisolve.fit(job.input), warnings_of(done)


def assert_levels(got, right=MODEL, spin=0):
    np.testing.assert_allclose(got.levels(KPOINTS)[:, spin], right.levels(KPOINTS), atol=1e-10)
    np.testing.assert_allclose(got.lattice, right.lattice, atol=1e-12)


def test_degeneracies_divide(job):
    path = write_wannier(job.folder, "a", MODEL)
    path.write_text(hr_text(MODEL, 1 + abs(MODEL.vectors).sum(1)))
    model, warnings = imported(job, path)
    assert_levels(model)
    with h5py.File(job.input) as file:
        assert file.attrs["format_version"] == 3 and not warnings


def test_tb_has_its_own_lattice(job):
    (job.folder / "a_tb.dat").write_text(tb_text(MODEL))
    model, (warning,) = imported(job, "a_tb.dat")
    assert_levels(model)
    assert "--spinors" in warning and not imported(job, "a_tb.dat", "--spinors", 1)[1]


def shifts_text(model, heading="## with use_ws_distance=.true."):
    """Each element at R = (1, 0, 0) is shared with (-2, 0, 0), and so its partner with (2, 0, 0)."""
    text = heading + "\n"
    for vector in model.vectors:
        shifts = [(0, 0, 0), tuple(-3 * vector)] if abs(vector).tolist() == [1, 0, 0] else [(0, 0, 0)]
        for i, j in np.ndindex(3, 3):
            text += "{} {} {} {} {}\n{}\n".format(*vector, i + 1, j + 1, len(shifts))
            text += "".join("{} {} {}\n".format(*shift) for shift in shifts)
    return text


def test_shifts_spread_each_element(job):
    path = write_wannier(job.folder, "a", MODEL, "mp_grid = 3 3 3")
    assert "_wsvec.dat" in imported(job, path)[1][0]
    (job.folder / "a_wsvec.dat.gz").write_bytes(gzip.compress(shifts_text(MODEL).encode()))
    shared = (abs(MODEL.vectors) == [1, 0, 0]).all(1)
    halved = MODEL.matrices / (1 + shared[:, None, None])
    right = Model(
        MODEL.lattice, np.vstack([MODEL.vectors, -2 * MODEL.vectors[shared]]), np.vstack([halved, halved[shared]])
    )
    model, warnings = imported(job, path)
    assert_levels(model, right)
    assert not warnings

    (job.folder / "a_wsvec.dat").write_text(shifts_text(MODEL, "## write_ndegen_applied=.true."))
    assert_levels(imported(job, path)[0])


@pytest.mark.parametrize(
    ("line", "electrons"),
    [("spinors = .TRUE.", 1), ("Spinors : T ! yes", 1), ("spinors=false # not true", 2), ("!spinors = true", 2)],
)
def test_spinors(job, line, electrons):
    model, _ = imported(job, write_wannier(job.folder, "a", MODEL, line))
    assert model.on_mesh((1, 1, 1)).weights[0, 0, 0] == electrons


def test_a_win_file_as_people_type_it(job):
    path = write_wannier(job.folder, "a", MODEL)
    rows = "".join("\t{:.15E}, {:.15E} {:.15E} ! a vector\r\n".format(*row) for row in MODEL.lattice / 0.529177210903)
    text = f"\ufeffNUM_WANN: 3\r\nBegin Unit_Cell_Cart\r\n\r\n  Bohr\r\n{rows.replace('E', 'd')}END unit_cell_cart"
    (job.folder / "a.win").write_bytes(text.encode())
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n\r\n")
    assert_levels(imported(job, path)[0])


@pytest.mark.parametrize(("line", "options"), [("spin = down", []), ("", ["--two-spins"])])
@pytest.mark.parametrize("order", [1, -1])
def test_two_files_as_two_spins(job, line, options, order):
    other = random_model(8, 3)
    other = Model(MODEL.lattice, other.vectors[::order], other.matrices[::order])
    paths = write_wannier(job.folder, "up", MODEL), write_wannier(job.folder, "down", other, line)
    model, warnings = imported(job, *paths, *options)
    assert_levels(model, MODEL, 0)
    assert_levels(model, other, 1)
    assert not warnings and (model.on_mesh((1, 1, 1)).weights == 1).all()
    assert job.solve("input.temperature=900", "interpolate.mesh=6,6,6", "output.transport=true").mu.shape == (1,)


def test_spins_that_may_have_been_meant_warn(job):
    paths = write_wannier(job.folder, "a", MODEL), write_wannier(job.folder, "b", MODEL)
    assert "--two-spins" in warnings_of(job.command("import", "-o", job.input, "--electrons", 2, *paths))[0]
    assert "spin up" in imported(job, write_wannier(job.folder, "a", MODEL, "spin = down"))[1][0]
    other = write_wannier(job.folder, "c", random_model(1, 3))
    assert "two spins" in job.refused_command("import", "-o", "x.h5", "--electrons", 2, "--two-spins", paths[1], other)


HALF = Model(MODEL.lattice, MODEL.vectors[:14], MODEL.matrices[:14])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a_hr.dat", hr_text(MODEL)[:-3000], "cut short"),
        ("a_hr.dat", hr_text(MODEL)[:-8], "cut short"),
        ("a_hr.dat", hr_text(MODEL)[:90], "cut short"),
        ("a_hr.dat", hr_text(MODEL) * 2, "there is more"),
        ("a_hr.dat", hr_text(HALF), "far from Hermitian"),
        ("a_hr.dat", hr_text(MODEL).replace("    3    3 ", "    3    4 "), "not the number of one of its 3"),
        ("a_hr.dat", "big\n600\n1\n1\n", "the limit is 512"),
        ("a_hr.dat", tb_text(MODEL)[:-3000], "cut short"),
        ("a.win", "num_wann = 3\n", "the lattice is missing"),
        ("a.win", win_text(MODEL).replace("= 3", "= 4"), "num_wann = 4"),
        ("a.win", win_text(MODEL)[:-45], "unit_cell_cart"),
        ("a_wsvec.dat", shifts_text(MODEL)[:-300], "a_wsvec.dat"),
        ("a_wsvec.dat", shifts_text(HALF), "cut short, or of another run"),
    ],
    ids=range(13),
)
def test_bad_files(job, name, text, cause):
    path = write_wannier(job.folder, "a", MODEL)
    (job.folder / name).write_text(text)
    assert cause in job.refused_command("import", "-o", job.input, "--electrons", 2, path)


def test_the_count_is_needed_and_must_fit(job):
    path = write_wannier(job.folder, "a", MODEL)
    assert "--electrons N" in job.refused_command("import", "-o", job.input, path)
    assert "hold 6 electrons" in job.refused_command("import", "-o", job.input, "--electrons", 28, path)


def test_what_a_hamiltonian_cannot_do(job):
    path = write_wannier(job.folder, "a", MODEL)
    job.command("import", "-o", job.input, "--electrons", 2, "--temperature", 300, path)
    assert "no levels without a mesh" in job.refusal("interpolate.mesh=none")
    assert "no run to refine" in job.refused_command("refine", job.config, "--mesh", "8,8,8", "-o", "k")
    job.command("import", "-o", job.input, "--electrons", 2, path, DATA / "native" / "qe-si-mesh8.xml.xz")
    assert "import them apart" in job.refusal("input.temperature=300")


def test_a_folder_of_runs_leaves_hamiltonians_alone(job):
    (job.folder / "runs").mkdir()
    write_wannier(job.folder / "runs", "a", MODEL)
    (job.folder / "runs" / "data-file-schema.xml.xz").symlink_to(DATA / "native" / "qe-si-mesh8.xml.xz")
    assert "1 system," in job.command("import", "-o", job.input, "runs").stdout
