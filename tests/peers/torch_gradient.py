"""Times forward plus backward of the free energy and mu on the GPU, beside a Newton with an implicit gradient.

usage: torch_gradient.py INPUT, a file of Fermi-Dirac systems with shared weights. Both sides run under torch.compile.
The peer starts from the filled share of each system's range, falls back on bisection, and takes the fewest steps that
bring every mu within 1e-10. The last step carries the gradient.
"""

import statistics
import sys

import fermisolve
import numpy as np
import torch

loaded = fermisolve.load(sys.argv[1])
levels, weights = (torch.tensor(loaded[name], device="cuda") for name in ("levels", "weights"))
levels, weights = levels.flatten(1).requires_grad_(), weights.expand(levels.shape[1:]).flatten()
electrons, kT = (float(np.ravel(loaded[name])[0]) for name in ("electrons", "kT"))


def newton_step(levels, mu):
    f = torch.sigmoid((mu[:, None] - levels) * (1 / kT))
    error = (weights * f).sum(1) - electrons
    return error, mu - kT * error / (weights * f * (1 - f)).sum(1).detach()


def search(levels, steps):
    low, high = levels.amin(1), levels.amax(1)
    mu = low + (high - low) * (electrons / weights.sum())
    for _ in range(steps):
        error, after = newton_step(levels, mu)
        low, high = torch.where(error < 0, mu, low), torch.where(error < 0, high, mu)
        mu = torch.where((after >= low) & (after <= high), after, (low + high) / 2)
    return mu


def theirs(levels):
    mu = newton_step(levels, search(levels.detach(), STEPS))[1]
    grand = -kT * (weights * torch.nn.functional.softplus((mu[:, None] - levels) * (1 / kT), threshold=40)).sum(1)
    return (grand + mu * electrons + mu).sum()


def ours(levels):
    result = fermisolve.solve(levels, electrons, weights=weights, kT=kT)
    return (result.free_energy + result.mu).sum()


def seconds(loss):
    before, after = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.autograd.grad(loss(levels), levels)  # keeps the GPU busy while the timed call is queued
    before.record()
    torch.autograd.grad(loss(levels), levels)
    after.record()
    after.synchronize()
    return before.elapsed_time(after) / 1000


with torch.no_grad():
    right = fermisolve.solve(levels, electrons, weights=weights, kT=kT).mu
    STEPS = next(n for n in range(60) if (newton_step(levels, search(levels, n))[1] - right).abs().max() < 1e-10)
sides = torch.compile(theirs, fullgraph=True), torch.compile(ours, fullgraph=True), ours
gradients = [torch.autograd.grad(loss(levels), levels)[0] for loss in sides[:2]]
print(f"{tuple(levels.shape)} levels; gradients differ by {(gradients[0] - gradients[1]).abs().max().item():.1e}")
peer, compiled, eager = (statistics.median(seconds(loss) for _ in range(5)) for loss in sides)
print(f"Newton, {STEPS + 1} steps: {peer * 1e3:.3g} ms")
print(f"fermisolve: {compiled * 1e3:.3g} ms, {peer / compiled:.2f} x; not compiled {eager * 1e3:.3g} ms")
