"""Real programs are offloaded, and right. Also runs on a real GPU."""

import ctypes.util
import json
import sys
import unittest
from pathlib import Path

import harness
from fixtures import FORCED, LEVEL3, ON_GPU, needed

HERE = Path(__file__).parent


class Programs(unittest.TestCase):
    def wheels(self, packages, *steps):
        try:
            python = harness.python_with(*packages.split())
        except SystemExit:
            self.skipTest(f"needs {packages}")
        run = harness.run([python, HERE / "wheels_program.py", *steps], tile=64, **FORCED)
        self.assertNotIn("[ulms]", run.stderr)
        return run

    def test_numpy_and_scipy(self):
        run = self.wheels("numpy scipy", "numpy", "scipy")
        expected = {p + "gemm": 2 for p in "scz"} | {p + "syrk": 1 for p in "sdcz"}
        for routine, calls in (expected | {"dgemm": 3, "dtrmm": 1, "dtrsm": 1, "zherk": 1}).items():
            self.assertEqual(run.routes(routine), (calls, 0), routine)

    def test_scikit_learn(self):
        gpu_calls, cpu_calls = self.wheels("sklearn", "sklearn").routes("dgemm")
        self.assertTrue(gpu_calls > 0 and cpu_calls == 0)

    def test_pytorch(self):
        run = self.wheels("numpy torch", "torch")
        self.assertEqual((run.routes("sgemm"), run.routes("dgemm")), ((1, 0), (1, 0)))

    if ON_GPU:

        def test_programs_own_cuda_libraries(self):
            steps = ["own_cuda", "full_precision"] * 2
            for order in (steps, steps[::-1]):
                self.assertEqual(self.wheels("numpy torch", *order).routes("sgemm"), (2, 0))

    def test_every_spelling(self):
        if not ctypes.util.find_library("openblas64"):
            self.skipTest("the wide spellings need OpenBLAS with 64-bit integers")
        command = [sys.executable, HERE / "spellings_program.py"]
        on_cpu, offloaded = harness.run(command, offload="never"), harness.run(command, tile=2, **FORCED)
        self.assertEqual(offloaded.stdout, on_cpu.stdout)
        self.assertEqual(len(set(on_cpu.stdout.splitlines())), 2 * len(LEVEL3))
        for routine in LEVEL3:
            self.assertEqual((offloaded.routes(routine), on_cpu.routes(routine)), ((12, 0), (0, 12)))

    def test_dgemm_far_larger_than_its_memory(self):
        # 6 GiB in 1% of a real card; 24 MiB in 4 MiB of a simulated one.
        n, percent = (16384, 1) if ON_GPU else (1024, 2)
        program = needed(harness.build_dir() / "tests/bench/bench-program")
        command = [program, "-r", "1", f"dgemm:{n}x{n}x{n}:beta=1"]
        run = harness.run(command, gpu_memory_factor=percent, sim_memory="200M", **FORCED)
        calls = json.loads(run.stdout)["calls"]
        self.assertEqual((run.routes("dgemm"), run.stderr), ((calls, 0), ""))
        self.assertGreater(run.count("dgemm", "bytes_up"), calls * 3 * 8 * n * n)
        if not ON_GPU:
            self.assertLessEqual(run.simulator["peak_device_bytes"][0], 4 << 20)
            self.assertLess(run.simulator["peak_pinned_bytes"], 256 << 20)


if __name__ == "__main__":
    unittest.main()
