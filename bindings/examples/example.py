"""Two electrons in four levels, and in the same with the highest one lowered, as one batch."""

import fermisolve

result = fermisolve.solve([[0.0, 0.1, 1.1, 1.2], [0.0, 0.1, 1.1, 1.1]], electrons=2, kT=0.025)
print(f"{fermisolve.Status(result.status[0]).name.lower()}: mu = {result.mu[0]:.9f}, then {result.mu[1]:.9f}")
