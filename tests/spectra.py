"""Seeded random systems of the kinds that users have and that break solvers."""

import numpy as np

KINDS = ("metal", "insulator", "doped", "tied", "dos", "frozen", "far", "dilute", "brimming", "hot")


def _gapped(rng, levels, weights):
    """Opens a gap above a random level, and returns the weight below it."""
    filled = rng.integers(1, len(levels))
    levels[filled:] += 10 ** rng.uniform(-1.5, 1)
    return weights[:filled].sum()


def _doping(rng, electrons, total):
    return rng.choice([-electrons, total - electrons]) * 10 ** rng.uniform(-22, -0.1)


def draw(rng, kind, length, weighted):
    """One system's levels, weights, electrons, excess and kT."""
    levels = np.sort(rng.uniform(-1, 1, length)) * 10 ** rng.uniform(-0.5, 1.2) + rng.choice([0, 0, 7, -30])
    weights = rng.integers(1, 49, length) / rng.choice([3, 27, 64, 1000]) if weighted else np.ones(length)
    kT, excess = 10 ** rng.uniform(-2.7, -0.3), 0.0
    if kind == "dos" and weighted:
        x = np.linspace(-3, 3, length)
        levels, width = x * 2, rng.uniform(0.02, 0.3)
        weights = np.exp(-((np.maximum(1 - np.abs(x), 0) / width) ** 2)) / length
    total = weights.sum()
    electrons = total * rng.uniform(0.02, 0.98)
    if kind == "dos":
        electrons = weights[: length // 2].sum()
    if kind in ("tied", "frozen") and rng.random() < 0.8:
        levels = np.round(levels * 4) / 4
    if kind in ("insulator", "doped") or (kind in ("tied", "frozen", "far") and rng.random() < 0.4):
        electrons = _gapped(rng, levels, weights)
    if kind == "doped" or (kind in ("dos", "frozen", "tied") and rng.random() < 0.4):
        excess = _doping(rng, electrons, total)
    if kind == "frozen":
        kT = 0.0
    if kind == "far":
        levels, kT = levels - 1000, 10 ** rng.uniform(-8, -2)
    if kind == "dilute":
        electrons = total * 10 ** rng.uniform(-25, -2)
    if kind == "brimming":
        electrons, excess = total, -total * 10 ** rng.uniform(-20, -2)
    if kind == "hot":
        kT = 10 ** rng.uniform(0, 4)
    if weighted and rng.random() < 0.2:
        levels, weights = np.append(levels, [np.nan, np.inf]), np.append(weights, [0, 0])
    order = rng.permutation(len(levels)) if rng.random() < 0.6 else np.arange(len(levels))
    return levels[order], weights[order], electrons, excess, kT


def join(systems, weighted=True):
    """The datasets of a ragged input, which are also arguments of fermisolve.solve."""
    levels, weights, electrons, excess, kT = zip(*systems, strict=True)
    return {
        "levels": np.concatenate(levels),
        "offsets": np.cumsum([0, *map(len, levels)]),
        "weights": np.concatenate(weights) if weighted else 1.0,
        "electrons": np.array(electrons),
        "excess": np.array(excess),
        "kT": np.array(kT),
    }


def draw_many(seed, count, kinds=KINDS, weighted=True, longest=300):
    """Mostly short systems. One in 199 is long enough for a GPU block."""
    rng = np.random.default_rng(seed)
    lengths = np.exp(rng.uniform(np.log(2), np.log(longest), count)).astype(int)
    lengths[198::199] = rng.integers(4097, 9000, len(lengths[198::199]))
    return [draw(rng, kinds[s % len(kinds)], length, weighted) for s, length in enumerate(lengths)]


def batch(seed, count, kinds=KINDS, weighted=True, longest=300):
    return join(draw_many(seed, count, kinds, weighted, longest), weighted)
