"""The contract of the routines for eigenvalues and singular values."""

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
)


def eigen(lapack, n):
    a, unused = lapack.hermitian(n), np.zeros(1, lapack.real)
    spectrum = None
    for routine, job, uplo in itertools.product(["syev", "syevd", "syevr"], "VN", "LU"):
        stored, values = one_triangle(a, uplo), np.zeros(n, lapack.real)
        if routine == "syevr":
            vectors, (found, support) = blank(lapack, n, n), (np.zeros(k, lapack.integer) for k in (1, 2 * n))
            limits = ["A" if uplo == "L" else "I", uplo, n, stored, unused, unused, 1, n, unused]
            assert lapack(routine, job, *limits, found, values, vectors, support) == 0
            assert found[0] == n and (job == "N" or FALLS_BACK or list(support) == [1, n] * n)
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
    assert "O" in jobs or (stored != a).any(), "A is not destroyed"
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


def ranges(spectrum):
    """Arguments that name a range, and the indices that it holds."""
    n, edges = len(spectrum), [spectrum[0] - 2, *(spectrum[1:] + spectrum[:-1]) / 2, spectrum[-1] + 2]
    first, end = n // 3, n // 2 + 1
    return [
        ("A", (0.0, 0.0, 0, 0), slice(0, n)),
        ("I", (0.0, 0.0, first + 1, end), slice(first, end)),
        ("V", (float(edges[first]), float(edges[end]), 0, 0), slice(first, end)),
        ("V", (float(edges[-1]), float(edges[-1]) + 1, 0, 0), slice(0, 0)),
    ]


def find_subset(lapack, routine, before, limits, n):
    """The values and vectors found. Nothing is written beyond them."""
    values, vectors, found = np.full(n, np.nan, lapack.real), blank(lapack, n, n), np.zeros(1, lapack.integer)
    support = [np.zeros(2 * n, lapack.integer)] * (routine == "syevr")
    assert lapack(routine, *before, *limits, 0.0, found, values, vectors, *support) == 0
    count = found[0] if "V" in before[: 1 + routine.endswith("gvx")] else 0
    assert np.isnan(values[found[0] :]).all() and np.isnan(vectors[:, count:]).all()
    assert support or not lapack.spaces[-1][:count].any(), "ifail is not cleared"
    return values[: found[0]], vectors[:, :count]


def subsets(lapack, n):
    a = lapack.hermitian(n)
    spectrum = np.linalg.eigvalsh(a.astype(np.complex128)).astype(lapack.real)
    for routine, (job, uplo), (kind, limits, wanted) in itertools.product(
        ["syevr", "syevx"], ["VL", "VU", "NL"], ranges(spectrum)
    ):
        values, vectors = find_subset(lapack, routine, [job, kind, uplo, n, one_triangle(a, uplo)], limits, n)
        assert len(values) == len(spectrum[wanted])
        check_values(np.r_[spectrum[: wanted.start], values, spectrum[wanted.stop :]], spectrum)
        if vectors.size:
            check_unitary(vectors, routine)
            check_product(a, vectors, vectors * values, routine)


def check_generalised(kind, a, b, values, vectors):
    left, right = {1: (a, b), 2: (a @ b, None), 3: (b @ a, None)}[kind]
    check_product(left, vectors, (vectors if right is None else right @ vectors) * values, f"sygv {kind}")
    weighted = np.linalg.solve(b, vectors) if kind == 3 else b @ vectors
    check_product(vectors.conj().T, weighted, np.eye(len(values), dtype=a.dtype), f"the scale of sygv {kind}")


def check_reduction(lapack, kind, uplo, a, lower):
    factor = one_triangle(apply("N" if uplo == "L" else "C", lower), uplo)
    np.fill_diagonal(factor, lower.diagonal())
    ours, real, given = one_triangle(a, uplo), one_triangle(a, uplo), factor.copy()
    assert lapack("sygst", kind, uplo, len(a), ours, factor) == 0
    assert np.array_equal(factor, given, equal_nan=True)
    assert lapack.on_cpu("sygst", kind, uplo, len(a), real, factor) == 0
    check_close(take_triangle(ours, uplo), take_triangle(real, uplo), f"sygst {kind}")


def generalised(lapack, n):
    a, b = lapack.hermitian(n), lapack.definite(n)
    for kind, uplo in itertools.product([1, 2, 3], "LU"):
        spectrum = np.zeros(n, lapack.real)
        assert lapack.on_cpu("sygvd", kind, "N", uplo, n, place(a), place(b), spectrum) == 0
        for routine, job in [("sygv", "V"), ("sygvd", "V"), ("sygvd", "N")]:
            vectors, factor, values = one_triangle(a, uplo), one_triangle(b, uplo), np.zeros(n, lapack.real)
            assert lapack(routine, kind, job, uplo, n, vectors, factor, values) == 0
            check_values(values, spectrum)
            lower = apply("N" if uplo == "L" else "C", take_triangle(factor, uplo))
            check_product(lower, lower.conj().T, b, "the factor of B")
            if job == "V":
                check_generalised(kind, a, b, values, vectors)
        check_reduction(lapack, kind, uplo, a, lower)
        for letter, limits, wanted in ranges(spectrum)[1:]:
            before = [kind, "V", letter, uplo, n, one_triangle(a, uplo), one_triangle(b, uplo)]
            values, vectors = find_subset(lapack, "sygvx", before, limits, n)
            check_values(np.r_[spectrum[: wanted.start], values, spectrum[wanted.stop :]], spectrum)
            if vectors.size:
                check_generalised(kind, a, b, values, vectors)


def eigenpairs(lapack, routine, job, a):
    """Complex values and vectors, unpacked, and what is left in A."""
    n, stored = len(a), place(a)
    parts, vectors = np.zeros((1 if lapack.is_complex else 2, n), a.dtype), blank(lapack, n, n)
    middle = [n, stored, *parts, blank(lapack, 1, 1), vectors]
    if routine == "geev":
        assert lapack(routine, "N", job, *middle) == 0
    else:
        ends, (scale, norm, unused) = np.zeros((2, 1), lapack.integer), np.zeros((3, n), lapack.real)
        assert lapack(routine, "B", "N", job, "N", *middle, *ends, scale, norm, unused, unused) == 0
        assert list(ends.flat) == [1, n] and (scale == 1).all()
        check_close(norm[:1], np.linalg.norm(a, 1).reshape(1), "abnrm")
    values, vectors = parts[0] if lapack.is_complex else parts[0] + 1j * parts[1], vectors + 0j
    for i in np.flatnonzero(values.imag > 0) if not lapack.is_complex else []:
        assert values[i + 1] == values[i].conj()
        vectors[:, i] += 1j * vectors[:, i + 1]
        vectors[:, i + 1] = vectors[:, i].conj()
    return values, vectors, stored


def nonsymmetric(lapack, n):
    n = max(n, 32)  # smaller ones are never offloaded
    a = lapack.general(n, n)
    for routine in ("geev", "geevx"):
        values, vectors, left_over = eigenpairs(lapack, routine, "V", a)
        check_product(a, vectors, vectors * values, routine)
        check_close(np.linalg.norm(vectors, axis=0), np.ones(n, lapack.real), "the vectors' lengths")
        assert not vectors[abs(vectors).argmax(axis=0), range(n)].imag.any()
        assert np.linalg.matrix_rank(vectors) == n
        alone, untouched, _ = eigenpairs(lapack, routine, "N", a)
        assert (alone == values).all() and np.isnan(untouched).all()
    assert not np.tril(left_over, -2).any(), "no Schur form"
    check_close(np.sort(left_over.diagonal().real), np.sort(values.real), "the Schur form's diagonal")
