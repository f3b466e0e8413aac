"""Calls mkl_sparse_?_mm as a program would, and checks each result against a dense product.

usage: mkl_client.py LIBRARY lp64|ilp64|suffixed SCENARIO. Prints how many calls should take each route.
"""

import ctypes
import itertools
import json
import sys
from ctypes import c_int, c_void_p

import numpy as np

LIBRARY, INTERFACE, SCENARIO = sys.argv[1:]
MKL = ctypes.CDLL(LIBRARY, ctypes.RTLD_GLOBAL)
PROCESS = ctypes.CDLL(None)
INDEX = np.int32 if INTERFACE == "lp64" else np.int64
INTEGER = np.ctypeslib.as_ctypes_type(INDEX)
TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
OPERATIONS = {"N": 10, "T": 11, "C": 12}
GENERAL, SYMMETRIC, UPPER, NON_UNIT, ROW_MAJOR, COLUMN_MAJOR = 20, 21, 41, 50, 101, 102
rng = np.random.default_rng(1)
expected = {"gpu": 0, "cpu": 0}


class Descriptor(ctypes.Structure):
    _fields_ = [("type", c_int), ("mode", c_int), ("diag", c_int)]


def routine(name, library=MKL):
    return getattr(library, f"mkl_sparse_{name}{'_64' if INTERFACE == 'suffixed' else ''}")


def scalar(letter, value):
    part = ctypes.c_float if letter in "sc" else ctypes.c_double
    if letter in "sd":
        return part(value.real)

    class Complex(ctypes.Structure):
        _fields_ = [("real", part), ("imag", part)]

    return Complex(value.real, value.imag)


def address(array):
    return c_void_p(array.ctypes.data)


def random(letter, *shape):
    values = rng.uniform(-1, 1, shape)
    return (values + 1j * rng.uniform(-1, 1, shape) if letter in "cz" else values).astype(TYPES[letter])


class Matrix:
    """Unsorted rows, some of them empty. The form says what lies between and before them."""

    def __init__(self, letter, rows, cols, base=0, form="plain"):
        self.letter = letter
        counts = rng.integers(0, min(cols, 9), rows)
        counts[0] = 3
        gaps = rng.integers(0, 3, rows) * (form == "gaps")
        gaps[0] += 5 * (form == "offset")
        ends = np.cumsum(counts + gaps)
        starts = ends - counts
        self.values = np.full(ends[-1], np.nan, TYPES[letter])
        columns = np.zeros(ends[-1], INDEX)
        self.dense = np.zeros((rows, cols), TYPES[letter])
        for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
            columns[start:end] = rng.choice(cols, end - start, replace=False)
            self.values[start:end] = self.dense[row, columns[start:end]] = random(letter, end - start)
        self.first_column = int(columns[starts[0]])
        # MKL may look at one start past the last row.
        self.arrays = [(part + base).astype(INDEX) for part in (np.append(starts, ends[-1]), ends, columns)]
        self.handle = c_void_p()
        status = routine(f"{letter}_create_csr")(
            ctypes.byref(self.handle),
            base,
            INTEGER(rows),
            INTEGER(cols),
            *map(address, [*self.arrays, self.values]),
        )
        assert status == 0

    def destroy(self):
        assert routine("destroy")(self.handle) == 0


def call(matrix, operation, layout, alpha, b, width, beta, c, kind=GENERAL, library=PROCESS):
    return routine(f"{matrix.letter}_mm", library)(
        operation,
        scalar(matrix.letter, alpha),
        matrix.handle,
        Descriptor(kind, UPPER, NON_UNIT),
        layout,
        address(b),
        INTEGER(width),
        INTEGER(b.shape[1]),
        scalar(matrix.letter, beta),
        address(c),
        INTEGER(c.shape[1]),
    )


def multiply(
    matrix, trans="N", row_major=True, width=7, alpha=1.5 - 0.5j, beta=0.25 + 2j, route="gpu", kind=GENERAL
):
    letter = matrix.letter
    if letter in "sd":
        alpha, beta = alpha.real, beta.real
    dense = {"N": matrix.dense, "T": matrix.dense.T, "C": matrix.dense.conj().T}[trans]

    def padded(rows):
        stored = random(letter, rows, width + 3) if row_major else random(letter, width, rows + 3)
        return stored, stored[:, :width] if row_major else stored[:, :rows].T

    (stored_b, b), (stored_c, c) = padded(dense.shape[1]), padded(dense.shape[0])
    wanted = alpha * np.einsum("ik,kj", dense, b) + beta * c  # einsum calls no BLAS
    if beta == 0:
        c[...] = np.nan
    padding = stored_c[:, -3:].copy()
    layout = ROW_MAJOR if row_major else COLUMN_MAJOR
    assert call(matrix, OPERATIONS[trans], layout, alpha, stored_b, width, beta, stored_c, kind) == 0
    what = f"{letter} {trans} row_major={row_major} width={width} beta={beta}"
    np.testing.assert_allclose(c, wanted, rtol=0, atol=500 * np.finfo(TYPES[letter]).eps, err_msg=what)
    np.testing.assert_array_equal(stored_c[:, -3:], padding, err_msg=what)
    if route:
        expected[route] += 1


def options():
    for letter, base, form in itertools.product("sdcz", (0, 1), ("plain", "offset", "gaps")):
        matrix = Matrix(letter, int(rng.integers(1, 90)), int(rng.integers(9, 90)), base, form)
        for trans, row_major, beta in itertools.product("NTC", (True, False), (0, 0.25 + 2j)):
            multiply(matrix, trans, row_major, int(rng.choice([1, 2, 5, 33, 64])), beta=beta)
        matrix.destroy()


def life_cycle():
    for size in (20, 30, 20):  # the allocator hands the same handle out again
        matrix = Matrix("d", size, size)
        multiply(matrix)
        matrix.values *= 2
        matrix.dense *= 2
        multiply(matrix)
        matrix.destroy()
    if not hasattr(MKL, "mkl_sparse_optimize"):  # PyTorch exports only what it uses
        return
    matrix = Matrix("d", 40, 30)
    general = Descriptor(GENERAL, UPPER, NON_UNIT)
    assert (
        routine("set_mm_hint")(matrix.handle, OPERATIONS["N"], general, ROW_MAJOR, INTEGER(7), INTEGER(1000))
        == 0
    )
    assert routine("optimize")(matrix.handle) == 0
    multiply(matrix)
    assert (
        routine("d_set_value")(matrix.handle, INTEGER(0), INTEGER(matrix.first_column), ctypes.c_double(9))
        == 0
    )
    matrix.dense[0, matrix.first_column] = 9
    multiply(matrix)
    ones = np.ones_like(matrix.values)
    if routine("d_update_values")(matrix.handle, INTEGER(0), None, None, address(ones)) == 0:
        matrix.dense[matrix.dense != 0] = 1
    multiply(matrix)
    original, matrix.handle = matrix.handle, c_void_p()
    assert routine("copy")(original, general, ctypes.byref(matrix.handle)) == 0
    assert routine("destroy")(original) == 0
    multiply(matrix)
    matrix.destroy()


def forwarded():
    matrix = Matrix("d", 24, 24)
    multiply(matrix, alpha=0, route="cpu")
    b, c = random("d", 24, 4), random("d", 24, 4)
    for operation, layout, width in ((9, ROW_MAJOR, 4), (10, 7, 4), (10, ROW_MAJOR, 0), (10, ROW_MAJOR, -1)):
        arguments = (matrix, operation, layout, 1, b, width, 0, c)
        assert call(*arguments) == call(*arguments, library=MKL)
    assert call(matrix, 10, ROW_MAJOR, 1, b, 4, 1, b) == 0
    expected["cpu"] += 1
    matrix.dense = np.triu(matrix.dense) + np.triu(matrix.dense, 1).T
    multiply(matrix, kind=SYMMETRIC, route=None)
    matrix.destroy()

    offsets, columns, blocks = np.array([0, 1, 2], INDEX), np.array([1, 0], INDEX), random("d", 2, 2, 2)
    arrays = map(address, (offsets, offsets[1:], columns, blocks))
    assert (
        routine("d_create_bsr")(ctypes.byref(matrix.handle), 0, ROW_MAJOR, *map(INTEGER, (2, 2, 2)), *arrays)
        == 0
    )
    matrix.dense = np.block([[np.zeros((2, 2)), blocks[0]], [blocks[1], np.zeros((2, 2))]])
    multiply(matrix, route=None)
    matrix.destroy()
    matrix.handle = c_void_p()
    assert call(matrix, 10, ROW_MAJOR, 1, b, 4, 0, c) != 0


def panels():
    """More dense columns than a small card holds at once."""
    matrix = Matrix("d", 600, 20)
    for row_major in (True, False):
        multiply(matrix, row_major=row_major, width=600)


def reproducible():
    for letter, row_major in itertools.product("sdcz", (True, False)):
        matrix = Matrix(letter, 200, 100)
        multiply(matrix, row_major=row_major, width=40)
        multiply(matrix, "T", row_major, route="cpu")


def exceptions():
    libm = ctypes.CDLL("libm.so.6")
    invalid, overflow = 0x01, 0x08
    matrix = Matrix("d", 24, 24)
    for value, factor, flags in ((1, 1, 0), (1e200, 1e200, overflow), (0, np.inf, invalid)):
        matrix.values[:] = value
        b, c = np.full((24, 4), float(factor)), np.zeros((24, 4))
        libm.feclearexcept(invalid | overflow)
        assert call(matrix, 10, ROW_MAJOR, 1, b, 4, 0, c) == 0
        assert libm.fetestexcept(invalid | overflow) == flags, (value, factor)
        expected["gpu"] += 1
    matrix.destroy()


def everything():
    exceptions()
    options()
    life_cycle()
    forwarded()
    panels()


globals()[SCENARIO]()
print(json.dumps(expected))
