"""libulms.so, and the functions of ulms.h."""

import ctypes
import os

_process = ctypes.CDLL(None)

was_loaded = hasattr(_process, "ulms_version")

# Libraries that are loaded from now on find the global definitions before those of their own BLAS.
path = None if was_loaded else os.path.join(os.path.dirname(__file__), "lib", "libulms.so")
c = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)

version = ctypes.string_at(ctypes.addressof(ctypes.c_char.in_dll(c, "ulms_version"))).decode()
if not hasattr(c, "ulms_constant_begin"):
    raise ImportError("the preloaded libulms.so is too old for this package; take it out of LD_PRELOAD")

c.ulms_reset.restype = None
c.ulms_report.restype = ctypes.c_void_p
c.ulms_get.restype = ctypes.c_char_p
c.ulms_constant_begin.argtypes = c.ulms_constant_end.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


def report_json() -> str:
    """Empty if nothing is being counted."""
    address = c.ulms_report()
    text = ctypes.string_at(address) if address else b""
    _process.free(ctypes.c_void_p(address))
    return text.decode(errors="replace")
