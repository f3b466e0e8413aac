"""Programs that check their own results under the shim: client.py CHECK TYPES ORDER [LIBRARY].

Prints how many calls it made, as JSON.
"""

import ctypes
import itertools
import json
import re
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "lapack"))

import numpy as np
import systems
from fortran import Lapack
from matrices import check_fences, check_product, one_triangle, place, take_triangle


def check_lu(a, factors, pivots):
    a = a.copy()
    for row, pivot in enumerate(pivots - 1):
        a[[row, pivot]] = a[[pivot, row]]
    check_product(np.tril(factors, -1) + np.eye(len(a)), np.triu(factors), a, "getrf")


def check_cholesky(a, stored, uplo):
    factor = take_triangle(stored, uplo)
    lower = factor if uplo == "L" else factor.conj().T
    check_product(lower, lower.conj().T, a, "potrf")


def solved(lapack, n):
    for check in (systems.lu, systems.cholesky, systems.triangular):
        check(lapack, n)


def general_system(lapack, n):
    a, b = lapack.general(n, n), lapack.general(n, 2)
    factors, x, pivots, expected = (
        place(a),
        place(b),
        np.zeros(n, lapack.integer),
        np.zeros(n, lapack.integer),
    )
    assert lapack("gesv", n, 2, factors, pivots, x) == 0
    check_lu(a, factors, pivots)
    check_product(a, x, b, "gesv")
    assert lapack.on_cpu("getrf", n, n, place(a), expected) == 0
    assert (pivots == expected).all()


def definite_system(lapack, n):
    a, b, uplo = lapack.definite(n), lapack.general(n, 2), "U" if lapack.is_complex else "L"
    stored, x = one_triangle(a, uplo), place(b)
    assert lapack("posv", uplo, n, 2, stored, x) == 0
    check_cholesky(a, stored, uplo)
    check_product(a, x, b, "posv")


def drivers(lapack, n):
    general_system(lapack, n)
    definite_system(lapack, n)


def breakdowns(lapack, n):
    """Early, half way and last: info counts from the whole matrix's corner, and B is left alone."""
    b, pivots = lapack.general(n, 2), np.zeros(n, lapack.integer)
    for column in (1, n // 2, n - 1):
        a = lapack.general(n, n)
        a[:, [column, n - 1]] = 0
        factors, x = place(a), place(b)
        assert lapack("gesv", n, 2, factors, pivots, x) == column + 1 and (x == b).all()
        check_lu(a, factors, pivots)

        # The diagonal stays positive, so only the elimination can tell.
        a = lapack.definite(n)
        a[column, 0] = a[0, column] = 2 * max(a[0, 0].real, a[column, column].real)
        for uplo in "LU":
            stored = one_triangle(a, uplo)
            assert lapack("posv", uplo, n, 2, stored, x) == column + 1 and (x == b).all()
            check_cholesky(a[:column, :column], stored[:column, :column], uplo)

    a = lapack.general(n, n)
    a[:, n // 2] *= np.finfo(a.dtype).eps ** 2
    factors = place(a)
    assert lapack("getrf", n, n, factors, pivots) == 0
    check_lu(a, factors, pivots)
    a[n // 2, n // 2] = np.nan
    factors = place(a)
    assert lapack("getrf", n, n, factors, pivots) == lapack.on_cpu("getrf", n, n, place(a), pivots.copy())
    assert np.isnan(factors[-1, -1]) and ((pivots > np.arange(n)) & (pivots <= n)).all()


def singular_system(lapack, n):
    a, pivots = lapack.general(n, n), np.zeros(n, lapack.integer)
    a[:, -1] = 0
    assert lapack("gesv", n, 1, a, pivots, lapack.general(n, 1)) == n


def unsuitable(lapack, n):
    """Pivots that getrf would not give, and a B within A, are for the real routine."""
    a, b, pivots = lapack.definite(n), lapack.general(n, 2), np.ones(n, lapack.integer)
    assert lapack("getrs", "N", n, 2, a, pivots, b) == 0
    assert lapack("trtrs", "L", "N", "N", n, 2, a, a[:, -2:]) == 0


class Fault(ctypes.Structure):
    _fields_ = (
        ("operation", ctypes.c_int),
        ("nth", ctypes.c_uint64),
        ("lasting", ctypes.c_bool),
        ("deferred", ctypes.c_bool),
    )


class Counters(ctypes.Structure):
    _fields_ = (
        ("operations", ctypes.c_uint64 * 20),
        ("faults", ctypes.c_uint64),
        ("rest", ctypes.c_char * 4096),
    )


class Control(ctypes.Structure):
    """The start of struct sim_control."""

    _fields_ = (
        ("configuration", ctypes.c_void_p * 2),
        ("set_fault", ctypes.CFUNCTYPE(None, Fault)),
        ("counters", ctypes.CFUNCTYPE(Counters)),
    )


def faults(lapack, n):
    """Fails every device operation in turn: at once, for the rest of the call, and after it was accepted."""
    drivers(lapack, n)
    module = next(line.split()[-1] for line in Path("/proc/self/maps").open() if "libulms-sim" in line)
    control = Control.in_dll(ctypes.CDLL(module), "ulms_sim_control")
    system = definite_system if lapack.is_complex else general_system
    for lasting, deferred in [(False, False), (True, False), (False, True)]:
        for nth in itertools.count(1):
            before = control.counters().faults
            control.set_fault(Fault(0, nth, lasting, deferred))
            system(lapack, n)
            control.set_fault(Fault())
            if control.counters().faults == before:
                break
            # Calls that succeed keep the GPUs from being given up.
            system(lapack, 2)
            system(lapack, 2)
        assert nth > 20, nth
        print("sweep", nth - 1, file=sys.stderr)


def large_system(lapack, n):
    """Also prints the size of the memory that a fork leaves out: the pinned pool and the backups."""
    a, x, pivots = lapack.general(n, n), lapack.general(n, 1), np.zeros(n, lapack.integer)
    b = np.einsum("ij,jk->ik", a, x)
    assert lapack("gesv", n, 1, a, pivots, b) == 0
    assert abs(b - x).max() < 1e-8
    mappings = re.findall(
        r"^Size: +(\d+).*?^VmFlags:([^\n]*)", Path("/proc/self/smaps").read_text(), re.M | re.S
    )
    print("unforked", sum(1024 * int(size) for size, flags in mappings if " dc" in flags), file=sys.stderr)


def main():
    check, letters, order, *library = sys.argv[1:]
    calls = {}
    for letter in letters:
        integer = np.int64 if library and "64" in Path(library[0]).name else np.int32
        lapack = Lapack(letter, *library, integer=integer, sealed=check != "singular_system")
        globals()[check](lapack, int(order))
        check_fences()
        calls |= lapack.calls
    print(json.dumps(calls))


if __name__ == "__main__":
    main()
