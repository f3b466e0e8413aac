"""Shared by the clients: makes a call on both sides, compares the answers and tells the route."""

import ctypes
import json

import numpy as np

process = ctypes.CDLL(None, use_errno=True)
process.ulms_report.restype = ctypes.c_void_p
SMALLEST_BYTES = 16 << 20


def order_for(dtype):
    """Just large enough to be kept, and no multiple of anything."""
    return int((SMALLEST_BYTES / np.dtype(dtype).itemsize) ** 0.5) + 37


def report():
    address = process.ulms_report()
    text = ctypes.string_at(address)
    process.free(ctypes.c_void_p(address))
    return json.loads(text)


def total(seen, field):
    return sum(routine[field] for routine in seen["routines"].values())


class Outcome:
    """`route` is cpu, gpu (without a copy), upload (which made one) or reuse."""

    def __init__(self, seen):
        self.report = seen
        resident = seen.get("resident", {})
        self.why = " ".join(resident.get("not_kept", {}))
        self.route = "cpu"
        if total(seen, "gpu_calls"):
            self.route = (
                "upload" if resident.get("copies") else "reuse" if total(seen, "bytes_reused") else "gpu"
            )


def check(call, label=""):
    process.ulms_reset()
    answer = np.array(call())
    outcome = Outcome(report())
    process.ulms_set(b"offload", b"never")
    expected = np.array(call())
    process.ulms_set(b"offload", None)
    error = abs(answer - expected).max() / abs(expected).max()
    assert error < 2000 * np.finfo(expected.dtype).eps, (label, error, outcome.route)
    return outcome


def expect(call, *routes, why="", label=""):
    for route in routes:
        outcome = check(call, label)
        assert outcome.route == route, (label, routes, outcome.route, outcome.report)
    assert why in outcome.why, (label, why, outcome.report)
    return outcome
