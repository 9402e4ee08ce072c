"""Input files in every layout, and the ways in which HDF5 hides a bad one."""

import fermisolve
import h5py
import numpy as np
import pytest
from support import BOLTZMANN, HARTREE, assert_same_bits

LEVELS = np.random.default_rng(17).integers(0, 2000, (6, 10, 70)).astype(float)  # exact in every type below
SCALARS = {"electrons": 300.5, "kT": 20.0}


def assert_solves(job, *overrides, levels=LEVELS, **more):
    wanted = fermisolve.solve(levels, backend="cpu", **SCALARS | more).mu
    assert_same_bits(
        job.solve("run.backend=cpu", "run.chunk_size=7KiB", "run.threads=3", *overrides).mu, np.ravel(wanted)
    )


def opened(job, **options):
    file = h5py.File(job.input, "w", **options)
    file.update(SCALARS)
    return file


@pytest.mark.parametrize(
    "storage",
    [
        {},
        *({"dtype": dtype} for dtype in (">f8", ">f4", "<f4", "<f2", "<i2", ">i4", "<u8", np.longdouble)),
        {"chunks": (4, 3, 16)},
        {"chunks": (1, 10, 70), "compression": "gzip"},
        {"chunks": (4, 3, 16), "compression": "gzip", "shuffle": True},
        {"chunks": (6, 10, 9), "compression": "gzip", "shuffle": True, "dtype": "f4"},
        {"chunks": (8, 3, 16), "maxshape": (None, 10, 70), "fletcher32": True, "compression": "gzip"},
        {"scaleoffset": 0, "dtype": "i4"},
    ],
    ids=str,
)
@pytest.mark.parametrize("options", [{}, {"userblock_size": 4096, "libver": "latest"}], ids=["plain", "user block"])
def test_types_layouts_and_filters(job, storage, options):
    with opened(job, **options) as file:
        file.create_dataset("levels", data=LEVELS, **storage)
    assert_solves(job)


def test_compact_layout(job):
    with opened(job) as file:
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_layout(h5py.h5d.COMPACT)
        file.create_dataset("levels", data=LEVELS, dcpl=creation)
    assert_solves(job)


def write_source(job):
    with h5py.File(job.folder / "source.h5", "w") as source:
        source.update(padding=np.ones(999), bands=LEVELS)


def write_virtual(job, rows=np.s_[:]):
    layout = h5py.VirtualLayout(LEVELS.shape, float)
    layout[rows] = h5py.VirtualSource("source.h5", "bands", LEVELS.shape)[rows]
    with opened(job) as file:
        file.create_virtual_dataset("levels", layout)


def write_link(job):
    job.write(**SCALARS, levels=h5py.ExternalLink("source.h5", "bands"))


@pytest.mark.parametrize("write", [write_virtual, write_link])
def test_levels_in_another_file(job, write):
    write_source(job)
    write(job)
    assert "holds part of the input" in job.refusal("output.file=source.h5")
    assert_solves(job)
    (job.folder / "source.h5").unlink()
    assert "/levels" in job.refusal()


def test_a_virtual_dataset_with_a_hole(job):
    write_source(job)
    write_virtual(job, slice(0, 5))
    assert "has no source" in job.refusal()


def test_external_raw_storage(job):
    raw = job.folder / "levels.bin"
    raw.write_bytes(LEVELS.tobytes())
    with opened(job) as file:
        file.create_dataset("levels", LEVELS.shape, float, external=[(str(raw), 0, LEVELS.nbytes)])
    assert_solves(job)
    raw.write_bytes(LEVELS.tobytes()[:-8])
    assert "cut short" in job.refusal()


@pytest.mark.parametrize("name", ["levels", "weights", "excess"])
@pytest.mark.parametrize("chunks", [None, True])
def test_a_dataset_that_was_never_written(job, name, chunks):
    with opened(job, userblock_size=512) as file:
        file.create_dataset(name, (6,) if name == "excess" else LEVELS.shape, float, chunks=chunks)
        if name != "levels":
            file["levels"] = LEVELS
    assert f"/{name} was never written" in job.refusal()


def test_a_dataset_that_was_written_in_part(job):
    with opened(job) as file:
        file.create_dataset("levels", LEVELS.shape, float, chunks=(1, 10, 70))[:5] = LEVELS[:5]
    assert "5 of 6 chunks" in job.refusal()


def test_a_missing_filter_is_named(job):
    with opened(job) as file:
        file.create_dataset("levels", data=LEVELS, compression="lzf")
    assert "lzf" in job.refusal(ranks=3)


def test_a_damaged_chunk(job):
    with opened(job) as file:
        levels = file.create_dataset("levels", data=LEVELS, chunks=(1, 10, 70), compression="gzip")
        levels.id.write_direct_chunk((4, 0, 0), b"not deflated")
    assert "chunk 4 does not inflate" in job.refusal()


@pytest.mark.parametrize("shape", [(), (1,), (70,), (10, 1), (6, 1, 1), (1, 10, 70), (6, 1, 70), (6, 10, 70)], ids=str)
def test_weights_broadcast(job, shape):
    weights = np.random.default_rng(18).uniform(1, 2, shape)
    job.write(levels=LEVELS, weights=weights, **SCALARS)
    assert_solves(job, weights=weights)
    assert_solves(job, "input.system_axes=0", weights=weights, system_axes=0)


@pytest.mark.parametrize("text", ["Ha", np.bytes_("Ha")])
def test_attributes_and_units(job, text):
    with h5py.File(job.input, "w") as file:
        file.update(levels=[0.0], electrons=[0.25], temperature=300)
        file["levels"].attrs["unit"] = text
    report = job.solve()
    assert report.unit == "Ha"
    assert report.mu[0] == pytest.approx(-np.log(3) * 300 * BOLTZMANN / HARTREE, rel=1e-13)
    assert job.solve("input.unit=Ry").mu[0] == pytest.approx(2 * report.mu[0], rel=1e-13)
    assert job.solve("input.kT=2").mu[0] == pytest.approx(-2 * np.log(3), rel=1e-13)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"levels": None}, "no dataset /levels"),
        ({"levels": 1.0}, "is a scalar"),
        ({"levels": np.zeros((0, 5))}, "no systems"),
        ({"levels": LEVELS * 1j}, "real numbers"),
        ({"electrons": None}, "/electrons"),
        ({"electrons": "eight"}, "holds text"),
        ({"electrons": [1, 2]}, "each of the 6 systems"),
        ({"kT": None}, "/kT or /temperature"),
        ({"temperature": 300}, "both /kT and /temperature"),
        ({"weights": np.ones(10)}, "[10]"),
        ({"names": ["one"]}, "1 entries for 6 systems"),
        ({"offsets": [0, 4200]}, "rank 1"),
        ({"levels": np.zeros(9), "offsets": [1, 9]}, "start at 0"),
        ({"levels": np.zeros(9), "offsets": [0, 5, 4, 9]}, "fall at index 2"),
        ({"levels": np.zeros(9), "offsets": [0, 8]}, "there are 9 levels"),
    ],
)
def test_bad_datasets(job, change, cause):
    job.write(**{name: value for name, value in ({"levels": LEVELS} | SCALARS | change).items() if value is not None})
    assert cause in job.refusal()


def test_files_that_are_no_input(job):
    assert "No such file" in job.refusal(ranks=4)
    assert "folder" in job.refusal("input.file=.")
    assert "not an HDF5 file" in job.refusal("input.file=config.ini")
    job.input.write_bytes(job.write(levels=LEVELS, **SCALARS).input.read_bytes()[:20000])
    assert "truncated" in job.refusal()


def test_a_system_past_the_limit(job):
    with opened(job) as file:
        file.create_dataset("levels", (10**9 + 1,), float, chunks=(10,), fillvalue=1)[0] = 0
    assert "the limit is 1000000000" in job.refusal()


def test_the_output_may_not_be_an_input(job):
    job.write(levels=LEVELS, **SCALARS)
    (job.folder / "hard.h5").hardlink_to(job.input)
    (job.folder / "soft.h5").symlink_to(job.input)
    for name in ("input.h5", "hard.h5", "soft.h5"):
        assert "is the input file" in job.refusal(f"output.file={name}")
    assert "is the config file" in job.refusal("output.file=config.ini")


def test_files_that_another_program_holds_open(job):
    first = job.write(levels=LEVELS, **SCALARS).solve()
    with h5py.File(job.output) as reader, h5py.File(job.input, "r+"):
        job.run("input.electrons=1")
        assert_same_bits(reader["mu"], first.mu)
    assert (job.report().mu < first.mu).all()
