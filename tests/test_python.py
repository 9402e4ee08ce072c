"""The Python package on NumPy arrays: broadcasting, a given mu, ragged and resident batches, habits and tables."""

import os
import re
import sys
import tracemalloc

import fermisolve
import numpy as np
import pytest
from support import BOLTZMANN, ROOT, assert_same_bits, execute


def some_axes(rng, shape):
    own = tuple(size if rng.random() < 0.45 else 1 for size in shape)
    return own[rng.integers(0, 2) :] if own[0] == 1 else own


@pytest.mark.parametrize("seed", range(40))
def test_broadcasting_gives_what_separate_solves_do(backend, seed):
    rng, shape = np.random.default_rng(seed), (3, 2, 4)
    levels = rng.random((*some_axes(rng, shape), 30))
    weights = [2.0, rng.uniform(1, 2, 30), rng.uniform(1, 2, levels.shape)][seed % 3]
    ranges = {"electrons": (5, 20), "kT": (0.02, 0.2), "excess": (-1, 1)}
    numbers = {
        name: rng.uniform(*own, some_axes(rng, shape) if rng.random() < 0.8 else ()) for name, own in ranges.items()
    }
    options = {"system_axes": levels.ndim - 1, "occupations": seed % 4 == 0, "properties": True, "backend": backend}
    got = fermisolve.solve(levels, weights=weights, **numbers, **options)
    assert got.mu.shape == np.broadcast_shapes(levels.shape[:-1], *(own.shape for own in numbers.values()))
    full = (*got.mu.shape, 30)
    spread = {name: np.broadcast_to(own, got.mu.shape) for name, own in numbers.items()}
    right = fermisolve.solve(
        np.broadcast_to(levels, full),
        weights=np.broadcast_to(weights, full),
        **spread,
        **options | {"system_axes": got.mu.ndim},
    )
    for name in "mu", "free_energy", "n", "status", *["occupations"] * options["occupations"]:
        np.testing.assert_allclose(getattr(got, name), getattr(right, name), rtol=1e-9)


def test_a_sweep_gives_the_programs_bits_and_copies_no_levels(job, backend):
    levels, temperatures, excesses = (
        np.random.default_rng(50).random(64000),
        np.linspace(100, 900, 250),
        [-9.0, 0, 1, 9],
    )
    tracemalloc.start()
    got = fermisolve.solve(levels, 32000, temperature=temperatures[:, None], excess=excesses, backend=backend)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < levels.nbytes / 2
    axes = f"sweep.temperature={', '.join(map(str, temperatures))}", "sweep.excess=-9, 0, 1, 9"
    assert_same_bits(got.mu, job.write(levels=levels, electrons=32000).solve(*axes, f"run.backend={backend}").mu[0])


def test_counts_that_cannot_share_their_levels_go_a_few_at_a_time():
    got = fermisolve.solve(np.arange(700000.0), [100, 200, 300, 400, 500], kT=0.5)
    np.testing.assert_allclose(got.mu, [99.5, 199.5, 299.5, 399.5, 499.5], rtol=1e-12)


@pytest.mark.parametrize("levels", ["f8", "f4", ">f8", "i8"])
@pytest.mark.parametrize("weights", [None, 2, (), (1,), (5, 1), (5, 4), (3, 5, 4), "f4"], ids=str)
def test_a_kept_plan_gives_what_a_fresh_call_does(backend, levels, weights):
    """Only plain numbers use a plan."""
    rng = np.random.default_rng(52)
    for kT in 0.5, 2:
        spectra = (20 * rng.random((4, 5, 3))).astype(levels).T
        own = (
            rng.uniform(1, 2, weights)
            if isinstance(weights, tuple)
            else np.ones(4, "f4")
            if weights == "f4"
            else weights
        )
        options = {
            "weights": own,
            "kT": kT,
            "excess": 0.25,
            "occupations": True,
            "properties": kT == 2,
            "backend": backend,
        }
        got, right = (vars(fermisolve.solve(spectra, count, **options)) for count in (7, np.array(7)))
        assert got.keys() == right.keys()
        for name in right:
            assert_same_bits(got[name], right[name])


def test_shapes_at_the_edges():
    assert np.shape(fermisolve.solve([0.0, 1.0], [1], kT=[0.1]).mu) == ()
    assert fermisolve.solve([0.0, 1.0], 1, kT=[]).mu.shape == (0,)
    assert isinstance(fermisolve.solve([0.0, 1.0], 1, kT=1).mu, float)


def test_a_given_mu(any_backend):
    mu, kT = np.linspace(-1, 2, 7), np.array([[0.1], [0.3]])
    got = fermisolve.evaluate([0, 1], mu=mu, kT=kT, weights=[2, 6], electrons=2, backend=any_backend)
    x = (np.array([0, 1]) - mu[:, None]) / kT[..., None]
    np.testing.assert_allclose(got.electrons, 1 / (1 + np.exp(x)) @ [2, 6], rtol=1e-12)
    np.testing.assert_allclose(got.excess, got.electrons - 2, atol=1e-14)
    np.testing.assert_allclose(got.grand_potential, -kT * (np.log1p(np.exp(-x)) @ [2, 6]), rtol=1e-10)


def test_a_ragged_list(backend):
    levels, weights = [[0, 1], np.array([[2, 4], [2, 4]])], [1, [[1], [2]]]
    got = fermisolve.solve(levels, [1, 3], weights=weights, kT=[[0.1], [0.2], [0.3]], occupations=True, backend=backend)
    np.testing.assert_allclose(got.mu, [[0.5, 3]] * 3, rtol=1e-12)
    assert [own.shape for own in got.occupations] == [(3, 2), (3, 2, 2)]
    assert got.occupations[1][2, 0, 1] == pytest.approx(1 / (1 + np.exp(1 / 0.3)))
    counts = fermisolve.solve(levels, [[1, 3], [0.5, 1]], weights=weights, kT=0, backend=backend)
    np.testing.assert_array_equal(counts.mu, [[0.5, 3], [0, 2]])


def test_a_resident_batch(backend):
    levels = np.random.default_rng(51).random((3, 500))
    with fermisolve.Resident(levels, 200, temperature=300, properties=True, backend=backend) as resident:
        np.testing.assert_allclose(resident.solve().mu, fermisolve.solve(levels, 200, temperature=300).mu, rtol=1e-12)
        levels[1, 10:20] = 0
        resident.update(levels[1, 10:20], 510)
        resident.set(electrons=[100, 200, 300], temperature=900)
        got, right = resident.solve(), fermisolve.solve(levels, [100, 200, 300], kT=900 * BOLTZMANN, properties=True)
        np.testing.assert_allclose([got.mu, got.dn_dmu, got.status], [right.mu, right.dn_dmu, right.status], rtol=1e-11)
        with pytest.raises(ValueError, match="cannot update"):
            resident.update(levels, 1)
    with pytest.raises(ValueError, match="NULL"):
        resident.solve()


def test_a_resident_batch_gives_occupations(backend):
    levels = np.random.default_rng(52).random((3, 500))
    with fermisolve.Resident(levels, 200, kT=0.02, occupations=True, backend=backend) as resident:
        for step in levels, levels**2:
            resident.update(step)
            got = resident.solve()
            np.testing.assert_allclose(got.occupations, 1 / (1 + np.exp((step - got.mu[:, None]) / 0.02)), atol=1e-13)
            np.testing.assert_allclose(got.occupations.sum(1), 200, rtol=1e-12)


def test_a_resident_batch_takes_and_fills_arrays_on_the_device(gpu):
    cupy = pytest.importorskip("cupy")
    levels = np.random.default_rng(53).random((3, 500))
    right = fermisolve.solve(levels**2, 200, kT=0.02, occupations=True)
    with fermisolve.Resident(levels, 200, kT=0.02, backend=gpu) as resident, cupy.cuda.Stream(non_blocking=True):
        resident.update(cupy.asarray(levels) ** 2)
        got = resident.solve(cupy.empty((3, 500)))
        np.testing.assert_allclose(got.occupations.get(), right.occupations, atol=1e-12)
        with pytest.raises(ValueError, match="must be contiguous, and hold float64"):
            resident.update(cupy.zeros(9, "float32"))
        with pytest.raises(ValueError, match="9 numbers for 1500 levels"):
            resident.solve(cupy.zeros(9))


def test_a_refused_system_warns_or_raises():
    with pytest.warns(fermisolve.FermisolveWarning, match="first number 1: refused as bad_electrons") as caught:
        assert np.isnan(fermisolve.solve([[0, 1]] * 2, [1, 3], kT=1).mu[1])
    assert caught[0].filename == __file__
    with pytest.raises(fermisolve.RefusedError, match="bad_temperature"):
        fermisolve.solve([0, 1], 1, kT=-1, check=True)


def test_none_and_numpy_booleans():
    got = fermisolve.solve([0, 1, 5], 1, kT=1e-2, weights=None, properties=np.True_, occupations=np.True_)
    assert (got.mu, got.cbm, got.occupations.shape) == (pytest.approx(0.5), 1, (3,))
    assert fermisolve.solve([0, 1, 5], 1, kT=1e-2, weights=np.array([True, False, True])).mu == pytest.approx(2.5)


@pytest.mark.parametrize(("setting", "threads"), [("1", 1), ("2,1", 2)])
def test_omp_num_threads(setting, threads):
    script = "import fermisolve, numpy, os; n = len(os.listdir('/proc/self/task'))\n"
    script += "fermisolve.solve(numpy.ones((64, 9000)), 5, kT=1, backend='cpu')\n"
    script += "print(len(os.listdir('/proc/self/task')) - n)"
    done = execute(sys.executable, "-c", script, env=os.environ | {"OMP_NUM_THREADS": setting})
    assert int(done.stdout) == min(threads, len(os.sched_getaffinity(0))) - 1


def test_reports_as_tables(job):
    pytest.importorskip("xarray")
    fermisolve.write_input(job.input, [[0.0, 1.0], [0.0, 2.0]], 1, kT=0.1, names="ab")
    assert job.solve().to_dataframe().set_index("names").mu.to_dict() == pytest.approx({"a": 0.5, "b": 1})
    report = job.solve("sweep.temperature=100, 200, 300", "sweep.excess=0, 0.5")
    assert "mu" in report and "n" not in report
    assert report.to_xarray().mu.sel(temperature=200, excess=0.5)[1] == report.mu[1, 1, 1]
    assert (
        report.to_dataframe().query("names == 'b' and temperature == 200 and excess == 0.5").mu.item()
        == report.mu[1, 1, 1]
    )
    assert job.solve("sweep.mu=0, 1").to_xarray().electrons.dims == ("system", "temperature", "given_mu")


def test_the_pyscf_example():
    pytest.importorskip("pyscf")
    own, replaced = map(
        float, execute(sys.executable, ROOT / "bindings" / "examples" / "pyscf_smearing.py").stdout.split()
    )
    assert replaced == pytest.approx(own, abs=1e-11)


@pytest.mark.parametrize(("page", "printed"), [("python.md", "(9, 3) "), ("defects.md", "[0.4")])
def test_the_manuals_examples(page, printed):
    script = re.search(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]
    done = execute(sys.executable, "-c", script, cwd=ROOT)
    assert done.stdout.startswith(printed) and not done.stderr
