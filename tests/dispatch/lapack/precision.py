"""Fails unless level 3 and LAPACK work to their full precision, in calls large enough for tensor cores."""

import numpy as np
from scipy import linalg

n = 2048
random = np.random.default_rng(2)
x = random.normal(size=n)


def times(*matrices):
    """Matrix-vector products, which stay on the CPU, in double precision."""
    y = x
    for matrix in reversed(matrices):
        y = matrix @ y
    return y


for kind in (np.float32, np.float64, np.complex64, np.complex128):
    a = random.normal(size=(n, n))
    a = np.asfortranarray(a + 1j * a[::-1] if np.iscomplexobj(kind(0)) else a, kind)
    definite = (a + a.conj().T + 5 * n**0.5 * np.eye(n)).astype(kind)
    gemm, syrk, trsm = linalg.get_blas_funcs(["gemm", "syrk", "trsm"], [a])
    half, lower = syrk(1, a), linalg.cholesky(definite, lower=True)
    (packed, pivots), (u, values, vt) = linalg.lu_factor(a), linalg.svd(a)
    permuted = times(a)
    for row, pivot in enumerate(pivots):
        permuted[[row, pivot]] = permuted[[pivot, row]]
    for name, (actual, expected) in {
        "gemm": (times(gemm(1, a, a)), times(a, a)),
        "syrk": (times(half + np.triu(half, 1).T), times(a, a.T)),
        "trsm": (times(lower, trsm(1, lower, a, lower=True)), times(a)),
        "getrf": (times(np.tril(packed, -1) + np.eye(n), np.triu(packed)), permuted),
        "potrf": (times(lower, lower.conj().T), times(definite)),
        "geqrf": (times(*linalg.qr(a)), times(a)),
        "gesdd": (times(u * values, vt), times(a)),
    }.items():
        error = np.linalg.norm(actual - expected) / np.linalg.norm(expected) / np.finfo(kind).eps
        print(f"{np.dtype(kind).name} {name}: {error:.0f} roundings")
        # TF32 would give about 2500, and elimination's growth gives about 200.
        assert error < (500 if name == "getrf" else 100)
