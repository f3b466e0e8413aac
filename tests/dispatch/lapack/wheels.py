"""Ordinary NumPy and SciPy code, for running under the shim."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.linalg

random = np.random.default_rng(7)
n = 70
a, b, wide = random.normal(size=(n, n)), random.normal(size=(n, 3)), random.normal(size=(n, 100))
definite = a @ a.T + n * np.eye(n)


def same(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-9)


for linalg in (np.linalg, scipy.linalg):
    same(a @ linalg.solve(a, b), b)
    same(a @ linalg.inv(a), np.eye(n))
    q, r = linalg.qr(a)
    same(q @ r, a)
    values, vectors = linalg.eigh(definite)
    same(vectors * values @ vectors.T, definite)
    u, values, vt = linalg.svd(wide, full_matrices=False)
    same(u * values @ vt, wide)
    same(wide.T @ linalg.lstsq(wide.T, wide.T @ b)[0], wide.T @ b)
    values, vectors = linalg.eig(a)
    same(a @ vectors, vectors * values)
    for function, matrix in [
        (linalg.inv, np.triu(a, 1) + np.tril(a, -1) * (np.arange(n) > 0)),
        (linalg.cholesky, -definite),
    ]:
        try:
            function(matrix)
        except np.linalg.LinAlgError:
            continue
        raise AssertionError(f"{function.__name__} took a matrix that it should refuse")

same((a + a.T) @ scipy.linalg.solve(a + a.T, b, assume_a="sym"), b)
for subset in (None, (2, 9)):
    values, vectors = scipy.linalg.eigh(a + a.T, definite, subset_by_index=subset)
    same((a + a.T) @ vectors, definite @ vectors * values)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    scipy.linalg.inv(a)
    scipy.linalg.inv(np.eye(n) - np.tri(n, k=-1) + 1e-30 * a)
assert [warning.category for warning in caught] == [scipy.linalg.LinAlgWarning], caught

lower = np.linalg.cholesky(definite)
same(lower @ lower.T, definite)
same(definite @ scipy.linalg.cho_solve(scipy.linalg.cho_factor(definite), b), b)
same(a @ scipy.linalg.lu_solve(scipy.linalg.lu_factor(a), b), b)
same(lower @ scipy.linalg.solve_triangular(lower, b, lower=True), b)
u, values, vt = scipy.linalg.svd(a + 1j * definite, lapack_driver="gesvd")
same(u * values @ vt, a + 1j * definite)


def solves(shift):
    matrix = definite + shift * np.eye(n)
    same(matrix @ np.linalg.solve(matrix, b), b)


with ThreadPoolExecutor(4) as pool:
    list(pool.map(solves, range(40)))

child = os.fork()
solves(child % 7)
if child == 0:
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
