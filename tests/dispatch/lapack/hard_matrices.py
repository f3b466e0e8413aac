"""Judges the GPU against the CPU on hard matrices: hard_matrices.py TYPES ORDER [TRIAL...], under the shim.

A trial gives backward errors, in roundings; values that must be equal; and values that may be small.
"""

import ctypes
import json
import sys
import warnings
from collections import Counter

import numpy as np
from families import Families
from fortran import TYPES, Lapack
from pivoted import pivot_excess
from scipy import linalg

shim = ctypes.CDLL(None)
shim.ulms_report.restype = ctypes.c_char_p


def wide(a):
    return a.astype(np.result_type(a, np.float64))


def norm(a):
    most = float(abs(a).max())
    return most and most * float(np.linalg.norm(abs(wide(a)) / most))


def residual(a, x, b):
    """Of a x = b, relative to the terms."""
    size = float(abs(a).max()) or 1
    a, direction = wide(a) / size, np.cos(np.arange(a.shape[1])) + 1
    for _ in range(3):
        direction = a.conj().T @ (a @ direction)
        direction /= np.linalg.norm(direction) or 1
    return norm(a @ wide(x) - wide(b) / size) / (np.linalg.norm(a @ direction) * norm(x) or 1)


def skew(q):
    return float(abs(wide(q).conj().T @ wide(q) - np.eye(q.shape[1])).max())


def call(name, a, *arguments, **options):
    return linalg.get_lapack_funcs(name, [a])(a, *arguments, **options)


def hermitian(a):
    return (np.tril(a, -1) + np.tril(a, -1).conj().T + np.diag(a.diagonal().real)).astype(a.dtype)


def lu(a, b):
    factors, pivots, x, info = call("gesv", a, b)
    if info:
        return [], [info], []
    rcond = call("gecon", factors, np.linalg.norm(a, 1))[0]
    inverse = call("getri", factors, pivots)[0]
    errors = [residual(a, x, b), residual(a.T, inverse.T, np.eye(len(a)))]
    return errors, [info], [rcond] * bool(rcond > 1000 * np.finfo(a.dtype).eps ** 0.5)


def cholesky(a, b):
    a = hermitian(a)
    lower, x, info = call("posv", a, b, lower=True)
    lower = np.tril(lower)
    return [] if info else [residual(lower, lower.conj().T, a), residual(a, x, b)], [info], []


def indefinite(a, b):
    a = np.tril(a) + np.tril(a, -1).T
    *_, x, info = call("sysv", a, b, lwork=64 * len(a))
    return [] if info else [residual(a, x, b)], [info], []


def qr(a, _):
    q, r = linalg.qr(a)
    return [residual(q, r, a), skew(q)], [], []


def pivoted_qr(a, _):
    """LAPACK's own lengths keep half their digits."""
    q, r, columns = linalg.qr(a, pivoting=True)
    return [residual(q, r, a[:, columns]), skew(q), pivot_excess(r) * np.finfo(a.dtype).eps ** 0.5], [], []


def packed_cholesky(a, b):
    a, used = hermitian(a), np.tri(len(a), dtype=bool).T
    pptrf, pptrs = linalg.get_lapack_funcs(["pptrf", "pptrs"], [a])
    factor, info = pptrf(len(a), a.T[used], lower=True)
    return [] if info else [residual(a, pptrs(len(a), factor, b, lower=True)[0], b)], [info], []


def packed_eigh(a, _):
    """SciPy has no spev."""
    a, lapack = hermitian(a), Lapack(linalg.get_lapack_funcs("potrf", [a]).typecode)
    values, vectors = np.zeros(len(a), lapack.real), np.zeros_like(a, order="F")
    info = lapack("spevd", "V", "U", len(a), a.T[np.tri(len(a), dtype=bool)], values, vectors)
    return [residual(a, vectors, wide(vectors) * values), skew(vectors)], [info], []


def eigh(a, _):
    a = hermitian(a)
    values, vectors = linalg.eigh(a, driver="evd")
    return (
        [residual(a, vectors, wide(vectors) * values), skew(vectors)],
        [bool((np.diff(values) >= 0).all())],
        values,
    )


def subset(a, _):
    a = hermitian(a)
    values, vectors = linalg.eigh(a, subset_by_index=(len(a) - 10, len(a) - 1), driver="evx")
    if len(values) != 10:  # LAPACK's bisection can lose its count in a cluster
        return [np.inf, np.inf], [], []
    return [residual(a, vectors, wide(vectors) * values), skew(vectors)], [], []


def overlap(a):
    return (0.5 ** abs(np.subtract.outer(*[range(len(a))] * 2))).astype(a.dtype)


def reduction(a, _):
    a, factor = hermitian(a), call("potrf", overlap(a), lower=True)[0]
    reduced = hermitian(call("hegst" if np.iscomplexobj(a) else "sygst", a, factor, lower=True)[0])
    return [residual(factor, wide(reduced) @ wide(factor).conj().T, a)], [], []


def generalised(a, _):
    a, b = hermitian(a), overlap(a)
    values, vectors = linalg.eigh(a, b)
    return [residual(a, vectors, wide(b) @ wide(vectors) * values)], [bool((np.diff(values) >= 0).all())], []


def svd(a, _):
    u, values, vt = linalg.svd(a)
    return (
        [residual(a, vt.conj().T, wide(u) * values), skew(u), skew(vt)],
        [bool((np.diff(values) <= 0).all())],
        values,
    )


def least_squares(a, _, driver="gelsd"):
    a = a[:, : 2 * len(a) // 3]
    b = a[:, :2] + a[:, -2:]
    x, _, rank, _ = linalg.lstsq(a, b, cond=0.37 * np.finfo(a.dtype).eps ** 0.5, lapack_driver=driver)
    return [residual(a, x, b)], [int(rank)], []


def pivoted_fit(a, b):
    return least_squares(a, b, "gelsy")


def eig(a, _):
    values, vectors = linalg.eig(a)
    return [residual(a, vectors, wide(vectors) * values)], [], []


TRIALS = {
    trial.__name__: trial
    for trial in (lu, cholesky, indefinite, qr, eigh, subset, reduction, generalised, svd, least_squares, eig)
    + (pivoted_qr, pivoted_fit, packed_cholesky, packed_eigh)
}


def outcome(trial, a, b, mode):
    """The trial's findings, and why any call stayed on the CPU."""
    shim.ulms_set(b"offload", mode)
    shim.ulms_reset()
    try:
        findings = trial(a, b)
    except linalg.LinAlgError as error:
        findings = [], [str(error)], []
    rows = json.loads(shim.ulms_report())["routines"].values()
    reasons = {reason for row in rows for reason in row["reasons"] if "ULMS_SKIP" not in reason}
    return findings, reasons, sum(row["gpu_calls"] for row in rows)


def complaints(ours, real, a, graded):
    (errors, exact, values), (real_errors, real_exact, real_values) = ours, real
    eps = np.finfo(a.dtype).eps
    if exact != real_exact:
        yield f"{exact} where the CPU has {real_exact}"
        return
    for error, real_error in zip(errors, real_errors, strict=True):
        if np.isfinite(real_error) and not error <= 10 * max(real_error, len(a) ** 0.5 * eps):
            yield f"an error of {error / eps:.0f} roundings where the CPU's is {real_error / eps:.0f}"
    # Half the digits of the smallest values are kept.
    if (
        len(values) == len(real_values)
        and (graded or len(values) == 1)
        and not np.allclose(values, real_values, rtol=eps**0.5, atol=0)
    ):
        yield f"small values off by {abs(np.divide(values, real_values) - 1).max():.1e}"


def judge(letter, n, trials):
    families, failures, tally = Families(n, TYPES[letter]), [], Counter()
    b = families.gaussian(n, 3).astype(TYPES[letter])
    for group in ("ordinary", "graded", "hard"):
        for name, matrix in getattr(families, group)().items():
            a = np.asfortranarray(matrix, TYPES[letter])
            for trial in trials:
                ours, reasons, offloaded = outcome(TRIALS[trial], a, b, b"always")
                tally.update(reasons or ["on the GPU"])
                assert offloaded or reasons
                real = outcome(TRIALS[trial], a, b, b"never")[0]
                graded = group == "graded" and (
                    trial == "svd" or "columns" not in name and "rows" not in name
                )
                faults = list(complaints(ours, real, a, graded))
                if group == "ordinary":
                    faults += sorted(reasons - {"not positive definite", "the rank depends on rounding"})
                failures += [f"{letter} {n}, {trial} of {name}: {fault}" for fault in faults]
                for reason in reasons:
                    if any(words in reason for words in ("the check found", "failed", "memory")):
                        print(f"{letter} {n}, {trial} of {name}: {reason}")
    print(letter, n, dict(tally))
    assert tally["on the GPU"] > tally.total() / 3
    return failures


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    letters, order, *chosen = sys.argv[1:]
    sys.exit(
        "\n".join(line for letter in letters for line in judge(letter, int(order), chosen or TRIALS)) or None
    )
