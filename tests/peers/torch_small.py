"""Times 32 levels as CPU tensors, without a compiler, beside a hand-written Newton in PyTorch.

usage: python tests/peers/torch_small.py

The peer starts between the highest filled level and the next, and stops once the count is right to 1e-12. Its last step
carries the gradient.
"""

import timeit

import fermisolve
import torch

ELECTRONS, KT = 16, 0.05
torch.set_num_threads(1)


def theirs(levels):
    def step(mu):
        filled = torch.sigmoid((mu - levels) / KT)
        error = filled.sum() - ELECTRONS
        return error, mu - KT * error / (filled * (1 - filled)).sum().detach()

    with torch.no_grad():
        error, mu = step(levels[ELECTRONS - 1 : ELECTRONS + 1].mean())
        while abs(error) > 1e-12:
            error, mu = step(mu)
    return torch.sigmoid(((step(mu)[1] if levels.requires_grad else mu) - levels) / KT)


def ours(levels):
    return fermisolve.solve(levels, ELECTRONS, kT=KT, occupations=True).occupations


def work(fill, levels):
    filled = fill(levels)
    return torch.autograd.grad((filled * levels).sum(), levels)[0] if levels.requires_grad else filled


def microseconds(fill, levels):
    return min(timeit.repeat(lambda: work(fill, levels), number=200, repeat=9)) / 200 * 1e6


levels = torch.randn(32, dtype=torch.float64, generator=torch.Generator().manual_seed(1)).sort().values
for gradient in False, True:
    levels.requires_grad_(gradient)
    torch.testing.assert_close(work(ours, levels), work(theirs, levels))
    peer, own = microseconds(theirs, levels), microseconds(ours, levels)
    print(f"gradient {gradient}: Newton {peer:.0f} us, fermisolve {own:.0f} us, {peer / own:.1f} x")
