"""Products for test_emulation.py, checked in extended precision. Prints a digest of each type's result."""

import hashlib
import sys

import numpy as np

m, n, k = map(int, sys.argv[1:])
rng = np.random.default_rng(1)
rows, cols = np.linspace(0, m - 1, 16, dtype=int), np.linspace(0, n - 1, 16, dtype=int)


def draw(kind, *shape):
    parts = rng.random((*shape, 1 + (kind is complex))) - 0.5
    return parts.view(kind)[..., 0]


def checked(a, b):
    c = a @ b
    exact = a[rows].astype(np.clongdouble) @ b[:, cols].astype(np.clongdouble)
    error = abs(c[np.ix_(rows, cols)] - exact) / np.einsum("il,lj->ij", abs(a[rows]), abs(b[:, cols]))
    assert error.max() < 4e-15, error.max()
    return c


def check_special_values(a, b):
    a[1, 2], a[3, k - 1] = np.nan, np.inf
    with np.errstate(all="ignore"):
        c = a @ b
    assert np.isnan(c[1]).all() and not np.isfinite(c[3]).any()
    assert np.iscomplexobj(c) or (c[3] == np.inf * b[k - 1]).all()
    assert np.isfinite(np.delete(c, (1, 3), axis=0)).all()


for kind in (float, complex):
    a, b = draw(kind, m, k), draw(kind, k, n)
    print(hashlib.sha256(checked(a, b).tobytes()).hexdigest())
    checked(np.asfortranarray(a), np.asfortranarray(b))
    scales = 2.0 ** rng.integers(-40, 40, k)
    checked(a * scales, b / scales[:, None])
    check_special_values(a, b)
