"""Installed copies, used from outside the checkout."""

import os
import shutil
import sys

import pytest
from support import BUILD, ROOT, execute

EXAMPLES = ROOT / "bindings" / "examples"
# The first spectrum is symmetric about 0.6. The second has mu = 0.6 + kT/2 ln((1 + e^-4) / 2).
ANSWER = "ok: mu = 0.600000000, then 0.591562534\n"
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
    ):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    for words in (
        ["init"],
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
        execute(
            "cmake", "-S", build.parent, "-B", build, "-DFERMISOLVE_CUDA=OFF", "-DFERMISOLVE_WIDEST_VECTORS=generic"
        )
        execute("cmake", "--build", build, "--parallel", os.cpu_count(), timeout=900)
    execute("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    shutil.rmtree(tmp_path / "clone", ignore_errors=True)
    return tmp_path / "prefix"


def test_cmake_install(job, prefix):
    settings = ROOT / "configs" / "aluminium.ini", f"output.file={job.output}"
    job.command(*settings, program=prefix / "bin" / "fermisolve", ranks=2, env=CLEAN)
    assert job.report().mu == pytest.approx(job.report().native_mu, abs=2e-6)

    built = job.folder / "examples"
    execute("cmake", "-S", EXAMPLES, "-B", built, f"-DCMAKE_PREFIX_PATH={prefix}")
    execute("cmake", "--build", built)
    assert execute(built / "example_c").stdout == ANSWER
    if shutil.which("gfortran"):
        assert execute(built / "example_fortran").stdout == ANSWER

    described = next(prefix.rglob("fermisolve.pc"))
    flags = execute("pkg-config", "--cflags", "--libs", described).stdout.split()
    execute("cc", EXAMPLES / "example.c", "-o", built / "plain", *flags, f"-Wl,-rpath,{described.parent.parent}")
    assert execute(built / "plain").stdout == ANSWER


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_pip_install(job, repository, source):
    execute(sys.executable, "-m", "venv", "--system-site-packages", job.folder / "venv")
    tools = job.folder / "venv" / "bin"
    options = {
        "env": CLEAN | {"CMAKE_ARGS": "-DFERMISOLVE_CUDA=OFF -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"},
        "cwd": job.folder,
        "timeout": 900,
    }
    target = f"git+{repository.as_uri()}"
    if source == "wheel":
        execute(tools / "pip", "wheel", "--no-deps", repository, **options)
        target = next(job.folder.glob("fermisolve-*.whl"))
    execute(tools / "pip", "install", target, **options)
    assert execute(tools / "python", EXAMPLES / "example.py", **options).stdout == ANSWER
    assert list(job.folder.glob("venv/**/fermisolve/py.typed"))
    job.generate("--levels", 10).run()
    execute(tools / "fermisolve-plot", job.output, **options)
    assert job.output.with_suffix(".png").stat().st_size > 10000
