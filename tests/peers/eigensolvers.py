"""Times our whole way from H(R) to mu beside other packages' eigenvalues alone, in nanoseconds for each k-point.

usage: python tests/peers/eigensolvers.py [BANDS...]    (with a GPU it needs PyTorch, whose eigvalsh is cuSOLVER's)

Our time includes the coarser mesh behind mesh_error, and a sweep of 20 x 20.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each core takes matrices of its own

import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from models import random_model

try:
    import torch
except ImportError:
    torch = None

CORES = len(os.sched_getaffinity(0))
SWEEP = {"temperature": np.linspace(200, 960, 20)[:, None], "excess": np.geomspace(1e-6, 1e-2, 20)}
warnings.simplefilter("ignore")


def nanoseconds(work, count):
    """The best of two runs."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times) / count * 1e9


def ours(model, work, **options):
    side = round((work / model.bands**2.7) ** (1 / 3))
    return nanoseconds(lambda: model.solve(model.bands, mesh=[side] * 3, **SWEEP, **options), side**3)


def compare(bands):
    model = random_model(bands, bands, gap=6)
    matrices = model.at(np.random.default_rng(1).random((max(8, 10**6 // bands**2), 3)))
    times = {"NumPy, one core": nanoseconds(lambda: np.linalg.eigvalsh(matrices), len(matrices))}
    with ThreadPoolExecutor(CORES) as pool:
        all_cores = nanoseconds(lambda: list(pool.map(np.linalg.eigvalsh, [matrices] * CORES)), CORES * len(matrices))
    times[f"NumPy, {CORES} cores"] = all_cores
    times["ours, one core"] = ours(model.made(), 4e8, backend="cpu", threads=1)
    if torch and torch.cuda.is_available():
        batch = torch.as_tensor(matrices, device="cuda").repeat(2 if bands < 32 else 32, 1, 1)
        times["PyTorch"] = nanoseconds(lambda: torch.linalg.eigvalsh(batch).sum().item(), len(batch))
        times["ours, GPU"] = ours(model.made(), 3e10, backend="gpu")
    print(f"{bands:3} bands:", "; ".join(f"{name} {value:.4g}" for name, value in times.items()), flush=True)


for word in sys.argv[1:] or (8, 12, 18, 32, 64, 128, 256):
    compare(int(word))
