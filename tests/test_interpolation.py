"""The program with interpolate.mesh, refine, and import --with."""

import gzip
import re
import shutil

import fermisolve
import h5py
import numpy as np
import pytest
from support import DATA, ROOT, assert_same_bits, assert_same_results, warnings_of

COARSE = ROOT / "configs" / "silicon-8.xml.gz"
EXTRA = ROOT / "configs" / "silicon-extra.xml.gz"
DENSE = ROOT / "configs" / "silicon.xml.gz"
SWEEP = "sweep.temperature=300, 700", "sweep.excess_cm3=-1e20, -1e18, 1e18, 1e20"

pytestmark = pytest.mark.filterwarnings("ignore:.*mesh_error is over")


@pytest.fixture
def coarse(job):
    job.command("import", "-o", job.input, COARSE)
    return job


def edited(job, source, pattern, replacement):
    (job.folder / "edited.xml").write_text(re.sub(pattern, replacement, gzip.decompress(source.read_bytes()).decode()))
    return job.folder / "edited.xml"


def test_the_warning_names_the_fit_and_then_the_refinement(coarse):
    assert "interpolate.mesh = auto" in warnings_of(coarse.run(*SWEEP))[0]
    (warning,) = warnings_of(coarse.run(*SWEEP, "interpolate.mesh=auto"))
    assert "fermisolve refine" in warning
    assert coarse.command("show", coarse.output, "--csv").stdout.splitlines()[0].endswith(",mesh_error")
    coarse.command("import", "-o", coarse.input, COARSE, "--with", EXTRA)
    assert not warnings_of(coarse.run(*SWEEP, "interpolate.mesh=auto"))


def test_python_gives_the_programs_bits(coarse, backend):
    report = coarse.solve(
        "interpolate.mesh=auto", "input.temperature=500", "input.excess=1e-3", f"run.backend={backend}"
    )
    got = fermisolve.fit(COARSE).solve(temperature=500, excess=1e-3, backend=backend)
    assert_same_bits([got.mu, got.mesh_error], [report.mu[0], report.mesh_error[0]])
    assert [list(got.mesh)] == report.interpolation["mesh"].tolist()


def test_ranks_and_threads_change_no_bit_of_an_automatic_mesh(job, backend):
    runs = COARSE, DATA / "native" / "qe-si-mesh12.xml.xz"
    job.command("import", "-o", job.input, *runs)
    keys = *SWEEP, "interpolate.mesh=auto", f"run.backend={backend}", "output.properties=true"
    alone = job.solve(*keys, "run.threads=1", "run.validate=3")
    assert alone.validation["systems"] == 3
    together = job.solve(*keys, "run.threads=2", ranks=3)
    assert_same_results(together, alone)
    assert_same_bits(together.interpolation["mesh"], alone.interpolation["mesh"])


def test_defects_see_the_dense_mesh(coarse, backend):
    keys = f"defects.file={ROOT / 'configs' / 'silicon-defects.csv'}", "potentials.P=-0.5", "potentials.B=-0.5"
    keys += "input.temperature=600", "input.gap=1.12", f"run.backend={backend}"
    fitted = coarse.solve(*keys, "interpolate.mesh=24,24,24")
    model = fermisolve.fit(COARSE)
    dense = model.on_mesh((24, 24, 24))
    coarse.write(
        levels=dense.levels.ravel(),
        weights=dense.weights.ravel(),
        electrons=8,
        volume=abs(np.linalg.det(model.lattice)),
    )
    np.testing.assert_allclose(fitted.mu, coarse.solve(*keys).mu, rtol=1e-11)
    assert 0.005 < fitted.mesh_error.item() < 0.3


def test_a_temperature_means_fermi_dirac_unless_a_smearing_is_named(job):
    job.command("import", "-o", job.input, "--smearing", "cold", "--kT", "0.1", COARSE)
    for keys, smearing in [
        (["input.temperature=300"], "fermi-dirac"),
        (["input.temperature=300", "solver.smearing=gaussian"], "gaussian"),
        ([], "cold"),
    ]:
        assert job.solve("interpolate.mesh=12x12x12", *keys).attributes["smearing"] == smearing


@pytest.mark.parametrize("name", ["gauss-qe-fe-fixmom", "gauss-abinit-fe-fixmom", "fd-abinit-al-hot", "cold-qe-si"])
def test_each_programs_run_is_fitted_through_its_own_levels(job, name):
    native = next((DATA / "cases" / name / "native").iterdir())
    job.command("import", "-o", job.input, native)
    with h5py.File(job.input) as file:
        kpoints, levels = file["runs/kpoints"][()].reshape(-1, 3), file["levels"][()]
        systems = len(file["offsets"]) - 1
    for system, (own_kpoints, own_levels) in enumerate(
        zip(np.split(kpoints, systems), np.split(levels, systems), strict=True)
    ):
        model = fermisolve.fit(job.input, system=system)
        np.testing.assert_allclose(np.moveaxis(model.levels(own_kpoints), 1, 0).ravel(), own_levels, atol=1e-7)
    plain, fitted = job.solve(), job.solve("interpolate.mesh=auto", "interpolate.tolerance=0.01")
    np.testing.assert_allclose(fitted.mu, plain.mu, atol=0.4)


def test_the_text_of_pw_x_gives_the_fit_of_its_xml():
    text, xml = (fermisolve.fit(DATA / "native" / f"qe-narrow.{kind}.gz") for kind in ("out", "xml"))
    np.testing.assert_allclose(text.levels([0.1, 0.2, 0.3]), xml.levels([0.1, 0.2, 0.3]), atol=3e-4)


def cut_from_dense_run(job, name, kpoints):
    """The levels of the 48 x 48 x 48 run at the images of those k-points, as a run of their own."""
    job.command("import", "-o", "dense.h5", DENSE)
    images = 48 * kpoints @ fermisolve.fit(COARSE).rotations
    wanted = {tuple(image) for image in images.round().reshape(-1, 3) % 48}
    with h5py.File(job.folder / "dense.h5") as file:
        keep = iter([tuple(point) in wanted for point in (48 * file["runs/kpoints"][()].reshape(-1, 3)).round() % 48])
    cut = edited(job, DENSE, r"(?s)<ks_energies>.*?</ks_energies>", lambda block: block[0] * next(keep))
    return cut.rename(job.folder / name)


def test_refining_brings_mu_to_that_of_a_dense_run(job):
    def solve(*run):
        job.command("import", "-o", job.input, *run)
        return job.solve(*SWEEP, "interpolate.mesh=96,96,96")

    true = solve(DENSE).mu
    run = cut_from_dense_run(job, "coarse.xml", np.indices((8, 8, 8)).reshape(3, -1).T / 8)
    coarse = solve(run)
    assert abs(coarse.mu - true).max() > 0.01

    job.command("refine", job.config, "--mesh", "48,48,48", "-o", "k.txt", "--format", "table", *SWEEP)
    listed = np.loadtxt(job.folder / "k.txt")
    assert len(listed) < 2769 / 4
    settings = dict(key.split("=") for key in SWEEP)
    np.testing.assert_allclose(fermisolve.refine(job.config, (48, 48, 48), settings=settings), listed, atol=1e-13)

    refined = solve(run, "--with", cut_from_dense_run(job, "extra.xml", listed))
    assert abs(refined.mu - true).max() < 1.5e-3
    assert (refined.mesh_error < coarse.mesh_error / 5).all()


@pytest.mark.parametrize(
    ("options", "heading", "numbers"),
    [
        ([], r"K_POINTS crystal\n(\d+)\n", 4),
        (["--format", "vasp"], r".*\n(\d+)\nReciprocal\n", 4),
        (["--format", "abinit"], r"iscf -2\nkptopt 0\nnkpt (\d+)\nkpt\n", 3),
    ],
)
def test_each_programs_list_of_kpoints(coarse, options, heading, numbers):
    coarse.command("refine", coarse.config, "--mesh", "16,16,16", "-o", "k", *options, *SWEEP)
    text = (coarse.folder / "k").read_text()
    found = re.match(heading, text)
    points = np.loadtxt(text[found.end() :].splitlines())
    assert points.shape == (int(found[1]), numbers)
    assert not np.isclose(points[:, :3] * 8, (points[:, :3] * 8).round()).all(1).any()  # the run has those


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--mesh", "4,4,4"], "at least as fine"),
        (["--mesh", "16,16,24"], "lacks some of the crystal's symmetry"),
        (["--mesh", "999,999,999"], "up to 2097152 points"),
        (["--mesh", "16"], "three positive whole numbers"),
        (["--mesh", "16,16,16", "--share", "99.9"], "at most 1"),
        (["--mesh", "16,16,16", "-o", "config.ini"], "is the config"),
    ],
)
def test_what_refine_refuses(coarse, words, cause):
    assert cause in coarse.refused_command("refine", coarse.config, "-o", "k", *words)


def raised_levels(block):
    return block[1] + " ".join(str(float(word) + 0.01) for word in block[2].split())


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        (r"(<eigenvalues[^>]*>)([^<]*)", raised_levels, "another energy zero"),
        (r'(index="2">)[^<]*', r"\g<1>2.6 2.55 2.55", "atom 2 lies elsewhere"),
        (r"<a1>[^<]*", "<a1>-5.2 0 5.2", "another volume"),
        (r"(<k_point weight[^>]*>)[^<]*", r"\g<1>0.123457 0.234568 0.345679", "on no mesh|coarser than|limit is"),
    ],
)
def test_an_extra_run_that_does_not_belong(job, pattern, replacement, cause):
    extra = edited(job, EXTRA, pattern, replacement)
    assert re.search(cause, job.refused_command("import", "-o", job.input, COARSE, "--with", extra))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--kT", "0.1", DATA / "native" / "qe-si.dos.gz"], "a density of states has no k-points"),
        (
            ["--kT", "0.1", "--smearing", "gaussian", *(DATA / "import" / "vasp-eigenval").glob("EIGENVAL*")],
            "lacks the structure|one k-point",
        ),
        (["--any-kpoints", *(DATA / "misread" / "qe-band-path").glob("*.xml*")], "band path"),
    ],
)
def test_runs_that_cannot_be_fitted(job, words, cause):
    job.command("import", "-o", job.input, *words)
    assert re.search(f"cannot interpolate .*({cause})", job.refusal("interpolate.mesh=auto"))


def test_an_older_input_says_to_import_again(job):
    shutil.copy(ROOT / "configs" / "aluminium.h5", job.input)
    assert "import the run again" in job.refusal("interpolate.mesh=auto")


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("interpolate.mesh=48", "three positive whole numbers"),
        ("interpolate.mesh=48, 0, 48", "three positive whole numbers"),
        ("interpolate.mesh=5000, 5000, 5000", "the limit is"),
        ("interpolate.multiplier=0.5", "at least 1"),
        ("interpolate.tolerance=0", "must be positive"),
        ("output.occupations=true", "never stored"),
    ],
)
def test_bad_keys(coarse, key, cause):
    mesh = [] if key.startswith("interpolate.mesh") else ["interpolate.mesh=auto"]
    assert cause in coarse.refusal(key, *mesh)


def test_keys_without_a_mesh_warn(coarse):
    assert "do nothing without interpolate.mesh" in warnings_of(coarse.run("interpolate.multiplier=8"))[0]
