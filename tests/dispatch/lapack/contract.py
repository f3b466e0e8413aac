"""LAPACK's contract, for running under the shim: contract.py GROUP TYPES ORDERS [LIBRARY].

Prints how many calls it made, as JSON.
"""

import itertools
import json
import os
import sys

import numpy as np
import packed
import pivoted
import spectra
import systems
from fortran import Lapack
from matrices import check_fences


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

    found, support, rcond, square = (
        pivots[:1],
        np.zeros(2 * n, lapack.integer),
        values[:1],
        np.zeros_like(general),
    )
    diagonal = np.diag(np.arange(1, n + 1)).astype(b.dtype)
    same_as_real(
        lapack, 0, "syevr", "N", "V", "L", n, diagonal, 0.0, 3.0, 0, 0, 0.0, found, values, one, support
    )
    same_as_real(lapack, n + 4, "sygv", 1, "N", "L", n, definite, changed(definite, (3, 3), -1), values)
    same_as_real(lapack, -1, "sygst", 4, "L", n, definite, diagonal)
    same_as_real(lapack, 0, "sygst", 1, "L", n, definite, changed(diagonal, (5, 5), 0))
    same_as_real(lapack, 6, "getri", n, singular, np.arange(1, n + 1, dtype=lapack.integer))
    same_as_real(lapack, 6, "trtri", "U", "N", n, singular)
    same_as_real(lapack, 6, "gels", "N", n, n, 2, singular, b)
    same_as_real(lapack, 6, "sytrf", "L", n, changed(diagonal, (5, 5), 0), pivots)
    same_as_real(lapack, 0, "gecon", "1", n, singular, 1.0, rcond)
    same_as_real(lapack, 0, "pocon", "L", n, definite, 0.0, rcond)
    same_as_real(lapack, 4, "pptrf", "U", n, packed.pack(changed(definite, (3, 3), -1), "U"))
    same_as_real(lapack, 8, "pptrf", "L", n, packed.pack(changed(definite, (7, 2), 1000), "L"))
    same_as_real(lapack, 6, "pptri", "L", n, packed.pack(singular, "L", hermitian=False))
    same_as_real(lapack, -6, "pptrs", "L", n, 2, packed.pack(definite, "L"), b[: n - 1])
    same_as_real(lapack, -8, "geqp3", n, n, general, pivots, tau, work, n, *[values] * lapack.is_complex)
    same_as_real(lapack, None, "geqp3", n, n, changed(general, (4, 4), np.nan), pivots, tau)
    twins = np.asfortranarray(changed(general, np.s_[:, 1], general[:, 0])[:, : n // 2])
    same_as_real(lapack, 0, "gelsy", n, n // 2, 2, twins, b, pivots, 1e-30, found)
    parts = [tau, *[work] * (not lapack.is_complex)]
    same_as_real(lapack, 0, "geev", "V", "N", n, general, *parts, square, one)
    same_as_real(lapack, 0, "geev", "N", "N", n, np.triu(general), *parts, one, one)
    if lapack.is_complex:
        same_as_real(
            lapack, 0, "geev", "N", "N", n, np.roll(np.eye(n, dtype=b.dtype), 1, 0), *parts, one, one
        )
    same_as_real(
        lapack,
        -1,
        "sygv",
        4,
        "N",
        "L",
        n,
        definite,
        definite,
        values,
        work,
        3 * n,
        *[values] * lapack.is_complex,
    )
    same_as_real(lapack, -5, "ormqr", "L", "N", n, 2, n + 1, general, tau, b, work, n)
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


CHECKS = {**vars(systems), **vars(spectra), **vars(packed), **vars(pivoted), "declined": declined}
GROUPS = {
    "solved": "lu cholesky triangular qr eigen svd",
    "composed": "indefinite inverses reflections full_rank_least_squares minimum_norm"
    " subsets generalised nonsymmetric",
    "packed": "packed_systems packed_spectra",
    "pivoted": "pivoted_qr staged_pivots least_workspaces",
}


def main():
    group, letters, orders, *library = sys.argv[1:]
    checks = [CHECKS[name] for name in GROUPS.get(group, group).split()]
    calls = {}
    for letter in letters:
        lapack = Lapack(
            letter,
            *library,
            integer=np.int64 if "64" in os.path.basename("".join(library)) else np.int32,
            sealed="ULMSTEST_INNER_CALLS" not in os.environ,
        )
        for check, n in itertools.product(checks, map(int, orders.split(","))):
            check(lapack, n)
            check_fences()
        calls |= lapack.calls
    print(f"\n{json.dumps(calls)}", flush=True)


if __name__ == "__main__":
    main()
