"""Transposes with ?copy in the given spelling. With a second argument, NumPy makes the later calls.

Prints the names of the process's threads before and after the first product.
"""

import ctypes
import sys
from pathlib import Path

import numpy as np

ROWS, COLUMNS = 2001, 300
TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}


def transpose_by_copy(spelling):
    wide, cblas = "64" in spelling, "cblas" in spelling
    integer = ctypes.c_int64 if wide else ctypes.c_int32
    numbers = [integer(value) if cblas else ctypes.byref(integer(value)) for value in (ROWS, -COLUMNS, 1)]
    for letter, kind in TYPES.items():
        copy = getattr(ctypes.CDLL(None), spelling.format(letter + "copy"))
        a = np.arange(ROWS * COLUMNS).astype(kind).reshape(ROWS, COLUMNS)
        b = np.zeros((COLUMNS, ROWS), kind)
        places = [
            (ctypes.c_void_p(a[0, j:].ctypes.data), ctypes.c_void_p(b[j].ctypes.data)) for j in range(COLUMNS)
        ]
        for source, target in places:
            copy(numbers[0], source, numbers[1], target, numbers[2])
        assert np.array_equal(b, a[::-1].T)


def transpose_by_numpy():
    a = np.random.default_rng(0).random((ROWS, 100))
    q, r = np.linalg.qr(a)
    assert np.allclose(np.einsum("ij,jk", q, r), a)


def print_threads():
    print(*sorted({path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")}))


if __name__ == "__main__":
    transpose_by_copy(sys.argv[1])
    print_threads()
    np.ones((300, 300)) @ np.ones((300, 300))
    transpose_by_numpy() if sys.argv[2:] else transpose_by_copy(sys.argv[1])
    print_threads()
