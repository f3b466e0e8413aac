"""gemmt and gemmtr, whether the program's library has them or not. Also runs on a real GPU."""

import ctypes.util
import subprocess
import sys
import unittest
from pathlib import Path

import harness
from fixtures import FORCED, GEMMT, NETLIB, ON_GPU, fixture, needed

PROGRAM = Path(__file__).with_name("gemmt_program.py")
PLAIN = ("{}_", "cblas_{}")
# For each routine: five orders in three layouts, and one of the orders is 0.
CALLS, EMPTY_CALLS = 15, 3


def check(library, bits=32, spellings=PLAIN, prefix=(), **settings):
    command = [*prefix, sys.executable, PROGRAM, library, bits, *spellings]
    return harness.run(command, env={"OPENBLAS_NUM_THREADS": 1}, **(FORCED | {"tile": 20} | settings))


class Gemmt(unittest.TestCase):
    def expect(self, run, on_gpu=GEMMT):
        self.assertEqual(run.stderr, "")
        for routine in GEMMT:
            routes = (CALLS - EMPTY_CALLS, EMPTY_CALLS) if routine in on_gpu else (0, CALLS)
            self.assertEqual(run.routes(routine), routes, routine)

    def expect_on_both_sides(self, *blas):
        self.expect(check(*blas))
        self.expect(check(*blas, offload="never"), on_gpu=())

    def test_beside_the_reference_blas(self):
        self.expect_on_both_sides(needed(NETLIB / "libblas.so.3"))

    def test_wide_integers_under_plain_names(self):
        library = ctypes.util.find_library("openblas64")
        if not library:
            self.skipTest("needs OpenBLAS with 64-bit integers")
        self.expect_on_both_sides(library, 64)

    def test_a_library_that_has_them(self):
        try:
            python = harness.python_with("scipy")
        except SystemExit:
            self.skipTest("needs scipy")
        where = "import sysconfig; print(sysconfig.get_path('platlib'))"
        folder = Path(subprocess.check_output([python, "-c", where], text=True).strip(), "scipy.libs")
        having = [path for path in folder.glob("libscipy_openblas*") if b"dgemmtr" in path.read_bytes()]
        if not having:
            self.skipTest("needs a SciPy wheel with gemmtr")
        self.expect(check(having[0], spellings=("scipy_{}_", "scipy_cblas_{}")))

    def test_small_calls_that_no_report_counts(self):
        run = check(needed(NETLIB / "libblas.so.3"), prefix=("env", "-u", "ULMS_REPORT"), offload="auto")
        self.assertEqual((run.stderr, run.report, run.simulator), ("", {}, {}))

    def test_each_name_is_skipped_by_itself(self):
        run = check(needed(NETLIB / "libblas.so.3"), skip="?gemmtr,dgemmt")
        self.expect(run, on_gpu=("sgemmt", "cgemmt", "zgemmt"))

    def test_a_weak_reference_and_invalid_arguments(self):
        for offload, routes in (("always", (1, 0)), ("never", (0, 1))):
            command = [fixture("scenarios-openblas"), "invalid-gemmtr"]
            run = harness.run(command, **(FORCED | {"offload": offload}))
            self.assertEqual((run.routes("dgemmtr"), run.stderr), (routes, ""))

    def test_row_major_calls_are_left_to_a_library_without_gemmtr(self):
        script = (
            "import ctypes as c, sys; c.CDLL(sys.argv[1], c.RTLD_GLOBAL);"
            "x, y, one = (c.c_double * 1)(3), (c.c_double * 1)(), c.c_double(1);"
            "c.CDLL(None).cblas_dgemmt(int(sys.argv[2]), 122, 111, 111, 1, 1, one, x, 1, x, 1, one, y, 1);"
            "print(y[0])"
        )
        for layout, result, routes in ((102, 9, (1, 0)), (101, 0, (0, 0))):
            run = harness.run([sys.executable, "-c", script, fixture("libfake-gemmt.so"), layout], **FORCED)
            self.assertEqual((float(run.stdout), run.routes("dgemmt")), (result, routes))

    if not ON_GPU:

        def test_the_cpu_finishes_after_a_failure(self):
            run = check(needed(NETLIB / "libblas.so.3"), sim_fail="kernel:5")
            self.assertEqual(run.count("sgemmt", "recovered_calls"), 1)
            self.assertEqual(run.stderr.count("injected failure"), 1)


if __name__ == "__main__":
    unittest.main()
