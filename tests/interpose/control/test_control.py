"""ulms.h, called through ctypes. Each test runs again in a process of its own, which makes the calls."""

import ctypes
import functools
import importlib
import itertools
import json
import sys
import unittest

import harness
from common import ROOT

ulms = ctypes.CDLL(harness.build_dir() / "libulms.so")
ulms.ulms_report.restype = ulms.ulms_get.restype = ctypes.c_char_p


def in_own_process(warnings=(), **settings):
    def decorate(test):
        @functools.wraps(test)
        def run(self):
            if sys.argv[1:2] == ["-q"]:
                return test(self)
            command = [sys.executable, __file__, "-q", f"Control.{test.__name__}"]
            done = harness.run(command, **{"devices": "sim:1", "report": "", **settings})
            said = [line.removeprefix("[ulms] ") for line in done.stderr.splitlines() if "[ulms]" in line]
            return self.assertEqual(said, list(warnings))

        return run

    return decorate


def multiply():
    one, c = ctypes.c_double(3), ctypes.c_double(0)
    n, x = ctypes.byref(ctypes.c_int(1)), ctypes.byref(one)
    ulms.dgemm_(b"N", b"N", n, n, n, x, x, n, x, n, x, ctypes.byref(c), n)
    assert c.value == 27


def report():
    return json.loads(ulms.ulms_report())


def routes():
    gemm = report()["routines"]["dgemm"]
    return gemm["gpu_calls"], gemm["cpu_calls"]


class Control(unittest.TestCase):
    @in_own_process()
    def test_counting_begins_with_a_reset(self):
        multiply()
        self.assertIsNone(ulms.ulms_report())
        ulms.ulms_reset()
        multiply()
        self.assertEqual(routes(), (0, 1))
        before = report()["time"]["wall_seconds"]
        self.assertGreater(report()["time"]["wall_seconds"], before)
        ulms.ulms_reset()
        self.assertEqual((report()["routines"], report()["time"]["cpu_seconds"]), ({}, 0))

    @in_own_process(report="/dev/null")
    def test_a_report_that_was_asked_for_needs_no_reset(self):
        multiply()
        self.assertEqual(routes(), (0, 1))
        self.assertEqual(
            list(report()), "run pid version program simulated time routines forwarded called shapes".split()
        )

    @in_own_process(offload="never")
    def test_offloading_changes_and_is_restored(self):
        multiply()
        ulms.ulms_reset()
        for value, shown, counts in (
            (b" always ", b"always", (1, 0)),
            (b"off", b"off", (1, 1)),
            (b"always", b"always", (2, 1)),
            (None, b"never", (2, 2)),
        ):
            self.assertEqual(ulms.ulms_set(b"offload", value), 0)
            multiply()
            self.assertEqual((ulms.ulms_get(b"ULMS_OFFLOAD"), routes()), (shown, counts))

    @in_own_process(offload="always", skip="dgesv, ?GEMM")
    def test_skipped_routines_stay_on_the_cpu(self):
        ulms.ulms_reset()
        multiply()
        self.assertIn("ULMS_SKIP", *report()["routines"]["dgemm"]["reasons"])
        ulms.ulms_set(b"skip", b"sgemm")
        multiply()
        self.assertEqual(routes(), (1, 1))

    @in_own_process(
        [f'"{idle}" in ULMS_SKIP matches no routine that ULMS offloads' for idle in ("dgem", "x*")],
        skip="dgem",
    )
    def test_each_idle_skip_pattern_gets_one_warning(self):
        for name, value in (
            (b"skip", b"dgem,X*"),
            (b"offload", b"never"),
            (b"skip", b"x*,dgemm"),
            (b"skip", None),
        ):
            self.assertEqual(ulms.ulms_set(name, value), 0)

    @in_own_process()
    def test_a_reset_has_forwarded_routines_timed(self):
        def reduce():
            n, x = ctypes.byref(ctypes.c_int(1)), ctypes.byref(ctypes.c_double(1))
            ulms.dgehrd_(n, n, n, x, n, x, x, n, ctypes.byref(ctypes.c_int()))

        reduce()
        ulms.ulms_reset()
        reduce()
        self.assertEqual(report()["forwarded"]["dgehrd"]["calls"], 1)

    @in_own_process()
    def test_what_is_refused_changes_nothing(self):
        self.assertEqual(ulms.ulms_set(b"skip", b"dgesv"), 0)
        for name, value in (
            (b"offload", b"soon"),
            (b"offload", b" "),
            (b"devices", b"0"),
            (b"x", b"1"),
            (None, b"1"),
        ):
            self.assertEqual(ulms.ulms_set(name, value), -1)
        values = [ulms.ulms_get(name) for name in (b"offload", b"devices", b"skip", b"x")]
        self.assertEqual(values, [b"auto", b"sim:1", b"dgesv", None])

    @in_own_process(skip="dgeev")
    def test_pythons_blocks_may_end_in_any_order(self):
        sys.path.insert(0, str(ROOT / "tools/python"))
        package = importlib.import_module("ulms")
        names = ("sgemm", "dgemm", "zgemm")
        for order in itertools.permutations(names):
            blocks = {name: package.settings(skip=name) for name in names}
            for block in blocks.values():
                block.__enter__()
            for name in order:
                blocks.pop(name).__exit__(None, None, None)
                self.assertEqual(ulms.ulms_get(b"skip").decode(), ["dgeev", *blocks][-1], order)
        ulms.ulms_set(b"skip", b"dgesv")
        with package.settings(skip="sgemm"), self.assertRaises(ValueError):
            package.settings(skip="dgemm", offload="soon").__enter__()
        self.assertEqual(ulms.ulms_get(b"skip"), b"dgesv")


if __name__ == "__main__":
    unittest.main()
