"""The contract of the routines for linear systems and least squares."""

import itertools

import numpy as np
from matrices import (
    FALLS_BACK,
    apply,
    blank,
    check_close,
    check_product,
    check_unitary,
    check_values,
    multiply,
    one_triangle,
    place,
    shapes,
    take_triangle,
    triangle,
)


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


def triangular_matrix(lapack, n, uplo, diag):
    """The matrix, and how it is stored."""
    a = np.where(triangle(n, uplo), lapack.general(n, n) / n, 0).astype(lapack.dtype)
    np.fill_diagonal(a, 1 if diag == "U" else a.diagonal() + 2)
    stored = symmetric_triangle(a, uplo)
    if diag == "U":
        np.fill_diagonal(stored, np.nan)
    return a, stored


def triangular(lapack, n):
    b = lapack.general(n, 4)
    for uplo, trans, diag in itertools.product("LU", "NTC", "NU"):
        (a, stored), x = triangular_matrix(lapack, n, uplo, diag), place(b)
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


def symmetric_triangle(a, uplo):
    return place(np.where(triangle(len(a), uplo), a, np.nan).astype(a.dtype))


def indefinite(lapack, n):
    """A small diagonal brings blocks of two pivots."""
    half = lapack.general(n, n)
    for uplo, shrink, width in itertools.product("LU", [1, 0.01], [2, 11]):
        a, b = half + half.T, lapack.general(n, width)
        a[np.diag_indices(n)] *= shrink
        factors, driven = symmetric_triangle(a, uplo), symmetric_triangle(a, uplo)
        pivots, x = np.zeros(n, lapack.integer), [place(b) for _ in range(3)]
        assert lapack("sysv", uplo, n, width, driven, pivots.copy(), x[0]) == 0
        assert lapack("sytrf", uplo, n, factors, pivots) == 0
        assert n < 5 or shrink == 1 or (pivots < 0).any()
        np.testing.assert_array_equal(take_triangle(factors, uplo), take_triangle(driven, uplo))
        assert lapack("sytrs", uplo, n, width, factors, pivots, x[1]) == 0
        assert lapack.on_cpu("sytrs", uplo, n, width, factors, pivots, x[2]) == 0
        for solution in x:
            check_product(a, solution, b, "sytrs")
        same_estimate(lapack, "sycon", uplo, n, factors, pivots, norm_of(a, "1"))


def norm_of(a, norm):
    return float(np.linalg.norm(a, np.inf if norm == "I" else 1))


def same_estimate(lapack, routine, *arguments):
    ours, real = np.zeros((2, 1), lapack.real)
    assert lapack(routine, *arguments, ours) == 0 and lapack.on_cpu(routine, *arguments, real) == 0
    assert abs(ours[0] / real[0] - 1) < 1000 * np.finfo(lapack.real).eps ** 0.75, (routine, ours, real)


def inverses(lapack, n):
    """And the estimates of their norms."""
    a, identity = lapack.general(n, n), np.eye(n, dtype=lapack.dtype)
    factors, pivots = place(a), np.zeros(n, lapack.integer)
    assert lapack("getrf", n, n, factors, pivots) == 0
    for norm in "1OI":
        same_estimate(lapack, "gecon", norm, n, factors, norm_of(a, norm))
        # LAPACK's latdf reads this vector.
        assert (
            abs(lapack.spaces[0][n : 2 * n]).sum() <= 1.01 * norm_of(np.linalg.inv(a), norm)
            and (lapack.spaces[0][n : 2 * n] != 7).all()
        )
    assert lapack("getri", n, factors, pivots) == 0
    check_product(factors, a, identity, "getri")

    for uplo in "LU":
        a = lapack.definite(n)
        stored = one_triangle(a, uplo)
        assert lapack("potrf", uplo, n, stored) == 0
        same_estimate(lapack, "pocon", uplo, n, stored, norm_of(a, "1"))
        for diag in "NU":
            a, stored = triangular_matrix(lapack, n, uplo, diag)
            for norm in "1I":
                same_estimate(lapack, "trcon", norm, uplo, diag, n, stored)
            assert lapack("trtri", uplo, diag, n, stored) == 0
            if diag == "U":
                assert np.isnan(stored.diagonal()).all()
                np.fill_diagonal(stored, 1)
            check_product(a, take_triangle(stored, uplo), identity, "trtri")


def reflections(lapack, n):
    rows, adjoint = n + 7, "C" if lapack.is_complex else "T"
    factors, tau = place(lapack.general(rows, n)), np.zeros(n, lapack.dtype)
    assert lapack("geqrf", rows, n, factors, tau) == 0
    for side, trans in itertools.product("LR", ["N", adjoint]):
        c = lapack.general(*((rows, 3) if side == "L" else (n + 2, rows)))
        ours, real, reflectors = place(c), place(c), place(np.where(np.tri(rows, n, -1), factors, np.nan))
        assert lapack("ormqr", side, trans, *c.shape, n, reflectors, tau, ours) == 0
        assert lapack.on_cpu("ormqr", side, trans, *c.shape, n, factors, tau, real) == 0
        check_close(ours, real, "ormqr")


def both_sides(lapack, routine, *arguments):
    """Copies of the arguments after the call through the shim, and after the CPU's."""
    copiers = {1: np.copy, 2: place}
    ours, real = (
        [copiers.get(np.ndim(word), lambda same: same)(word) for word in arguments] for _ in range(2)
    )
    assert lapack(routine, *ours) == 0 and lapack.on_cpu(routine, *real) == 0
    return ours, real


def padded(b, rows):
    return np.vstack([b, np.full((rows - len(b), b.shape[1]), np.nan, b.dtype)])


def full_rank_least_squares(lapack, n):
    for (rows, cols), trans in itertools.product(shapes(n), ["N", "C" if lapack.is_complex else "T"]):
        a = lapack.general(rows, cols) + 3 * n**0.5 * np.eye(rows, cols, dtype=lapack.dtype)
        b = lapack.general(rows if trans == "N" else cols, 3)
        ours, real = both_sides(lapack, "gels", trans, rows, cols, 3, a, padded(b, max(rows, cols)))
        check_close(ours[4], real[4], "the factors of gels")
        check_close(ours[5], real[5], "the solution of gels, over its residual")


def with_spectrum(lapack, rows, cols, values):
    u, v = (np.linalg.qr(lapack.general(side, len(values)))[0] for side in (rows, cols))
    return (u * values @ v.conj().T).astype(lapack.dtype)


def minimum_norm(lapack, n):
    routines = ["gelsd", "gelss", "gelsy"]
    cases = [*itertools.product(routines, shapes(n), {n, (n + 1) // 2}), ("gelsy", (n, n), max(n - 1, 1))]
    for routine, (rows, cols), rank in cases:
        a, b = with_spectrum(lapack, rows, cols, np.linspace(2, 1, rank)), lapack.general(rows, 2)
        second, found = (
            np.zeros(cols, lapack.integer) if routine == "gelsy" else np.zeros(n, lapack.real),
            np.zeros(1, lapack.integer),
        )
        ours, real = both_sides(
            lapack, routine, rows, cols, 2, a, padded(b, max(rows, cols)), second, 1e-3, found
        )
        assert ours[7][0] == real[7][0] == rank, (routine, ours[7], real[7])
        check_close(ours[4][:cols], real[4][:cols], routine)
        assert routine != "gelsd" or (ours[3] != a).any(), "A is not destroyed"
        if rank == cols < rows:
            residuals = (np.linalg.norm(side[4][cols:], axis=0) for side in (ours, real))
            check_close(*residuals, f"the residual of {routine}")
        if routine == "gelsy":
            assert (ours[5][:rank] == real[5][:rank]).all(), "the pivots differ"
            # Beyond the rank the pivots are rounding's choice, and the columns of Z follow them.
            ours_z, real_z = (side[3][:rank, np.argsort(side[5])] for side in (ours, real))
            check_close(ours_z, real_z, "the complete orthogonal factorization")
        else:
            check_values(ours[5][::-1], real[5][::-1])
        # The real routine breaks its promise of vectors for a very wide matrix.
        if routine == "gelss" and (rows >= cols or not FALLS_BACK):
            check_unitary(ours[3][:n].conj().T, routine)
            lengths = np.linalg.norm(multiply(a, ours[3][:n].conj().T), axis=0)
            check_values(np.sort(lengths), ours[5][::-1])
