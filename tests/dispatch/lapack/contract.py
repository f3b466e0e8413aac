"""LAPACK's contract, for running under the shim: contract.py GROUP TYPES ORDERS [LIBRARY].

Prints how many calls it made, as JSON.
"""

import ctypes
import itertools
import json
import os
import sys

import numpy as np
from fortran import Lapack

FENCE = -777
fenced = []


def place(matrix):
    """A copy that is a submatrix of a larger array, whose other elements must never change."""
    rows, cols = matrix.shape
    array = np.full((rows + 3, cols + 2), FENCE, matrix.dtype, order="F")
    inside = array[1 : rows + 1, 1 : cols + 1]
    inside[...] = matrix
    fenced.append((array, inside))
    return inside


def check_fences():
    while fenced:
        array, inside = fenced.pop()
        inside[...] = FENCE
        assert (array == FENCE).all(), "written outside the matrix"


def blank(lapack, rows, cols):
    return place(np.full((rows, cols), np.nan, lapack.dtype))


def triangle(n, uplo):
    return np.tri(n, dtype=bool) if uplo == "L" else np.tri(n, dtype=bool).T


def one_triangle(matrix, uplo):
    """What is not to be read holds NaN, the imaginary part of the diagonal included."""
    stored = place(np.where(triangle(len(matrix), uplo), matrix, np.nan).astype(matrix.dtype))
    if np.iscomplexobj(stored):
        np.fill_diagonal(stored.imag, np.nan)
    return stored


def take_triangle(stored, uplo):
    used = triangle(len(stored), uplo)
    assert np.isnan(stored[~used]).all(), "the other triangle was written"
    return np.where(used, stored, 0)


def multiply(a, b):
    return a.astype(np.complex128) @ b.astype(np.complex128)


def check_product(a, b, expected, what):
    """A backward error, in units of rounding, such as LAPACK's own testers bound."""
    scale = np.linalg.norm(a, 1) * np.linalg.norm(b, 1) * np.finfo(expected.dtype).eps
    ratio = np.linalg.norm(multiply(a, b) - expected, 1) / scale
    assert ratio < 30 + max(a.shape), f"{what} {a.shape} {expected.dtype}: error of {ratio} roundings"


def check_unitary(q, what):
    check_product(q.conj().T, q, np.eye(q.shape[1], dtype=q.dtype), what)


def apply(trans, a):
    return {"N": a, "T": a.T, "C": a.conj().T}[trans]


def shapes(n):
    return [(n, n), (n + 7, n), (n, 2 * n + 3)]


def lu(lapack, n):
    for rows, cols in shapes(n):
        a, order = lapack.general(rows, cols), min(rows, cols)
        factors, pivots = place(a), np.zeros(order + 1, lapack.integer)
        assert lapack("getrf", rows, cols, factors, pivots) == 0 and pivots[order] == 0
        for row, pivot in enumerate(pivots[:order] - 1):
            a[[row, pivot]] = a[[pivot, row]]
        lower = np.tril(factors[:, :order], -1) + np.eye(rows, order)
        assert abs(lower).max() < 1.42
        check_product(lower, np.triu(factors[:order]), a, "getrf")

    a, b = lapack.general(n, n), lapack.general(n, 3)
    augmented, pivots = place(np.hstack([a, b])), np.zeros(n, lapack.integer)
    factors, x = augmented[:, :n], augmented[:, n:]
    assert lapack("gesv", n, 3, factors, pivots, x) == 0
    check_product(a, x, b, "gesv")
    for trans in "NTC":
        x, on_cpu = place(b), place(b)
        assert lapack("getrs", trans.lower(), n, 3, factors, pivots, x) == 0
        assert lapack.bind("getrs", trans, n, 3, factors, pivots, on_cpu, direct=True)() == 0
        check_product(apply(trans, a), x, b, "getrs")
        check_product(apply(trans, a), on_cpu, b, "the CPU's getrs")


def cholesky(lapack, n):
    a, b = lapack.definite(n), lapack.general(n, 2)
    for uplo in "LU":
        driven, x = one_triangle(a, uplo), place(b)
        assert lapack("posv", uplo, n, 2, driven, x) == 0
        check_product(a, x, b, "posv")
        stored = one_triangle(a, uplo)
        assert lapack("potrf", uplo, n, stored) == 0
        for factor in (take_triangle(stored, uplo), take_triangle(driven, uplo)):
            lower = factor if uplo == "L" else factor.conj().T
            check_product(lower, lower.conj().T, a, "potrf")
        x = place(b)
        assert lapack("potrs", uplo, n, 2, stored, x) == 0
        check_product(a, x, b, "potrs")
        assert lapack("potri", uplo, n, stored) == 0
        half = take_triangle(stored, uplo)
        inverse = half + half.conj().T - np.diag(half.diagonal())
        check_product(a, inverse, np.eye(n, dtype=a.dtype), "potri")


def triangular(lapack, n):
    b = lapack.general(n, 4)
    for uplo, trans, diag in itertools.product("LU", "NTC", "NU"):
        used = triangle(n, uplo)
        a = np.where(used, lapack.general(n, n) / n, 0).astype(b.dtype)
        np.fill_diagonal(a, 1 if diag == "U" else a.diagonal() + 2)
        stored, x = place(np.where(used, a, np.nan).astype(b.dtype)), place(b)
        if diag == "U":
            np.fill_diagonal(stored, np.nan)
        assert lapack("trtrs", uplo, trans, diag, n, 4, stored, x) == 0
        check_product(apply(trans, a), x, b, "trtrs")


def qr(lapack, n):
    for rows, cols in shapes(n):
        a, order = lapack.general(rows, cols), min(rows, cols)
        factors, tau = place(a), np.zeros(order, a.dtype)
        assert lapack("geqrf", rows, cols, factors, tau) == 0
        for width, on_cpu in [(order, False), (rows, False), (rows, True)]:
            q = blank(lapack, rows, width)
            q[:, :order] = np.where(np.tri(rows, order, -1), factors[:, :order], np.nan)
            arguments = ("orgqr", rows, width, order, q, tau)
            if on_cpu:
                assert lapack.bind(*arguments, *lapack.workspace(*arguments), direct=True)() == 0
            else:
                assert lapack(*arguments) == 0
            check_unitary(q, "orgqr")
            check_product(q[:, :order], np.triu(factors[:order]), a, "geqrf")


def eigen(lapack, n):
    a, unused = lapack.hermitian(n), np.zeros(1, lapack.real)
    spectrum = None
    for routine, job, uplo in itertools.product(["syev", "syevd", "syevr"], "VN", "LU"):
        stored, values = one_triangle(a, uplo), np.zeros(n, lapack.real)
        if routine == "syevr":
            vectors, (found, support) = blank(lapack, n, n), (np.zeros(k, lapack.integer) for k in (1, 2 * n))
            limits = ["A" if uplo == "L" else "I", uplo, n, stored, unused, unused, 1, n, unused]
            assert lapack(routine, job, *limits, found, values, vectors, support) == 0
            assert found[0] == n and (job == "N" or list(support) == [1, n] * n)
        else:
            vectors = stored
            assert lapack(routine, job, uplo, n, stored, values) == 0
        if job == "V":
            spectrum = values
            check_unitary(vectors, routine)
            check_product(vectors * values, vectors.conj().T, a, routine)
        if job == "N" or routine == "syevr":
            take_triangle(stored, uplo)
        check_values(values, spectrum)


def check_values(ascending, expected):
    assert (np.diff(ascending) >= 0).all()
    tolerance = (30 + len(expected)) * np.finfo(expected.dtype).eps * abs(expected).max()
    assert abs(ascending - expected).max() <= tolerance


def decompose(lapack, a, jobs):
    """U, the singular values and the adjoint of V; None for what was not asked."""
    (rows, cols), order = a.shape, min(a.shape)
    left, right = jobs[0], jobs[-1]
    if jobs == "O":
        left, right = "OS" if rows >= cols else "SO"
    stored, values = place(a), np.zeros(order, lapack.real)
    u = blank(lapack, *{"A": (rows, rows), "S": (rows, order)}.get(left, (1, 1)))
    vt = blank(lapack, *{"A": (cols, cols), "S": (order, cols)}.get(right, (1, 1)))
    assert lapack("gesdd" if len(jobs) == 1 else "gesvd", *jobs, rows, cols, stored, values, u, vt) == 0
    assert (left in "AS" or np.isnan(u).all()) and (right in "AS" or np.isnan(vt).all())
    u = {"N": None, "O": stored[:, :order]}.get(left, u)
    return u, values, {"N": None, "O": stored[:order]}.get(right, vt)


def svd(lapack, n):
    for (rows, cols), deficient in itertools.product(shapes(n), [False, True]):
        a, order = lapack.general(rows, cols), min(rows, cols)
        if deficient:
            a[order // 2 + 1 :] = 0
        _, spectrum, _ = decompose(lapack, a, "S")
        for jobs in ["A", "O"] if deficient else ["A", "O", "N", "AS", "SA", "OA", "SO", "AN", "NS", "NN"]:
            u, values, vt = decompose(lapack, a, jobs)
            check_values(values[::-1], spectrum[::-1])
            assert values[-1] >= 0
            for vectors in (u, None if vt is None else vt.conj().T):
                if vectors is not None:
                    check_unitary(vectors, f"svd {jobs}")
            if u is not None and vt is not None:
                check_product(u[:, :order] * values, vt[:order], a, f"svd {jobs}")
            elif u is not None or vt is not None:
                image = multiply(a.conj().T, u[:, :order]) if vt is None else multiply(a, vt[:order].conj().T)
                check_values(np.sort(np.linalg.norm(image, axis=0)), spectrum[::-1])


def same_as_real(lapack, info, routine, *arguments):
    """Makes the call through the shim and directly, and expects the same from both."""
    if info is None or info >= 0:
        arguments += tuple(lapack.workspace(routine, *arguments))
    results = []
    for direct in (True, False):
        copies = [np.array(word, order="F") if isinstance(word, np.ndarray) else word for word in arguments]
        results.append((lapack.bind(routine, *copies, direct=direct)(), copies))
    lapack.calls[lapack.name(routine)] = 1
    (real_info, real), (our_info, ours) = results
    assert our_info == real_info and info in (None, our_info), (routine, our_info, real_info)
    for given, expected, actual in zip(arguments, real, ours, strict=True):
        if isinstance(given, np.ndarray) and given.ndim == 2:
            np.testing.assert_allclose(actual, expected, rtol=0.01, atol=1e-3, err_msg=routine)


def declined(lapack, n):
    """Calls that only the real routine can answer."""
    general, definite, b = lapack.general(n, n), lapack.definite(n), lapack.general(n, 2)
    pivots, values, tau = np.zeros(n, lapack.integer), np.zeros(n, lapack.real), np.zeros(n, b.dtype)
    one, work = np.zeros((1, 1), b.dtype), np.zeros(n, b.dtype)

    def changed(matrix, index, value):
        copy = np.array(matrix, order="F")
        copy[index] = value
        return copy

    singular = changed(general, np.s_[:, 5], 0)
    same_as_real(lapack, 6, "getrf", n, n, singular, pivots)
    same_as_real(lapack, 6, "gesv", n, 2, singular, pivots, b)
    same_as_real(lapack, 6, "trtrs", "U", "N", "N", n, 2, singular, b)
    same_as_real(lapack, 6, "potri", "L", n, singular)
    same_as_real(lapack, 4, "potrf", "L", n, changed(definite, (3, 3), -1))
    same_as_real(lapack, 8, "potrf", "L", n, changed(definite, (7, 2), 1000))
    same_as_real(lapack, 8, "posv", "U", n, 2, changed(definite, (2, 7), 1000), b)

    for poison in (np.nan, np.inf):
        last = changed(definite, (-1, -1), poison)
        same_as_real(lapack, None, "getrf", n, n, last, pivots)
        same_as_real(lapack, None, "potrf", "L", n, last)
        same_as_real(lapack, None, "geqrf", n, n, last, tau)
        same_as_real(lapack, None, "syevd", "N", "L", n, last, values)
        same_as_real(lapack, None, "potrs", "L", n, 2, definite, changed(b, (0, 1), poison))
    for scale in (np.finfo(b.dtype).tiny ** 0.8, np.finfo(b.dtype).max ** 0.8):
        same_as_real(lapack, 0, "gesdd", "N", n, n, (general * scale).astype(b.dtype), values, one, one)

    limit, found, support = np.zeros(1, lapack.real), pivots[:1], np.zeros(2 * n, lapack.integer)
    part = ["N", "I", "L", n, definite, limit, limit, 1, 3, limit, found, values, one, support]
    same_as_real(lapack, 0, "syevr", *part)
    same_as_real(lapack, -1, "getrf", -1, n, general, pivots)
    same_as_real(lapack, -4, "getrf", n + 1, n, general, pivots)
    same_as_real(lapack, -1, "potrf", "X", n, definite)
    same_as_real(lapack, -7, "geqrf", n, n, general, tau, work, n - 1)
    same_as_real(lapack, -3, "orgqr", n, 2, 3, general, tau, work, n)
    same_as_real(
        lapack,
        -13,
        "gesvd",
        "N",
        "N",
        n,
        n,
        general,
        values,
        one,
        one,
        work,
        n,
        *[values] * lapack.is_complex,
    )

    shared = np.array(definite, order="F")
    assert lapack("trtrs", "L", "N", "N", n, 2, shared, shared[:, -2:]) == 0


def main():
    group, letters, orders, *library = sys.argv[1:]
    checks = [lu, cholesky, triangular, qr, eigen, svd] if group == "solved" else [globals()[group]]
    calls = {}
    if library:
        # The simulated device computes with the 32-bit library, which must not call into the 64-bit one.
        ctypes.CDLL("libopenblas.so.0", os.RTLD_DEEPBIND)
    for letter in letters:
        lapack = Lapack(letter, *library, integer=np.int64 if library else np.int32)
        for check, n in itertools.product(checks, map(int, orders.split(","))):
            check(lapack, n)
            check_fences()
        calls |= lapack.calls
    print(f"\n{json.dumps(calls)}", flush=True)


if __name__ == "__main__":
    main()
