"""The results as functions of their variables in many digits, and their derivatives by differences."""

import mpmath
import numpy as np


def functions(smearing, x):
    """f, g = -f' and the entropy term."""
    if smearing == "fermi-dirac":
        f, vacancy = 1 / (1 + mpmath.exp(x)), 1 / (1 + mpmath.exp(-x))
        return f, f * vacancy, -f * mpmath.log(f) - vacancy * mpmath.log(vacancy)
    y = x + (mpmath.sqrt(0.5) if smearing == "cold" else 0)
    f, bell = mpmath.erfc(y) / 2, mpmath.exp(-y * y) / mpmath.sqrt(mpmath.pi)
    if smearing == "cold":
        return f + bell / mpmath.sqrt(2), bell * (2 + mpmath.sqrt(2) * x), y * bell / mpmath.sqrt(2)
    if smearing == "methfessel-paxton":
        return f - x * bell / 2, bell * (1.5 - x * x), bell * (1 - 2 * x * x) / 4
    return f, bell, bell / 2


def results(smearing, condition, start, variables):
    """The variables are the levels, their weights, the count and kT. The occupation is the last level's."""
    *spectrum, count, kT = variables
    levels, weights = spectrum[: len(spectrum) // 2], spectrum[len(spectrum) // 2 :]

    def at(mu, name=smearing):
        return list(zip(*(functions(name, (level - mu) / kT) for level in levels), strict=True))

    def error(mu):
        if condition == "minimum":
            return mpmath.fdot(weights, at(mu)[1])
        return mpmath.fdot(weights, at(mu, "gaussian" if condition == "gaussian" else smearing)[0]) - count

    before, mu = mpmath.mpf(start) + kT * 1e-12, mpmath.mpf(start)
    earlier = error(before)
    while (now := error(mu)) != earlier and abs(mu - before) > mpmath.eps**0.5:
        before, earlier, mu = mu, now, mu - now * (mu - before) / (now - earlier)
    f, _, h = at(mu)
    energy, entropy = (
        mpmath.fsum(w * own * e for w, own, e in zip(weights, f, levels, strict=True)),
        mpmath.fdot(weights, h),
    )
    return np.array([mu, energy, entropy, energy - kT * entropy, f[-1]])


def derivative(smearing, condition, start, variables, along, digits):
    """Of each result, along one or two variables. The count's slope must be over 10^-digits."""
    with mpmath.workdps((digits + 25) * (2 + len(along)) + digits):
        step, total = mpmath.mpf(10) ** -(digits + 20), 0
        for signs in np.ndindex((2,) * len(along)):
            moved = [mpmath.mpf(value) for value in variables]
            for variable, sign in zip(along, signs, strict=True):
                moved[variable] -= sign * step
            total = total + (-1) ** sum(signs) * results(smearing, condition, start, moved)
        return np.array([float(value / step ** len(along)) for value in total])
