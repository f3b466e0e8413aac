"""Every routine, precision and option on a matrix that is kept. Run with ULMS_OFFLOAD=always."""

import ctypes
from functools import partial
from itertools import product

import numpy as np
from probe import check, expect, order_for, process, total
from scipy.linalg import blas, lapack

rng = np.random.default_rng(1)
ROW_MAJOR, COLUMN_MAJOR, NO_TRANS, UPPER, NON_UNIT = 101, 102, 111, 121, 131


def draw(dtype, *shape):
    values = rng.random(shape) - 0.5
    if np.dtype(dtype).kind == "c":
        values = values + 1j * (rng.random(shape) - 0.5)
    return np.asfortranarray(values.astype(dtype))


def reused(routine, *arguments, **options):
    outcome = expect(partial(routine, *arguments, **options), "reuse", label=(routine, options))
    assert total(outcome.report, "bytes_up") < total(outcome.report, "bytes_reused") / 4, outcome.report


def solution(routine):
    return lambda *arguments, **options: routine(*arguments, **options)[0]


def level2(letter, a, alpha):
    n = len(a)
    symmetric = getattr(blas, letter + ("hemv" if letter in "cz" else "symv"))
    for (incx, incy, beta), option in product([(1, 1, 0), (2, -3, 0.5), (-1, 2, 1)], range(3)):
        x, y = draw(a.dtype, 1 + (n - 1) * abs(incx)), draw(a.dtype, 1 + (n - 1) * abs(incy))
        if beta == 0:
            y[:] = np.nan
        steps = {"beta": beta, "y": y, "incx": incx, "incy": incy}
        reused(getattr(blas, letter + "gemv"), alpha, a, x, trans=option, **steps)
        if option < 2:
            reused(symmetric, alpha, a, x, lower=option, **steps)
    options = product(["trmv", "trsv"], range(2), range(3), range(2))
    for index, (name, lower, trans, diag) in enumerate(options):
        incx = (1, -1, 2, 1, -2)[index % 5]
        x = draw(a.dtype, 1 + (n - 1) * abs(incx))
        reused(getattr(blas, letter + name), a, x, incx=incx, lower=lower, trans=trans, diag=diag)


def through_cblas(letter, a):
    """With the 64-bit names of NumPy's own library."""
    n, is_complex = len(a), letter in "cz"
    x = draw(a.dtype, n)
    scalars = np.array([0.75, 0.25], a.dtype)
    real = ctypes.c_float if letter == "s" else ctypes.c_double
    alpha, beta = (scalars[i:].ctypes if is_complex else real(scalars[i]) for i in range(2))
    size, one = ctypes.c_int64(n), ctypes.c_int64(1)

    def call(name, *options):
        y = x[::-1].copy()
        matrix, output = (a.ctypes, size), (y.ctypes, one)
        if name in ("trmv", "trsv"):
            rest = (size, *matrix, *output)
        else:
            rest = (*[size] * (2 if name == "gemv" else 1), alpha, *matrix, x.ctypes, one, beta, *output)
        getattr(process, f"scipy_cblas_{letter}{name}64_")(*options, *rest)
        return y

    for layout, option in product([ROW_MAJOR, COLUMN_MAJOR], range(3)):
        # cuBLAS cannot conjugate a triangle without transposing it.
        route = "cpu" if is_complex and layout == ROW_MAJOR else "reuse"
        uplo = UPPER + option % 2
        expect(partial(call, "gemv", layout, NO_TRANS + option), "reuse", label=(letter, layout, option))
        expect(partial(call, "hemv" if is_complex else "symv", layout, uplo), route, label=(letter, layout))
        for name in ("trmv", "trsv"):
            triangular = partial(call, name, layout, uplo, NO_TRANS + option, NON_UNIT + option // 2)
            expect(triangular, route if option == 2 else "reuse", label=(letter, name, layout, option))


def level3(letter, a, alpha):
    n = len(a)
    b, row = draw(a.dtype, n, 5), draw(a.dtype, 5, n)
    for trans in range(3):
        reused(getattr(blas, letter + "gemm"), alpha, a, b, trans_a=trans)
        reused(getattr(blas, letter + "gemm"), alpha, row, a, beta=0.5, c=row, trans_b=trans)
    for side, lower in product(range(2), range(2)):
        other = row if side else b
        for name in ["symm", "hemm"] if letter in "cz" else ["symm"]:
            reused(getattr(blas, letter + name), alpha, a, other, side=side, lower=lower)
        for name in ("trmm", "trsm"):
            options = {"side": side, "lower": lower, "trans_a": side + lower, "diag": lower}
            reused(getattr(blas, letter + name), alpha, a, other, **options)
    narrow = a[:, 3:19]
    for name in ["syrk", "herk"] if letter in "cz" else ["syrk"]:
        expect(partial(getattr(blas, letter + name), 0.5, narrow, trans=1 + (name == "herk")), "reuse")
    for name in ["syr2k", "her2k"] if letter in "cz" else ["syr2k"]:
        expect(
            partial(getattr(blas, letter + name), alpha, narrow, a[:, 40:56], trans=1 + (name == "her2k")),
            "reuse",
        )


def parts(a):
    rows = a.T  # NumPy passes a part of this without copying it
    for part in (rows[5:-9, 3:-2], rows[7:30], rows[:, 100:140]):
        expect(partial(np.matmul, part, draw(a.dtype, part.shape[1], 3)), "reuse", label=part.shape)
    expect(partial(np.matmul, rows[5:-9, 3:-2], draw(a.dtype, len(a) - 5)), "reuse")


def solves(letter, a):
    n = len(a)
    pivots = np.minimum(np.arange(n) + rng.integers(0, 9, n), n - 1).astype(np.int32)
    for columns, option in zip((1, 2, 12), range(3), strict=True):
        b = draw(a.dtype, n, columns)
        reused(solution(getattr(lapack, letter + "getrs")), a, pivots, b, trans=option)
        for lower in range(2):
            reused(solution(getattr(lapack, letter + "potrs")), a, b, lower=lower)
            options = {"lower": lower, "trans": option, "unitdiag": (lower + option) % 2}
            reused(solution(getattr(lapack, letter + "trtrs")), a, b, **options)


def unreferenced_triangle(letter, a):
    """It is in the copy too, and must not reach a result."""
    n = len(a)
    a[np.triu_indices(n, 1)] = np.nan
    a[np.diag_indices(n)] = a.diagonal().real
    x, b = draw(a.dtype, n), draw(a.dtype, n, 3)
    symmetric = "he" if letter in "cz" else "sy"
    trsv = partial(getattr(blas, letter + "trsv"), a, x, lower=1)
    expect(trsv, "cpu", why="has changed")
    assert "upload" in [check(trsv).route for _ in range(2)]
    reused(getattr(blas, letter + "trmv"), a, x, lower=1)
    reused(getattr(blas, letter + symmetric + "mv"), 1, a, x, lower=1)
    reused(getattr(blas, letter + symmetric + "mm"), 1, a, b, lower=1)
    for name in ("trmm", "trsm"):
        reused(getattr(blas, letter + name), 1, a, b, lower=1)
    for name in ("potrs", "trtrs"):
        reused(solution(getattr(lapack, letter + name)), a, b, lower=1)


def floating_point_flags():
    a = np.full((order_for(float),) * 2, 1e200)
    small, large = np.ones((len(a), 2)), np.full((len(a), 2), 1e200)
    expect(lambda: a @ small[:, 0], "cpu", "upload")
    for operand in (large[:, 0], large):
        process.ulms_reset()
        try:
            with np.errstate(over="raise"):
                a @ operand
        except FloatingPointError:
            continue
        raise AssertionError("no overflow was raised")


for letter, dtype in zip("sdcz", (np.float32, np.float64, np.complex64, np.complex128), strict=True):
    order = order_for(dtype)
    matrix = draw(dtype, order, order)
    matrix /= order
    matrix[np.diag_indices(order)] += 1
    expect(partial(getattr(blas, letter + "gemv"), 1, matrix, draw(dtype, order)), "cpu", "upload", "reuse")
    scale = 0.5 - 0.25j if letter in "cz" else 0.5
    level2(letter, matrix, scale)
    through_cblas(letter, matrix)
    level3(letter, matrix, scale)
    parts(matrix)
    solves(letter, matrix)
    unreferenced_triangle(letter, matrix)
floating_point_flags()
