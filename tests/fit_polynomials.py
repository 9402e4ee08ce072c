"""Prints the coefficient tables of kernels/numerics/elementary.h, each with its largest error."""

import mpmath as mp

mp.mp.dps = 60


def scaled_erfc(t):
    """(a + 4) exp(a^2) erfc(a) / 2 as a function of t = (a - 4) / (a + 4)."""
    if t >= 1:
        return 1 / (2 * mp.sqrt(mp.pi))
    a = 4 * (1 + t) / (1 - t)
    return (a + 4) * mp.exp(a * a) * mp.erfc(a) / 2


def logistic_table():
    """Fits 2^r = (even + odd) / (even - odd), which is odd / even = tanh(r ln 2 / 2), at four Chebyshev nodes."""
    rows, right = [], []
    for k in range(4):
        r = mp.cos(mp.pi * (k + 0.5) / 9) / 2
        ratio = mp.tanh(r * mp.ln(2) / 2)
        rows.append([-ratio * r**2, -ratio, r**3, r])
        right.append(ratio * r**4)
    c = mp.lu_solve(mp.matrix(rows), mp.matrix(right))

    def relative_error(r):
        even, odd = r**4 + c[0] * r**2 + c[1], c[2] * r**3 + c[3] * r
        return abs((even + odd) / (even - odd) / 2**r - 1)

    return list(c), max(relative_error(r) for r in mp.linspace(-0.5, 0.5, 1001))


def print_table(name, coefficients, error):
    print(f"{name}: error {float(error):.1e}\n{{{', '.join(repr(float(c)) for c in coefficients)}}}")


FITS = {
    "exp2": (lambda r: mp.mpf(2) ** r, [-0.5, 0.5], 11),
    "exp2_float": (lambda r: mp.mpf(2) ** r, [-0.5, 0.5], 6),
    "log": (lambda t: -mp.log1p(-t) / t if t else mp.mpf(1), [0, 0.5], 13),
    "erfc": (scaled_erfc, [-1, 1], 23),
    "erfc_float": (scaled_erfc, [-1, 0.25], 8),
}

if __name__ == "__main__":
    for name, (function, interval, terms) in FITS.items():
        print_table(name, *mp.chebyfit(function, interval, terms, error=True))
    print_table("logistic", *logistic_table())
