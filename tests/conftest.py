"""Fixtures. A test that takes `backend` runs on the CPU and on the GPU; `any_backend` adds the reference."""

import functools

import fermisolve
import pytest
from frameworks import Jax, Torch
from support import Job


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="129,600 random systems, 10,000 tables and 100 kills")


@functools.cache
def missing_gpu():
    try:
        fermisolve.solve([0.0, 1.0], 1, kT=1, backend="gpu")
    except fermisolve.FermisolveError as error:
        if str(error).startswith("GPU error"):
            raise
        return str(error)
    return None


def usable(name):
    if name == "gpu" and missing_gpu():
        pytest.skip(f"no GPU: {missing_gpu()}")
    return name


@pytest.fixture(params=["cpu", "gpu"])
def backend(request):
    return usable(request.param)


@pytest.fixture(params=["cpu", "gpu", "reference"])
def any_backend(request):
    return usable(request.param)


@pytest.fixture(params=["gpu"])
def gpu(request):
    return usable(request.param)


@pytest.fixture(params=[Torch, Jax], ids=["torch", "jax"])
def frame(request, backend):
    return request.param(backend)


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def long_run(request):
    return request.config.getoption("--long")


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)
