"""Calls every level-3 symbol on small integers, in every layout, and prints the results."""

import ctypes
import random

from fixtures import CBLAS_SPELLINGS, FORTRAN_SPELLINGS, LEVEL3

SIGNATURES = {
    "gemm": "NT###xMMxO",
    "gemmt": "LNT##xMMxO",
    "gemmtr": "LCN##xMMxO",
    "symm": "RL##xMMxO",
    "hemm": "RL##xMMxO",
    "syrk": "LT##xMxO",
    "herk": "LC##rMrO",
    "syr2k": "LT##xMMxO",
    "her2k": "LC##xMMrO",
    "trmm": "RLTU##xMO",
    "trsm": "RLTU##xMO",
}
CBLAS_CODES = {"N": 111, "T": 112, "C": 113, "L": 122, "U": 132, "R": 142}
ORDER = 6


def call(symbol, routine, layout):
    rng = random.Random(routine)
    integer = ctypes.c_int64 if symbol.endswith("64_") else ctypes.c_int32
    real = ctypes.c_float if routine[0] in "sc" else ctypes.c_double
    parts = 2 if routine[0] in "cz" else 1
    dimensions = iter((3, 5, 4))

    def value(scalar):
        return scalar if layout else ctypes.byref(scalar)

    arguments = [layout] if layout else []
    for parameter in SIGNATURES[routine[1:]]:
        if parameter in CBLAS_CODES:
            arguments.append(CBLAS_CODES[parameter] if layout else parameter.encode())
        elif parameter == "#":
            arguments.append(value(integer(next(dimensions))))
        elif parameter in "xr":
            arguments.append((real * 2)(2, -1) if parameter == "x" and parts == 2 else value(real(2)))
        else:
            matrix = (real * (parts * ORDER**2))(*(rng.randint(-2, 2) for _ in range(parts * ORDER**2)))
            arguments += [matrix, value(integer(ORDER))]
    ctypes.CDLL(None)[symbol](*arguments)
    print(routine, layout == 101, [number + 0 for number in matrix])


for name in LEVEL3:
    for spelling in FORTRAN_SPELLINGS:
        call(spelling.format(name), name, None)
    for spelling in CBLAS_SPELLINGS:
        call(spelling.format(name), name, 101)
        call(spelling.format(name), name, 102)
