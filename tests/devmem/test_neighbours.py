"""The engine's threads beside a limit on address space, ThreadSanitizer and another OpenBLAS."""

import subprocess
import unittest

import harness

OFFLOADED = {"devices": "sim:2", "offload": "always", "env": {"OPENBLAS_NUM_THREADS": 1}}


class Neighbours(unittest.TestCase):
    def caller(self, name):
        path = harness.build_dir() / f"tests/devmem/caller-{name}"
        if not path.exists():
            self.skipTest(f"{path.name} was not built")
        # Older sanitizer runtimes cannot start under the widest address randomisation.
        fixed = subprocess.run(["setarch", "-R", "true"], check=False).returncode == 0
        return ["setarch", "-R", path] if fixed else [path]

    def limited(self, mebibytes, **settings):
        command = ["prlimit", "--cpu=5", f"--as={mebibytes << 20}", *self.caller("plain")]
        return harness.run(command, **OFFLOADED, **settings)

    def test_a_tight_limit_is_left_to_the_program(self):
        run = self.limited(256)
        self.assertEqual((run.routes("dsymm"), run.simulator), ((0, 2), {}))
        self.assertIn("ulimit -v", run.stderr)

    def test_a_loose_limit_allows_offloading(self):
        self.assertEqual(self.limited(4096).routes("dsymm"), (2, 0))

    def test_a_failed_start_unpins_its_memory(self):
        for step in ("load", "prepare"):
            with self.subTest(step):
                run = self.limited(4096, sim_fail=f"{step}:1:lasting")
                self.assertEqual((run.routes("dsymm"), run.simulator["pinned_bytes"]), ((0, 2), 0))
                self.assertGreater(run.simulator["peak_pinned_bytes"], 0)

    def test_thread_sanitizer_reports_nothing(self):
        run = harness.run([*self.caller("thread"), "threads"], **OFFLOADED)
        self.assertEqual((run.routes("dsymm"), run.routes("dgesv"), run.stderr), ((8, 0), (8, 0), ""))

    def test_simulator_keeps_apart_from_a_64_bit_openblas(self):
        self.assertEqual(harness.run(self.caller("wide"), **OFFLOADED).routes("dgesv"), (2, 0))

    def test_under_a_sanitizer_it_then_has_no_solver(self):
        run = harness.run(self.caller("wide-thread"), **OFFLOADED)
        self.assertEqual((run.routes("dsymm"), run.routes("dgesv")), ((2, 0), (0, 2)))


if __name__ == "__main__":
    unittest.main()
