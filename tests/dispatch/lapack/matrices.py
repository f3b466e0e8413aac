"""Operands with fences round them, and bounds on errors."""

import os

import numpy as np

FALLS_BACK = "ULMSSIM_WRONG" in os.environ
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


def check_values(ascending, expected):
    assert (np.diff(ascending) >= 0).all()
    tolerance = (30 + len(expected)) * np.finfo(expected.dtype).eps * abs(expected).max()
    assert abs(ascending - expected).max() <= tolerance


def check_close(ours, real, what):
    """For results that are well conditioned."""
    error = abs(ours - real).max() / (np.finfo(real.dtype).eps * abs(real).max())
    assert error < 100 + 4 * max(real.shape), f"{what} {real.shape} {real.dtype}: error of {error} roundings"
