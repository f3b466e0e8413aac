"""libulms.so, and the functions of ulms.h."""

from __future__ import annotations

import ctypes
import os

_process = ctypes.CDLL(None)

was_loaded = hasattr(_process, "ulms_version")

# Libraries that are loaded from now on find the global definitions before those of their own BLAS.
path = None if was_loaded else os.path.join(os.path.dirname(__file__), "lib", "libulms.so")
c = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)

version = ctypes.string_at(ctypes.addressof(ctypes.c_char.in_dll(c, "ulms_version"))).decode()
if not hasattr(c, "ulms_report_text"):
    raise ImportError("the preloaded libulms.so is too old for this package; take it out of LD_PRELOAD")

c.ulms_reset.restype = None
c.ulms_report.restype = c.ulms_report_text.restype = ctypes.c_void_p
c.ulms_get.restype = ctypes.c_char_p
c.ulms_constant_begin.argtypes = c.ulms_constant_end.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


def _take(address: int | None) -> str:
    text = ctypes.string_at(address) if address else b""
    _process.free(ctypes.c_void_p(address))
    return text.decode(errors="replace")


def report_json() -> str:
    """Empty if nothing is being counted."""
    return _take(c.ulms_report())


def report_text() -> str:
    return _take(c.ulms_report_text())
