"""The contract of QR with column pivoting."""

import itertools

import numpy as np
from matrices import check_close, check_product, shapes
from systems import both_sides, with_spectrum


def pivot_excess(r):
    """By what share a later column was longer than a pivot, at worst."""
    squares = abs(np.triu(r).astype(np.complex128) / (abs(r[0, 0]) or 1)) ** 2
    longest = np.cumsum(squares[::-1], axis=0)[::-1].max(axis=1)
    return max(
        (
            most / pivot - 1 if pivot else most * np.inf
            for most, pivot in zip(longest, squares.diagonal(), strict=False)
            if most
        ),
        default=0,
    )


def factor(lapack, a, marks):
    """Checks the factors, and returns them with the pivots and tau, and the same from the CPU."""
    rows, order = len(a), min(a.shape)
    ours, real = (
        side[2:] for side in both_sides(lapack, "geqp3", *a.shape, a, marks, np.zeros(order, a.dtype))
    )
    q = np.array(ours[0][:, :order], order="F")
    assert lapack.on_cpu("orgqr", rows, order, order, q, ours[2]) == 0
    assert sorted(ours[1]) == list(range(1, a.shape[1] + 1))
    check_product(q, np.triu(ours[0][:order]), a[:, ours[1] - 1], "geqp3")
    return ours, real


def pivoted_qr(lapack, n):
    """Marked columns come first. The widest shape has no Gram matrix."""
    for (rows, cols), marked in itertools.product([*shapes(n), (n, 5 * n + 1)], [0, 3, 1]):
        a, marks = lapack.general(rows, cols), np.zeros(cols, lapack.integer)
        # So that no pivot is a near tie, and no column a near combination of the marked ones.
        a = (a + 3 * n**0.5 * np.eye(rows, cols)) * lapack.random.permutation(np.linspace(1, 2, cols))
        if marked:
            marks[marked - 1 : n : marked] = 7
        ours, real = factor(lapack, a.astype(lapack.dtype), marks)
        assert (ours[1] == real[1]).all(), "the pivots differ"
        check_close(ours[0], real[0], "the factors of geqp3")
        check_close(1 + ours[2], 1 + real[2], "the tau of geqp3")


def staged_pivots(lapack, n):
    """Columns that shrink by more digits than their squares have, and some with exact zeros."""
    limits = np.finfo(lapack.dtype)
    short = 2**20 * limits.tiny**0.5  # the squares are still normal numbers
    for rows, cols in [*shapes(n), (n, 5 * n + 1)]:
        for a in (
            with_spectrum(lapack, rows, cols, np.geomspace(1, limits.eps, n)),
            with_spectrum(lapack, rows, cols, np.ones((n + 1) // 2)),
            lapack.general(rows, cols) * np.geomspace(limits.eps, 1, cols, dtype=lapack.real),
            lapack.general(rows, cols) * (np.arange(cols) % 3 == 0),
            lapack.general(rows, cols) * np.where(np.arange(cols) > n // 2, short, 1).astype(lapack.real),
            np.triu(np.tril(lapack.general(rows, cols), 1), -1),
        ):
            ours, _ = factor(lapack, a, np.zeros(cols, lapack.integer))
            assert pivot_excess(ours[0][:n]) <= 10 * limits.eps**0.5


def estimated_ranks(lapack, n):
    """With no gap in the spectrum, only LAPACK's own estimate gives its rank. Marks rule out near ties."""
    a = with_spectrum(lapack, n + 2, n, np.geomspace(1, 1e-3, n))
    b, marks, rank = lapack.general(n + 2, 1), np.ones(n, lapack.integer), np.zeros(1, lapack.integer)
    for cutoff in (0.2, 0.05, 0.02, 0.01, 0.005):
        ours, real = both_sides(lapack, "gelsy", n + 2, n, 1, a, b, marks, cutoff, rank)
        assert ours[7][0] == real[7][0], (cutoff, ours[7], real[7])


def least_workspaces(lapack, n):
    """The documented lengths are enough to be offloaded."""
    a, b, pivots = lapack.general(n + 2, n), lapack.general(n + 2, 1), np.zeros(n, lapack.integer)
    rank, reals = np.zeros(1, lapack.integer), [np.zeros(2 * n, lapack.real)] * lapack.is_complex
    length = 3 * n if lapack.is_complex else 4 * n + 1
    work = np.zeros(length, a.dtype)
    assert lapack.bind("gelsy", n + 2, n, 1, a, b, pivots, 1e-4, rank, work, length, *reals)() == 0
    assert rank[0] == n
    lapack.calls[lapack.name("gelsy")] = lapack.calls.get(lapack.name("gelsy"), 0) + 1
