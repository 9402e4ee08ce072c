"""The smearing functions in PyTorch's or JAX's own operations, so that those can differentiate them.

Far into a gap every tail underflows, and derivatives that are ratios of tails would be 0 / 0. So a system's tails are
all multiplied by one factor, e^lift, that keeps the largest at 1e-103 or more: too little to show in any other sum.
"""

import math
from typing import Any, NamedTuple

from numpy.polynomial import hermite

from ._library import SMEARINGS

_ROOT_PI = math.sqrt(math.pi)
FARTHEST = 1e7  # in kT


class Series(NamedTuple):
    """With y = x + shift, each is a polynomial in y that multiplies e^(-y^2). The occupation adds erfc(y) / 2."""

    shift: float
    occupation: tuple[float, ...]
    density: tuple[float, ...]
    curvature: tuple[float, ...]  # minus the density's slope
    entropy: tuple[float, ...]


def _series(density: list[float], shift: float = 0.0) -> Series:
    """From the density's Hermite coefficients, since H_n e^(-y^2) is minus the slope of H_(n-1) e^(-y^2)."""
    moment = hermite.hermsub(hermite.hermmulx(density), hermite.hermmul([shift], density))
    parts = density[1:] or [0.0], density, [0.0, *density], moment[1:]
    return Series(shift, *(tuple((hermite.herm2poly(part) / _ROOT_PI).tolist()) for part in parts))


def _methfessel_paxton(order: int) -> Series:
    return _series([0.0 if n % 2 else (-0.25) ** (n // 2) / math.factorial(n // 2) for n in range(2 * order + 1)])


GAUSSIAN = _series([1.0])
SERIES = {
    (SMEARINGS.index(name), order): series
    for name, order, series in (
        ("fermi-dirac", 1, None),
        ("gaussian", 1, GAUSSIAN),
        *(("methfessel-paxton", order, _methfessel_paxton(order)) for order in range(1, 9)),
        ("cold", 1, _series([1.0, math.sqrt(0.5)], math.sqrt(0.5))),
        ("abinit-occopt4", 1, _series([1.0, 0.0, -0.25, 0.5634 / 8])),
        ("abinit-occopt5", 1, _series([1.0, 0.0, -0.25, 0.8165 / 8])),
    )
}


class Smeared:
    """One smearing at each level's x = (e - mu) / kT. A series of None means Fermi-Dirac."""

    def __init__(self, ops: Any, series: Series | None, x: Any, counted: Any) -> None:
        """Tails are lifted only at the `counted` levels, and nowhere if that is None."""
        xp, self.ops, self.series = ops.module, ops, series
        self.y = x + series.shift if series and series.shift else x
        self.below = self.y < 0
        self.distance = xp.where(self.below, -self.y, self.y)
        depth = self.distance if series is None else self.distance * self.distance
        self.lift, self.lifted, self.limit = 0.0, None, -math.log(xp.finfo(x.dtype).tiny) / 3
        if counted is not None:
            nearest = ops.constant(ops.least(xp.where(counted, self.distance, FARTHEST)))
            least = nearest if series is None else nearest * nearest
            most = self.limit if series is None else self.limit + (len(series.density) - 1) * xp.log1p(nearest)
            kept = xp.where(least < most, least, most)
            further = self.distance - ops.each(nearest)
            if series is not None:
                further = further * (self.distance + ops.each(nearest))
            self.lift = least - kept
            self.lifted = counted & ops.each(self.lift > 0)
            depth = xp.where(self.lifted, further + ops.each(kept), depth)
        self.decay = xp.exp(-depth)

    def _sum(self, coefficients: tuple[float, ...]) -> Any:
        y, total = self.ops.module.where(self.decay > 0, self.y, 0.0), coefficients[-1]
        for coefficient in coefficients[-2::-1]:
            total = total * y + coefficient
        return total * self.decay

    def tail(self) -> Any:
        """The occupation, less 1 for a level below the centre. It is accurate however small."""
        xp = self.ops.module
        if self.series is None:
            tail = self.decay / (1 + self.decay)
            return xp.where(self.below, -tail, tail)
        tail = self.ops.erfc(self.distance) / 2
        if self.lifted is not None:  # so far out, erfc's asymptotic series holds to the last digit
            inverse, series = 1 / xp.clip(self.distance, 1.0, None), 1.0
            for odd in range(13, 0, -2):
                series = 1 - odd / 2 * inverse * inverse * series
            tail = xp.where(self.lifted, self.decay * inverse * series / (2 * _ROOT_PI), tail)
        return xp.where(self.below, -tail, tail) + self._sum(self.series.occupation)

    def occupation(self) -> Any:
        tail = self.tail()
        return self.ops.module.where(self.below, 1 + tail, tail)

    def vacancy(self) -> Any:
        tail = self.tail()
        return self.ops.module.where(self.below, -tail, 1 - tail)

    def density(self) -> Any:
        return self.decay / (1 + self.decay) ** 2 if self.series is None else self._sum(self.series.density)

    def curvature(self) -> Any:
        if self.series is None:
            return self.density() * self.ops.module.tanh(self.y / 2)
        return self._sum(self.series.curvature)

    def entropy(self) -> Any:
        if self.series is None:
            return self.ops.module.log1p(self.decay) + self.distance * self.decay / (1 + self.decay)
        return self._sum(self.series.entropy)
