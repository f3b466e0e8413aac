"""Calls the global dgetrf_, after loading the named libraries. Prints info, a pivot and an element."""

import ctypes
import sys

for path in sys.argv[1:]:
    ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
n, info, pivots = (ctypes.c_int * 1)(2), (ctypes.c_int * 1)(-99), (ctypes.c_int * 2)()
a = (ctypes.c_double * 4)(1, 4, 2, 3)
ctypes.CDLL(None).dgetrf_(n, n, a, n, pivots, info)
print(info[0], pivots[0], a[0])
