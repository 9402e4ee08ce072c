"""Prints the coefficient tables of kernels/numerics/elementary.h, each with its largest error."""

import mpmath as mp

mp.mp.dps = 60


def scaled_erfc(a):
    return mp.exp(a * a) * mp.erfc(a) / 2


def mapped_erfc(t):
    """(a + 4) scaled_erfc(a) as a function of t = (a - 4) / (a + 4)."""
    a = 4 * (1 + t) / (1 - t)
    return (a + 4) * scaled_erfc(a)


def erfc_tables(degree=10):
    """Fits scaled_erfc with a ratio of polynomials, whose constant terms make it exact at 0. The nodes are Chebyshev's,
    spread over all a > 0."""

    def spread(t):
        return 2.6 * (1 - t) / (1 + t)

    rows, right = [], []
    for k in range(1, 2 * degree):
        a = spread(mp.cos(mp.pi * k / (2 * degree - 0.5)))
        powers = [a**j for j in range(degree, 0, -1)]
        rows.append(powers[1:] + [-scaled_erfc(a) * power for power in powers])
        right.append(scaled_erfc(a) - 0.5)
    c = list(mp.lu_solve(mp.matrix(rows), mp.matrix(right)))
    numerator, denominator = [*c[: degree - 1], 0.5], [*c[degree - 1 :], 1]

    def relative_error(a):
        return abs(mp.polyval(numerator, a) / mp.polyval(denominator, a) / scaled_erfc(a) - 1)

    return numerator, denominator, max(relative_error(spread(t)) for t in mp.linspace(-0.999999, 1, 1001))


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
    "erfc_float": (mapped_erfc, [-1, 0.25], 8),
}

if __name__ == "__main__":
    for name, (function, interval, terms) in FITS.items():
        print_table(name, *mp.chebyfit(function, interval, terms, error=True))
    print_table("logistic", *logistic_table())
    numerator, denominator, error = erfc_tables()
    print_table("erfc_numerator", numerator, error)
    print_table("erfc_denominator", denominator, error)
