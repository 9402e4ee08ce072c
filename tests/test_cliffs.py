"""What a solve costs, in passes and in bytes read, with the room that a GPU has. A cliff in speed fails here."""

import ctypes
import functools

import fermisolve
import numpy as np
import pytest
from fermisolve._batches import HostProblem
from fermisolve._structures import ResultRecord
from fermisolve.solver import prepare
from support import BUILD

WIDTHS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)


def cost(levels, electrons, **options):
    """The mean passes, the mean bytes read over those of one read, and mu."""
    _, request, batch, _ = prepare(levels, electrons, **options)
    held = HostProblem(request, batch)
    results = np.empty(len(levels), np.dtype(ResultRecord))
    passes, bytes_read = np.empty((2, len(levels)), np.int64)
    outputs = [ctypes.c_void_p(array.ctypes.data) for array in (results, passes, bytes_read)]
    assert ctypes.CDLL(str(BUILD / "libgpu_steps.so")).solve_in_gpu_steps(ctypes.byref(held.problem), *outputs) == 0
    assert not results["status"].any()
    one_read = levels[0].nbytes * (2 if "weights" in options else 1)
    return passes.mean(), bytes_read.mean() / one_read, results["mu"]


@functools.cache
def uniform_levels(length):
    return np.random.default_rng(length).random((max(12, 100000 // length), length))
