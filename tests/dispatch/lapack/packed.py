"""The contract of the routines for packed storage."""

import itertools

import numpy as np
from matrices import apply, blank, check_product, check_unitary, check_values, place, triangle
from spectra import check_generalised, find_subset, ranges


def pack(a, uplo, hermitian=True):
    """With a fence at each end. The imaginary part of a Hermitian diagonal is not to be used."""
    a = a + 1e9j * np.eye(len(a), dtype=a.dtype) if hermitian and np.iscomplexobj(a) else a
    return place(a.T[triangle(len(a), uplo).T][:, None])[:, 0]


def unpack(packed, n, uplo):
    a = np.zeros((n, n), packed.dtype)
    a.T[triangle(n, uplo).T] = packed
    return a


def check_factor(packed, uplo, a, what):
    lower = apply("N" if uplo == "L" else "C", unpack(packed, len(a), uplo))
    check_product(lower, lower.conj().T, a, what)


def packed_systems(lapack, n):
    a, b = lapack.definite(n), lapack.general(n, 3)
    for uplo in "LU":
        driven, stored, x = pack(a, uplo), pack(a, uplo), [place(b) for _ in range(3)]
        # As in a Fortran work array, the right-hand sides begin where the triangle ends.
        work = place(np.r_[driven, b.ravel("F")][:, None])[:, 0]
        driven, x[0] = work[: len(driven)], work[len(driven) :].reshape(b.shape, order="F")
        assert lapack("ppsv", uplo, n, 3, driven, x[0]) == 0
        assert lapack("pptrf", uplo, n, stored) == 0
        check_factor(stored, uplo, a, "pptrf")
        check_factor(driven, uplo, a, "ppsv")
        assert lapack("pptrs", uplo, n, 3, stored, x[1]) == 0
        assert lapack.on_cpu("pptrs", uplo, n, 3, stored, x[2]) == 0
        for solution in x:
            check_product(a, solution, b, "pptrs")
        assert lapack("pptri", uplo, n, stored) == 0
        half = unpack(stored, n, uplo)
        check_product(a, half + half.conj().T - np.diag(half.diagonal()), np.eye(n, dtype=a.dtype), "pptri")


def packed_spectra(lapack, n):
    """A kind of 0 stands for the plain problem."""
    a, b = lapack.hermitian(n), lapack.definite(n)
    for kind, uplo in itertools.product(range(4), "LU"):
        stem, lead, spectrum = "spgv" if kind else "spev", [kind] * bool(kind), np.zeros(n, lapack.real)

        def operands(kind=kind, uplo=uplo):
            return [pack(matrix, uplo) for matrix in (a, b)[: 1 + bool(kind)]]

        def check_vectors(values, vectors, kind=kind):
            if kind:
                check_generalised(kind, a, b, values, vectors)
            else:
                check_unitary(vectors, "spev")
                check_product(a, vectors, vectors * values, "spev")

        assert lapack.on_cpu(stem, *lead, "N", uplo, n, *operands(), spectrum, blank(lapack, 1, 1)) == 0
        for suffix, job in [("", "V"), ("d", "V"), ("d", "N")]:
            stored, values, vectors = operands(), np.zeros(n, lapack.real), blank(lapack, n, n)
            assert lapack(stem + suffix, *lead, job, uplo, n, *stored, values, vectors) == 0
            check_values(values, spectrum)
            if kind:
                check_factor(stored[1], uplo, b, "the factor of B")
            if job == "V":
                check_vectors(values, vectors)
            else:
                assert np.isnan(vectors).all()
        for letter, limits, wanted in ranges(spectrum)[1:] if kind < 2 else []:
            values, vectors = find_subset(
                lapack, stem + "x", [*lead, "V", letter, uplo, n, *operands()], limits, n
            )
            check_values(np.r_[spectrum[: wanted.start], values, spectrum[wanted.stop :]], spectrum)
            if vectors.size:
                check_vectors(values, vectors)
