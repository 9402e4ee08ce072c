"""The C library and the Python package over it."""

import concurrent.futures
import ctypes
import dataclasses
import multiprocessing
import sys

import fermisolve
import numpy as np
import pytest
import spectra
from support import BOLTZMANN, BUILD, HARTREE, SMEARINGS, assert_same_bits, execute


def test_c_interface(backend):
    done = execute(BUILD / "library_test", {"gpu": 1, "cpu": 2}[backend])
    assert done.stdout == done.stderr == ""


def test_the_hosts_floating_point_environment_changes_nothing(backend):
    execute(BUILD / "environment_test", {"gpu": 1, "cpu": 2}[backend])


def test_a_call_leaves_no_gpu_context_on_a_thread_that_had_none(gpu):
    """A thread's default device is 0, so making that current again would start a context there."""
    current = ctypes.c_void_p(1)

    def solve():
        fermisolve.solve([0.0, 1.0], 1, kT=1, backend=gpu)
        ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(current))

    with concurrent.futures.ThreadPoolExecutor() as threads:
        threads.submit(solve).result()
    assert current.value is None


def test_the_library_stands_alone():
    def symbols(which):
        listing = execute("nm", "-D", which, BUILD / "libfermisolve.so").stdout
        return [line.split()[-1] for line in listing.splitlines()]

    assert all(name.startswith("fermisolve_") for name in symbols("--defined-only"))
    assert not [name for name in symbols("--undefined-only") if name.startswith(("H5", "MPI_", "exit@", "puts@"))]


@pytest.mark.parametrize(("smearing", "order"), [SMEARINGS[0], SMEARINGS[3]])
@pytest.mark.parametrize("weights", [(), (1,), (7, 1), (800,), (5, 1, 1), (5, 7, 800), "ragged"], ids=str)
def test_the_library_gives_the_programs_bits(job, backend, weights, smearing, order):
    rng = np.random.default_rng(11)
    if weights == "ragged":
        batch = spectra.batch(11, 200)
    else:
        batch = {"levels": rng.random((5, 7, 800), dtype="f4" if weights == (7, 1) else "f8"), "temperature": 300}
        batch |= {"weights": rng.uniform(1, 2, weights), "electrons": rng.uniform(1, 5000, 5), "unit": "Ry"}
    batch |= {"smearing": smearing, "order": order, "volume": 40.0, "area": 7.0}
    fermisolve.write_input(job.input, **batch)
    report = job.solve(f"run.backend={backend}", "output.properties=true", "output.occupations=true")
    result = fermisolve.solve(**batch, backend=backend, properties=True, occupations=True)
    for field in dataclasses.fields(result):
        assert_same_bits(getattr(result, field.name), report[field.name])


def test_shapes_and_units():
    levels = np.arange(24.0).reshape(2, 3, 4)
    assert np.shape(fermisolve.solve(levels, 2, kT=1, system_axes=0).mu) == ()
    assert fermisolve.solve(levels[:0], 2, kT=1).mu.shape == (0,)
    np.testing.assert_allclose(fermisolve.solve(levels, 2, kT=1, system_axes=2).mu, levels.mean(axis=2), rtol=1e-12)
    np.testing.assert_allclose(fermisolve.solve(levels[0].T, 1.5, kT=1).mu, [4, 5, 6, 7], rtol=1e-12)
    mu = fermisolve.solve([0.0], 0.25, temperature=300, unit="ha").mu
    assert mu == pytest.approx(-np.log(3) * 300 * BOLTZMANN / HARTREE, rel=1e-13)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"kT": None}, "one of kT and temperature"),
        ({"temperature": 300}, "one of kT and temperature"),
        ({"smearing": "lorentzian"}, "not one of fermi-dirac"),
        ({"smearing": "tetrahedra"}, "needs a mesh"),
        ({"smearing": "methfessel-paxton", "order": 9}, "from 1 to 8"),
        ({"order": 2}, "only methfessel-paxton"),
        ({"weights": [1, 2]}, r"weights of shape \(2,\)"),
        ({"electrons": [1, 2, 3]}, r"electrons of shape \(3,\)"),
        ({"levels": [0.0, 1.0], "offsets": [0, 3]}, "offsets must rise"),
        ({"levels": 1.0}, "no axis"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        fermisolve.solve(**{"levels": np.zeros((2, 3)), "electrons": 1, "kT": 1} | arguments)


def test_a_list_of_spectra_becomes_a_ragged_input(job):
    fermisolve.write_input(job.input, [[0, 1], [[2, 4], [2, 4]]], [1, 3], kT=0.1, weights=[1, [[1], [2]]], names="aé")
    report = job.solve()
    np.testing.assert_allclose(report.mu, [0.5, 3], rtol=1e-12)
    assert list(report.names) == ["a", "é"]


def test_a_failed_write_keeps_the_earlier_input(job):
    fermisolve.write_input(job.input, [0, 1], 1, kT=0.1)
    before = job.listing()
    with pytest.raises(ValueError, match="unit"):
        fermisolve.write_input(job.input, [0, 2], 1, kT=0.1, unit="J")
    assert job.listing() == before


def solve_many(_):
    return fermisolve.solve(np.tile(np.arange(40000.0), (8, 1)), 1000, kT=3, backend="cpu").mu[-1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_solving_after_a_fork():
    here = solve_many(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(solve_many, [0]).get(60) == here


@pytest.mark.parametrize("framework", ["cupy", "torch"])
def test_device_arrays_stay_on_the_device(gpu, framework):
    module = pytest.importorskip(framework)
    if framework == "cupy":
        upload, download, stream = module.asarray, module.asnumpy, module.cuda.Stream(non_blocking=True)
    else:
        upload, download = lambda array: module.as_tensor(array).cuda(), lambda array: array.cpu().numpy()
        stream = module.cuda.stream(module.cuda.Stream())
    rng = np.random.default_rng(12)
    shared = {
        "levels": rng.random((6, 50, 100), dtype="f4"),
        "weights": rng.random((50, 1)),
        "electrons": 900,
        "kT": 0.1,
    }
    for batch in (spectra.batch(12, 400), shared, {"levels": rng.random(500000), "electrons": 1e5, "kT": 0.01}):
        wanted = fermisolve.solve(**batch, backend=gpu, occupations=True)
        with stream:
            moved = {name: upload(value) if np.ndim(value) else value for name, value in batch.items()}
            got = fermisolve.solve(**moved, occupations=True)
            assert type(got.mu) is type(moved["levels"])
            for name in ("mu", "status", "entropy", "occupations"):
                assert_same_bits(download(getattr(got, name)), getattr(wanted, name))


def test_ctrl_c_ends_a_solve(any_backend):
    """The sweep would take hours."""
    script = f"""
import os, signal, threading, fermisolve, numpy as np
levels = np.random.default_rng(1).random(100000)
options = dict(smearing="cold", backend="{any_backend}")
fermisolve.solve(levels[:9], 1, kT=0.01, **options)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    fermisolve.solve(levels, 1000, kT=np.linspace(0.01, 0.02, 10**7), **options)
except KeyboardInterrupt:
    print(fermisolve.solve([0.0, 1.0], 1, kT=0, **options).mu)
"""
    assert execute(sys.executable, "-c", script, timeout=60).stdout == "0.5\n"
