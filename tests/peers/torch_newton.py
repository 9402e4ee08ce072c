"""Times a batched Newton under torch.compile and fermisolve.solve, on the same standard systems on the GPU.

The peer takes three Newton steps from 0.5 and gives only mu. fermisolve has no guess, and adds energy and entropy.
"""

import statistics

import fermisolve
import torch

SYSTEMS, LEVELS, KT = 8448, 64000, 0.025
levels = torch.rand(
    SYSTEMS, LEVELS, dtype=torch.float64, device="cuda", generator=torch.Generator("cuda").manual_seed(1)
)
start = torch.full((SYSTEMS,), 0.5, dtype=torch.float64, device="cuda")


@torch.compile
def newton(levels, mu):
    for _ in range(3):
        f = torch.sigmoid((mu[:, None] - levels) * (1 / KT))
        mu = mu - KT * (f.sum(1) - LEVELS / 2) / (f * (1 - f)).sum(1)
    return mu


def with_torch():
    return newton(levels, start)


def with_fermisolve():
    return fermisolve.solve(levels, LEVELS / 2, kT=KT).mu


def seconds(run):
    before, after = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    run()  # keeps the GPU busy while the timed call is queued
    before.record()
    run()
    after.record()
    after.synchronize()
    return before.elapsed_time(after) / 1000


print(f"mu differs by at most {(with_torch() - with_fermisolve()).abs().max().item():.1e}")
theirs, ours = (SYSTEMS / statistics.median(seconds(run) for _ in range(9)) for run in (with_torch, with_fermisolve))
print(f"torch.compile {theirs:.4g} solves/s, fermisolve.solve {ours:.4g} solves/s: {ours / theirs:.2f} x")
