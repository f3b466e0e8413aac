"""Calls OpenBLAS by its global names, as a linked program would, and prints a digest of each result."""

import ctypes
import hashlib
import sys
from array import array
from ctypes import byref, c_double, c_float, c_int

ctypes.CDLL("libopenblas.so.0", ctypes.RTLD_GLOBAL)
program = ctypes.CDLL(None)
ONE, HALF = byref(c_int(1)), byref(c_double(0.5))


def pair(part):
    return type("Pair", (ctypes.Structure,), {"_fields_": [("real", part), ("imag", part)]})


def numbers(count, part=c_double):
    values = array("d" if part is c_double else "f", (1 / (2 + i % 97) for i in range(count)))
    return (part * count).from_buffer(values)


def call(name, *arguments, result=None, output=b""):
    routine = program[name]
    routine.restype = result
    value = routine(*(byref(c_int(word)) if type(word) is int else word for word in arguments))
    print(
        name,
        hashlib.sha1(
            bytes(output) + bytes(c_double(value) if type(value) is float else value or b"")
        ).hexdigest(),
    )


def vectors(n):
    x, y, singles, out = numbers(2 * n + 1), numbers(2 * n), numbers(2 * n + 1, c_float), numbers(2)
    shifted, shifted_singles = byref(x, 8), byref(singles, 4)
    call("ddot_", n, x, ONE, y, ONE, result=c_double)
    call("sdot_", n, singles, ONE, singles, ONE, result=c_float)
    call("zdotu_", n, shifted, ONE, y, ONE, result=pair(c_double))
    call("cdotc_", n, shifted_singles, ONE, singles, ONE, result=pair(c_float))
    call("cblas_zdotc_sub", c_int(n), shifted, c_int(1), y, c_int(1), out, output=out)
    call("cblas_dnrm2", c_int(n), x, c_int(1), result=c_double)
    call("daxpy_", n, HALF, x, ONE, y, ONE, output=y)
    call("cblas_dscal", c_int(n), c_double(3), y, c_int(2), output=y)
    call("dcopy_", n, x, 2, y, ONE, output=y)


def matrices(n):
    a, x, y = numbers(n * (n + 1)), numbers(n + 1), numbers(n + 1)
    call("dgemv_", b"T", n + 1, n, HALF, a, n + 1, x, ONE, HALF, y, ONE, output=y)
    call("dsymv_", b"L", n, HALF, a, n, x, ONE, HALF, y, ONE, output=y)
    call("cblas_dtrmv", *map(c_int, (101, 121, 111, 132, n)), a, c_int(n), y, c_int(1), output=y)


def shapes(n):
    a, b, c, work = (numbers(4 * n * n) for _ in range(4))
    room, info = 4 * n * n, 0
    call("dgemm_", b"N", b"T", n, n + 1, n + 2, HALF, a, n, b, n + 1, HALF, c, n)
    call("dsyrk_", b"L", b"N", n, n + 1, HALF, a, n, HALF, c, n)
    call("dtrmm_", b"R", b"L", b"N", b"N", n, n + 1, HALF, a, n + 1, b, n)
    call("dsyevd_", b"N", b"L", n, a, n, b, c, room, work, room, info)
    call("dsyevd_", b"V", b"L", n, numbers(n * n), n, b, c, room, work, room, info)
    call("dgetrf_", n + 1, n, a, n + 1, work, info)
    call("dgesv_", n, 3, numbers(n * n), n, work, b, n, info)
    matrices(130)


def square_from_both_sides(n):
    for side in (b"L", b"R"):
        call("dtrmm_", side, b"L", b"N", b"N", n, n, HALF, numbers(n * n), n, numbers(n * n), n)


globals()[sys.argv[1]](int(sys.argv[2]))
