"""Installed copies, used from outside the checkout."""

import functools
import os
import re
import shutil
import sys

import fermisolve
import pytest
from support import BUILD, DATA, ROOT, code_blocks, execute, launcher

EXAMPLES = ROOT / "bindings" / "examples"
# The first spectrum is symmetric about 0.6. The second has mu = 0.6 + kT/2 ln((1 + e^-4) / 2).
ANSWER = "ok: mu = 0.600000000, then 0.591562534\n"
BANDS = "ef = 0.600000000, electrons = 2.000000000\n"
QUICK = "-DFERMISOLVE_CUDA=OFF", "-DFERMISOLVE_WIDEST_VECTORS=generic"
LOAD = "import fermisolve; print(fermisolve.load('configs/silicon.xml.gz')['electrons'])"
FITTED = ["configs/silicon-8.xml.gz", "interpolate.mesh=12,12,12"]
OF_ANY_LINUX = {"libc", "libm", "libdl", "libpthread", "libresolv", "libgcc_s", "libstdc++", "libz", "libexpat"}
CLEAN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "FERMISOLVE_LIBRARY")}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's sources, committed to a new repository."""
    folder = tmp_path_factory.mktemp("repository")
    for name in (
        "CMakeLists.txt",
        "pyproject.toml",
        "README.md",
        ".gitignore",
        "kernels",
        "io",
        "mpi",
        "app",
        "bindings",
        "configs",
        "jobs",
    ):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    for words in (
        ["init", "-b", "main"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=", "commit", "--no-gpg-sign", "-m", "test"],
    ):
        execute("git", *words, cwd=folder)
    return folder


@pytest.fixture(params=["this build", "a clone without CUDA"])
def prefix(request, tmp_path, repository):
    build = BUILD
    if request.param != "this build":
        execute("git", "clone", repository.as_uri(), tmp_path / "clone")
        build = tmp_path / "clone" / "build"
        execute("cmake", "-S", build.parent, "-B", build, *QUICK)
        execute("cmake", "--build", build, "--parallel", os.cpu_count(), timeout=900)
    execute("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    shutil.rmtree(tmp_path / "clone", ignore_errors=True)
    return tmp_path / "prefix"


def run_examples(built, *options, fortran=True):
    execute("cmake", "-S", EXAMPLES, "-B", built, *options)
    execute("cmake", "--build", built, "--parallel", os.cpu_count(), timeout=900)
    assert execute(built / "example_c").stdout == ANSWER
    assert execute(*launcher(7), built / "kpoints").stdout == "mu = 0.500000000, electrons = 2.000000000\n"
    assert execute(built / "projected_charge").stdout.startswith("delta = 0: 1.000000000 and 1.000000000\n")
    if fortran and shutil.which("gfortran"):
        assert execute(built / "example_fortran").stdout == ANSWER
        assert execute(built / "bands").stdout == BANDS


def link_through_pkg_config(prefix):
    for compiler, source, package, answer in (
        ("cc", "example.c", "fermisolve.pc", ANSWER),
        ("gfortran", "bands.f90", "fermisolve-fortran.pc", BANDS),
    ):
        if shutil.which(compiler):
            described = next(prefix.rglob(package))
            flags = execute("pkg-config", "--cflags", "--libs", described).stdout.split()
            execute(
                compiler, EXAMPLES / source, "-o", prefix / "plain", *flags, f"-Wl,-rpath,{described.parent.parent}"
            )
            assert execute(prefix / "plain").stdout == answer


def test_cmake_install(job, prefix):
    settings = ROOT / "configs" / "aluminium.ini", f"output.file={job.output}"
    job.command(*settings, program=prefix / "bin" / "fermisolve", ranks=2, env=CLEAN)
    assert job.report().mu == pytest.approx(job.report().native_mu, abs=2e-6)

    run_examples(job.folder / "examples", f"-DCMAKE_PREFIX_PATH={prefix}")
    link_through_pkg_config(prefix)


def test_a_static_library_inside_a_host_project(job, repository):
    built = job.folder / "host"
    run_examples(built, f"-DFERMISOLVE_GIT={repository.as_uri()}", "-DFERMISOLVE_STATIC=ON", *QUICK)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (built / "CMakeCache.txt").read_text()
    assert "libfermisolve" not in execute("ldd", built / "example_c").stdout
    execute("cmake", "--install", built, "--prefix", job.folder / "prefix")
    link_through_pkg_config(job.folder / "prefix")


def environment_in(job, *cmake):
    """A new Python environment. Returns a function that runs one of its commands."""
    execute(sys.executable, "-m", "venv", "--system-site-packages", job.folder / "venv")
    variables = CLEAN | {"CMAKE_ARGS": " ".join((*QUICK, *cmake)), "PATH": f"{job.folder}/venv/bin:{CLEAN['PATH']}"}
    return functools.partial(execute, env=variables, cwd=job.folder, timeout=900)


def follow_the_manual(job, run):
    assert run("python", EXAMPLES / "example.py").stdout == ANSWER
    assert list(job.folder.glob("venv/**/fermisolve/py.typed"))
    run("fermisolve-tutorial")
    command, *output = code_blocks(ROOT / "README.md", "console")[0].replace("\\\n", "").splitlines()
    assert run("bash", "-c", command.removeprefix("$ ")).stdout.splitlines() == output
    run("bash", "-ec", "".join(code_blocks(ROOT / "docs" / "tutorial.md", "(?:sh|console)")))
    assert (job.folder / "configs" / "silicon-map.png").stat().st_size > 10000
    assert run("python", "-c", LOAD).stdout == "8.0\n"


def test_pip_install_from_a_git_url(job, repository):
    run = environment_in(job)
    run("pip", "install", f"git+{repository.as_uri()}")
    follow_the_manual(job, run)
    run(*launcher(2), "fermisolve", "configs/aluminium.ini")


def test_the_wheel_needs_none_of_the_systems_libraries(job, repository):
    run = environment_in(job)
    run(repository / "jobs" / "build-wheel", job.folder)
    run("pip", "install", next(job.folder.glob("fermisolve-*-manylinux*.whl")))
    follow_the_manual(job, run)

    abinit_run = next(DATA.rglob("*GSR.nc"))
    for words in [abinit_run], ["configs/diamond_hr.dat", "input.electrons=8", "input.temperature=900"], FITTED:
        loaded = run("env", "LD_DEBUG=libs", next(job.folder.glob("venv/**/fermisolve.scripts/fermisolve")), *words)
        outside = re.findall(r"calling init: (?!\S*/venv/)\S*/(lib[\w+]+)\.so", loaded.stderr)
        assert "libc" in outside and set(outside) <= OF_ANY_LINUX
    assert "without MPI" in run(*launcher(2), "fermisolve", "configs/aluminium.ini", expect=2).stderr
    run_examples(
        job.folder / "examples", f"-DCMAKE_PREFIX_PATH={next(job.folder.glob('venv/**/site-packages'))}", fortran=False
    )


def test_arrays_are_solved_without_the_library_of_files(job, repository):
    run = environment_in(job, "-DCMAKE_DISABLE_FIND_PACKAGE_HDF5=ON")
    run("pip", "install", f"git+{repository.as_uri()}")
    run("fermisolve-tutorial")
    assert run("python", EXAMPLES / "example.py").stdout == ANSWER
    assert "for lack of libhdf5-dev (" in run("fermisolve", "--version", expect=1).stderr
    assert "need libfermisolve_io" in run("python", "-c", LOAD, expect=1).stderr


def test_the_package_has_the_librarys_version():
    assert f'\nversion = "{fermisolve.__version__}"\n' in (ROOT / "pyproject.toml").read_text()
