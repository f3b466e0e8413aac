"""Calls from awkward places are right, and leave the caller as it was. Also runs on a real GPU."""

import json
import tempfile
import unittest
from pathlib import Path

import harness
from fixtures import FORCED, ON_GPU, fixture


def scenario(name, program="scenarios", env=None, **settings):
    env = {"OPENBLAS_NUM_THREADS": 1} | (env or {})
    return harness.run([fixture(program), name], timeout=90, env=env, **(FORCED | settings))


class Callers(unittest.TestCase):
    def expect(self, run, routes):
        self.assertEqual((run.routes("dgemm"), run.stderr), (routes, ""))

    def test_invalid_calls_reach_the_programs_xerbla(self):
        self.expect(scenario("invalid", "scenarios-openblas"), (1, 0))

    def test_constructor(self):
        self.expect(scenario("multiply", env={"ULMSTEST_CONSTRUCTOR": 1}), (2, 0))

    def test_exit_handler_and_destructor(self):
        run = scenario("at-exit")
        self.assertEqual(run.stderr, "")
        self.assertGreaterEqual(run.count("dgemm", "gpu_calls"), 1)

    def test_first_call_in_an_exit_handler(self):
        self.assertEqual(sum(scenario("first-call-at-exit").routes("dgemm")), 1)

    def test_child_computes_on_the_cpu(self):
        with tempfile.TemporaryDirectory() as folder:
            scenario("fork", report=f"{folder}/%p.json")
            reports = [json.loads(path.read_text())["routines"]["dgemm"] for path in Path(folder).iterdir()]
        self.assertEqual(sorted((one["gpu_calls"], one["cpu_calls"]) for one in reports), [(0, 1), (2, 0)])

    def test_fork_at_any_moment(self):
        for _ in range(1 if ON_GPU else 5):
            run = scenario("fork-at-any-moment")
            self.assertEqual(run.routes("dgemm"), (20, 0), (run.report, run.stderr))

    def test_fork_while_the_cpu_blas_loads(self):
        run = scenario("fork-during-first-call", offload="never", cpu_blas=fixture("libfake-slow.so"))
        self.expect(run, (0, 5))

    def test_many_threads(self):
        self.expect(scenario("many-threads"), (500, 0))

    def test_small_stack(self):
        self.expect(scenario("small-stack"), (5, 0))

    def test_signals(self):
        self.expect(scenario("signals"), (7, 0))

    def test_errno_and_floating_point_state(self):
        self.expect(scenario("callers-state"), (3, 0))
        self.expect(scenario("callers-state", offload="auto"), (0, 3))

    def test_small_call_leaves_no_thread_or_file(self):
        self.expect(harness.run([fixture("scenarios"), "no-trace"]), (0, 1))


if __name__ == "__main__":
    unittest.main()
