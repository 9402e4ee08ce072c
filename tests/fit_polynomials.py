"""Prints the coefficient tables of kernels/numerics/elementary.h, each with its largest error."""

import mpmath as mp

mp.mp.dps = 60


def scaled_erfc(t):
    """(a + 4) exp(a^2) erfc(a) / 2 as a function of t = (a - 4) / (a + 4)."""
    if t >= 1:
        return 1 / (2 * mp.sqrt(mp.pi))
    a = 4 * (1 + t) / (1 - t)
    return (a + 4) * mp.exp(a * a) * mp.erfc(a) / 2


FITS = {
    "exp2": (lambda r: mp.mpf(2) ** r, [-0.5, 0.5], 11),
    "exp2_float": (lambda r: mp.mpf(2) ** r, [-0.5, 0.5], 6),
    "log": (lambda t: -mp.log1p(-t) / t if t else mp.mpf(1), [0, 0.5], 13),
    "erfc": (scaled_erfc, [-1, 1], 23),
    "erfc_float": (scaled_erfc, [-1, 0.25], 8),
}

if __name__ == "__main__":
    for name, (function, interval, terms) in FITS.items():
        coefficients, error = mp.chebyfit(function, interval, terms, error=True)
        print(f"{name}: error {float(error):.1e}\n{{{', '.join(repr(float(c)) for c in coefficients)}}}")
