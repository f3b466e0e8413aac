"""Counts the digits that a norm does not see: digits.py TYPES ORDER [TRIAL...], under the shim.

Matrices are scaled by ever larger powers of two, across the edge of each screen. A trial judges its answer on
the problem as it was posed, in higher precision, and each value in its own unit.
"""

import sys
import warnings

import numpy as np
from families import Families
from fortran import TYPES
from hard_matrices import call, outcome
from scipy import linalg

WORSE_AT_MOST = 30
# In bits, by trial and whether the precision is double.
SERVED_UP_TO = {
    ("overlap", True): 19,
    ("gelsd_of_columns", True): 8,
    ("gelsy_of_columns", True): 30,
    ("gelsy_of_rows", True): 30,
}


def exact(a):
    return a.astype(np.clongdouble if np.iscomplexobj(a) else np.longdouble)


def graded(n, bits):
    return 2.0 ** -np.round(np.linspace(0, bits, n))


UNITS = {
    "falling": graded,
    "rising": lambda n, bits: graded(n, bits)[::-1],
    "shuffled": lambda n, bits: np.random.default_rng(n).permutation(graded(n, bits)),
    "a few large": lambda n, bits: np.where(np.arange(n) < 10, 1, 2.0**-bits),
    "a few small": lambda n, bits: np.where(np.arange(n) < n - 10, 1, 2.0**-bits),
}


def diagonal_errors(left, a, right, values):
    """Of left' a right = diag(values), for the smallest values: their own error, and that of the vectors."""
    chosen = np.argsort(abs(values))[:20]
    left, right, values = exact(left[:, chosen]), exact(right[:, chosen]), values[chosen]
    errors = abs(left.conj().T @ (exact(a) @ right) - np.diag(values)) / abs(np.outer(values, values)) ** 0.5
    return [errors.diagonal().max(), errors.max()]


class Trials(Families):
    """Each returns a function that calls LAPACK and gives its errors."""

    def integers(self, *shape):
        return np.round(4 * self.gaussian(*shape))

    def covariance(self, units):
        return self.gram(self.gaussian(self.n, 4 * self.n) * units[:, None] ** 0.5).astype(self.dtype)

    def eigh(self, units):
        a = self.covariance(units)
        a = np.tril(a) + np.tril(a, -1).conj().T

        def solve():
            values, vectors = linalg.eigh(a, driver="evd")
            return diagonal_errors(vectors, a, vectors, values)

        return solve

    def pencil(self, a, b):
        a, b = ((m + m.conj().T).astype(self.dtype) for m in (a, b))

        def solve():
            values, vectors = linalg.eigh(a, b)
            values, vectors = values[:10], exact(vectors[:, :10])
            av, bv = exact(a) @ vectors, exact(b) @ vectors
            quotients = (vectors.conj() * av).sum(0) / (vectors.conj() * bv).sum(0)
            residuals = abs(av - bv * values).max(0) / (abs(a) @ abs(vectors)).max(0)
            return [abs(quotients - values).max() / abs(values).max(), residuals.max()]

        return solve

    def graded_metric(self, units):
        return self.pencil(self.covariance(np.ones(self.n)), self.covariance(units))

    def graded_pencil(self, units):
        return self.pencil(self.covariance(units), self.covariance(units))

    def overlap(self, units):
        """Gaussians in a row, and their kinetic energy. Wider units make their overlap worse conditioned."""
        centres = self.index + 0.1 * self.random.normal(size=self.n)
        exponents = np.subtract.outer(centres, centres) ** 2 * 2.2 / max(-np.log2(units.min()), 2)
        return self.pencil(np.exp(-exponents) * (1 - 2 * exponents), np.exp(-exponents))

    def singular(self, a):
        a = a.astype(self.dtype)

        def solve():
            u, values, vt = linalg.svd(a, full_matrices=False)
            return diagonal_errors(u, a, vt.conj().T, values)

        return solve

    def svd_of_columns(self, units):
        return self.singular(self.gaussian(3 * self.n, self.n) * units)

    def svd_of_rows(self, units):
        return self.singular(self.q * units[:, None])

    def eig(self, units):
        """Similar to a normal matrix."""
        values = 1 + self.index / self.n
        a = (self.with_spectrum(values) * (units[:, None] / units) ** 0.5).astype(self.dtype)
        return lambda: [abs(np.sort_complex(linalg.eigvals(a)) - values).max()]

    def system(self, solver, a, rows, columns):
        """The data are exact, and so is the solution."""
        x = self.integers(a.shape[1], 16)
        b = ((a @ x) * rows[:, None]).astype(self.dtype)
        a = (a * rows[:, None] * columns).astype(self.dtype)
        return lambda: [abs(solver(a, b) * columns[:, None] - x).max() / abs(x).max()]

    def fit(self, driver, rows, columns):
        a = self.integers(3 * self.n, self.n)
        a[:10, : self.n // 2] = 0  # constraints, if these rows are heavy
        rows = np.concatenate([rows, np.full(2 * self.n, rows[-1])])
        if driver == "gels":
            return self.system(lambda a, b: call("gels", a, b)[1][: self.n], a, rows, columns)
        return self.system(lambda a, b: linalg.lstsq(a, b, lapack_driver=driver)[0], a, rows, columns)

    def fit_with_twin_columns(self, units, driver="gelsd"):
        """The least norm decides between the twins."""
        a, x = self.integers(3 * self.n, self.n), self.integers(self.n, 16)
        a[:, 1], x[1], units = a[:, 0], x[0], np.r_[units[0], units[0], units[2:]]
        a, b = (a * units).astype(self.dtype), (a @ x).astype(self.dtype)
        cutoff = units.min() / 16
        return lambda: [
            abs(linalg.lstsq(a, b, cond=cutoff, lapack_driver=driver)[0] * units[:, None] - x).max()
            / abs(x).max()
        ]

    def lu(self, units):
        return self.system(
            lambda a, b: call("gesv", a, b)[2], self.integers(self.n, self.n), units, units[::-1]
        )

    def inverse(self, units):
        def solve(a, b):
            return exact(call("getri", *call("getrf", a)[:2])[0]) @ b

        return self.system(solve, self.integers(self.n, self.n), units, units[::-1])

    def cholesky(self, units):
        half = np.round(self.gaussian(self.n, 2 * self.n))
        return self.system(lambda a, b: call("posv", a, b)[1], half @ half.conj().T, units, units)

    def indefinite(self, units):
        half = self.integers(self.n, self.n)
        return self.system(lambda a, b: call("sysv", a, b, lwork=64 * self.n)[2], half + half.T, units, units)


NAMES = "eigh graded_metric graded_pencil overlap svd_of_columns svd_of_rows eig fit_with_twin_columns"
TRIALS = {name: getattr(Trials, name) for name in f"{NAMES} lu inverse cholesky indefinite".split()}
TRIALS["gelsy_of_twins"] = lambda self, units: self.fit_with_twin_columns(units, "gelsy")
for driver in ("gels", "gelsd", "gelss", "gelsy"):
    TRIALS[f"{driver}_of_rows"] = lambda self, units, driver=driver: self.fit(driver, units, np.ones(self.n))
    TRIALS[f"{driver}_of_columns"] = lambda self, units, driver=driver: self.fit(
        driver, np.ones(self.n), units
    )


def judge(letter, n, name):
    """Prints our errors over the CPU's at worst, with a star where the GPU had none of the calls."""
    trials, findings = Trials(n, TYPES[letter]), []
    floor = n**0.5 * trials.limits.eps
    for bits in (2, 4, 6, 8, 10, 13, 16, 19, 30, 11) if letter in "dz" else (2, 4, 6, 8, 12, 5):
        worst, served = 0, False
        for shape, units in UNITS.items():
            solve = TRIALS[name](trials, units(n, bits))
            (ours, reasons, _), (real, _, _) = (
                outcome(lambda *_, solve=solve: solve(), None, None, mode) for mode in (b"always", b"never")
            )
            if isinstance(ours, tuple) or isinstance(real, tuple):  # a LinAlgError
                assert ours == real
                continue
            ratios = np.divide(ours, np.maximum(real, floor)).astype(float).round()
            worst, served = np.maximum(worst, ratios), served or not reasons
            if not ratios.max() <= WORSE_AT_MOST:
                yield f"{letter} {n}, {name}, {shape} over 2^{bits}: {ratios} times the CPU's errors"
        findings.append(f"2^{bits}: {worst}{'' if served else '*'}")
        if not served and bits <= SERVED_UP_TO.get((name, letter in "dz"), 2):
            yield f"{letter} {n}, {name} over 2^{bits}: stayed on the CPU"
    print(letter, n, name, *findings, flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    letters, order, *chosen = sys.argv[1:]
    faults = [
        line for letter in letters for name in chosen or TRIALS for line in judge(letter, int(order), name)
    ]
    sys.exit("\n".join(faults) or None)
