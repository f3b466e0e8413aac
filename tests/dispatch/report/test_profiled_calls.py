"""What the report says of real calls: long vector calls, shapes, and a routine's inner calls."""

import ctypes.util
import sys
import unittest
from pathlib import Path

import harness
from common import InFolder

CALLS = [sys.executable, Path(__file__).with_name("profiled_calls.py")]


def calls_in(section, field):
    return {name: totals[field] for name, totals in section.items()}


@unittest.skipUnless(ctypes.util.find_library("openblas"), "needs OpenBLAS")
class ProfiledCalls(InFolder):
    def check_timed(self, group, size, names):
        run = harness.run([*CALLS, group, size])
        self.assertEqual(run.stdout, harness.run([*CALLS, group, size], preload=False).stdout)
        expected = dict.fromkeys(names.split(), 1)
        self.assertEqual(calls_in(run.report["forwarded"], "calls"), expected)
        self.assertEqual(
            (calls_in(run.report["called"], "cpu_calls"), run.report["routines"]), (expected, {})
        )
        return run.report

    def test_long_vector_calls_are_timed_and_keep_their_results(self):
        report = self.check_timed("vectors", 20000, "ddot sdot zdotu cdotc zdotc dnrm2 daxpy dscal dcopy")
        self.assertGreater(report["time"]["forwarded_seconds"], 0)
        report = self.check_timed("matrices", 200, "dgemv dsymv dtrmv")
        self.assertEqual(
            list(report["called"]["dgemv"]["reason_seconds"]), ["the matrix is too small to keep on the GPU"]
        )

    def test_short_ones_are_not(self):
        self.check_timed("vectors", 100, "")
        self.check_timed("matrices", 20, "")

    def test_no_static_blas_is_suspected(self):
        self.assertNotIn("static", self.ulms("run", "--report", *CALLS, "vectors", 100, check=True).stderr)

    def test_explain_takes_the_shapes(self):
        report = harness.run([*CALLS, "shapes", 140]).report
        shapes = {shape["call"]: shape["calls"] for shape in report["shapes"]}
        expected = [
            "dgemm 140 141 142",
            "dsyrk 140 141",
            "dtrmm 140 141 --side R",
            "dsyevd 140 --job N",
            "dsyevd 140",
        ]
        expected += ["dgetrf 141 140", "dgesv 140 3", "dgemv 131 130", "dsymv 130", "dtrmv 130"]
        self.assertEqual(shapes, dict.fromkeys(expected, 1))
        for shape in shapes:
            self.ulms("explain", *shape.split(), check=True)

    def test_a_square_product_keeps_its_side(self):
        report = harness.run([*CALLS, "square_from_both_sides", 140]).report
        shapes = {shape["call"]: shape["calls"] for shape in report["shapes"]}
        self.assertEqual(shapes, {"dtrmm 140 140": 1, "dtrmm 140 140 --side R": 1})

    def test_inner_calls_keep_their_released_place(self):
        report = harness.run([*CALLS, "shapes", 140]).report
        self.assertGreater(report["routines"]["dgemm"]["cpu_calls"], 1)
        self.assertEqual(report["called"]["dgemm"]["cpu_calls"], 1)
        every = sum(calls_in(report["routines"], "cpu_seconds").values()) + sum(
            calls_in(report["forwarded"], "seconds").values()
        )
        self.assertAlmostEqual(sum(calls_in(report["called"], "cpu_seconds").values()), every, 5)


if __name__ == "__main__":
    unittest.main()
