"""Fits a chain's two hoppings, by gradient, to its free energy and Fermi level at several fillings."""

import fermisolve
import torch

k = torch.linspace(0, torch.pi, 400, dtype=torch.float64)
fillings = torch.tensor([0.4, 0.8, 1.0, 1.5], dtype=torch.float64)


def observed(hoppings: torch.Tensor) -> torch.Tensor:
    levels = -2 * hoppings[0] * torch.cos(k) - 2 * hoppings[1] * torch.cos(2 * k)
    result = fermisolve.solve(levels, fillings, weights=2 / len(k), kT=0.05)
    return torch.cat([result.free_energy, result.mu])


wanted = observed(torch.tensor([1.0, -0.2], dtype=torch.float64))
hoppings = torch.tensor([0.6, 0.1], dtype=torch.float64, requires_grad=True)
optimizer = torch.optim.LBFGS([hoppings], max_iter=50, tolerance_change=1e-16, line_search_fn="strong_wolfe")


def loss() -> torch.Tensor:
    optimizer.zero_grad()
    error = ((observed(hoppings) - wanted) ** 2).sum()
    error.backward()
    return error


optimizer.step(loss)
print(f"hoppings: {hoppings[0]:.6f}, {hoppings[1]:.6f}")
