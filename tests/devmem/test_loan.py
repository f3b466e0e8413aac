"""Threads that spin for the program's BLAS do the copying, and only they."""

import os
import unittest

import harness

PROGRAM = harness.build_dir() / "tests/devmem/mixing"
OPENMP_BLAS = harness.build_dir() / "tests/devmem/libopenmp_blas.so"
SHIM = harness.build_dir() / "libulms.so"
ROUNDS = 20
LIBRARIES = {
    "OpenBLAS's threads": {"OPENBLAS_NUM_THREADS": 2},
    "OpenMP": {
        "OPENBLAS_NUM_THREADS": 1,
        "OMP_NUM_THREADS": 2,
        "GOMP_SPINCOUNT": "2M",
        "LD_PRELOAD": f"{SHIM} {OPENMP_BLAS}",
    },
}


@unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
class Loan(unittest.TestCase):
    def rounds_without_loan(self, library, *arguments, **settings):
        """After a pause, of 2; and after a call on the CPU."""
        run = harness.run(
            [PROGRAM, *arguments],
            env=LIBRARIES[library],
            devices="sim:1",
            offload="always",
            threads=2,
            sim_openblas=0,
            timeout=60,
            **settings,
        )
        self.assertTrue(
            run.routes("dgemm")[0] > ROUNDS and run.routes("dgemm")[1] == 0 and not run.stderr, run
        )
        return tuple(map(int, run.stdout.split()))

    def test_spinning_threads_copy_and_sleeping_ones_are_left_asleep(self):
        for library in LIBRARIES:
            for arguments in ([], ["longjmp"]):
                with self.subTest(library=library, arguments=arguments):
                    quiet, mixed = self.rounds_without_loan(library, *arguments)
                    self.assertTrue(quiet == 2 and mixed <= ROUNDS / 2, (quiet, mixed))

    def test_calls_that_copy_little_let_the_threads_fall_asleep(self):
        self.assertEqual(self.rounds_without_loan("OpenBLAS's threads", "small"), (0,))

    def test_host_tuning_turns_it_off(self):
        self.assertEqual(self.rounds_without_loan("OpenBLAS's threads", host_tuning="off"), (2, ROUNDS))


if __name__ == "__main__":
    unittest.main()
