"""Checks seeded gemmt and gemmtr calls against their definition, with NaN in whatever must not be read.

Arguments: the BLAS library, the bits of its integers, and a Fortran or CBLAS spelling or several.
"""

import ctypes
import itertools
import math
import random
import sys

from fixtures import GEMMT

ORDERS = (0, 1, 3, 17, 35)
CBLAS_CODES = {"N": 111, "T": 112, "C": 113, "U": 121, "L": 122}
ROW_MAJOR, COLUMN_MAJOR = 101, 102
LD = max(ORDERS) + 1

library, bits, *spellings = sys.argv[1:]
integer = ctypes.c_int64 if bits == "64" else ctypes.c_int32
rng = random.Random(1)


def check(symbol, letter, layout, n):
    real = ctypes.c_float if letter in "sc" else ctypes.c_double
    parts = 2 if letter in "cz" else 1
    uplo, trans_a, trans_b = rng.choice("LU"), rng.choice("NTC"), rng.choice("NTC")

    def draw():
        return complex(*(rng.randint(1, 3) for _ in range(parts)))

    def stored(elements, trans="N"):
        array = (real * (parts * LD * LD))()
        array[:] = [math.nan] * len(array)
        for (i, j), value in elements.items():
            at = parts * (i + j * LD if (trans == "N") != (layout == ROW_MAJOR) else j + i * LD)
            array[at : at + parts] = [value.real, -value.imag if trans == "C" else value.imag][:parts]
        return array

    def number(value):
        return value if layout else ctypes.byref(value)

    def scalar(value):
        return (real * 2)(value.real, value.imag) if parts == 2 else number(real(value.real))

    k, alpha = (rng.choice([(0, draw()), (2, 0j), (2, draw())])) if n <= 3 else (3, draw())
    beta = rng.choice([0j, draw() + 1])
    a = {at: draw() for at in itertools.product(range(n), range(k)) if alpha}
    b = {at: draw() for at in itertools.product(range(k), range(n)) if alpha}
    c = {(i, j): draw() for i in range(n) for j in (range(i + 1) if uplo == "L" else range(i, n))}
    result = {
        (i, j): beta * old + sum(alpha * a[i, step] * b[step, j] for step in range(k) if alpha)
        for (i, j), old in c.items()
    }
    arrays = stored(a, trans_a), stored(b, trans_b), stored(c if beta else {})
    ld = number(integer(LD))
    ctypes.CDLL(None)[symbol](
        *([layout] if layout else []),
        *(CBLAS_CODES[option] if layout else option.encode() for option in (uplo, trans_a, trans_b)),
        *(number(integer(n)), number(integer(k)), scalar(alpha), arrays[0], ld, arrays[1], ld),
        *(scalar(beta), arrays[2], ld),
    )
    for got, wanted in zip(arrays, (stored(a, trans_a), stored(b, trans_b), stored(result)), strict=True):
        same = all(x == y or (math.isnan(x) and math.isnan(y)) for x, y in zip(got, wanted, strict=True))
        assert same, (symbol, layout, uplo, trans_a, trans_b, n, k, alpha, beta)


ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
for spelling, routine, order in itertools.product(spellings, GEMMT, ORDERS):
    for way in (ROW_MAJOR, COLUMN_MAJOR) if "cblas" in spelling else (None,):
        check(spelling.format(routine), routine[0], way, order)
