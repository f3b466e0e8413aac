"""The benchmark's figures come only from calls that were right and took the route they claim."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

import harness
from fixtures import fixture, needed

BENCH = Path(__file__).resolve().parents[2] / "bench/bench.py"
PROGRAM = harness.build_dir() / "tests/bench/bench-program"
CASES = ["dgemm:50x70x30:TN:beta=1", "zgemm:31x32x33:NT:fresh", "sgemm:40x40x40", "dsyrk:40x40x30"]
CASES += ["dsyr2k:40x40x30", "dsymm:50x30x50", "dtrmm:50x30x50", "dtrsm:50x30x50"]


class Bench(unittest.TestCase):
    def setUp(self):
        needed(PROGRAM)

    def test_only_offloaded_calls_count_as_ulms(self):
        forced, declined = "ULMS_DEVICES=sim:1 ULMS_OFFLOAD=always", "ULMS_OFFLOAD=never"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "run.json")
            options = ["--peers=openblas", "--warm=0", "--repeats=2", f"--json={path}"]
            options += [f"--variant={forced}", f"--variant={declined}"]
            run = harness.run(
                [sys.executable, BENCH, harness.build_dir(), *CASES, *options], preload=False, check=False
            )
            cases = json.loads(path.read_text())["cases"]
        self.assertEqual((run.returncode, len(cases)), (1, len(CASES)))
        for case in cases:
            self.assertEqual(
                [name for name, result in case["results"].items() if "problem" in result], [declined]
            )

    def test_wrong_result_is_caught(self):
        # The fake library ignores transposes.
        env = {"LD_PRELOAD": fixture("libfake-narrow.so")}
        run = harness.run([PROGRAM, "dgemm:9x9x9", "dgemm:9x9x9:TN"], env=env, check=False)
        self.assertEqual([json.loads(line)["right"] for line in run.stdout.splitlines()], [True, False])
        self.assertEqual(run.returncode, 1)

    def test_bad_case_is_named(self):
        for case in ("dgemv:1x1x1", "dgemm:1x1", "dsyrk:2x3x4", "dgemm:1x1x1:loud", "dtrsm:2x2x2:fresh"):
            run = harness.run([PROGRAM, case], preload=False, check=False)
            self.assertEqual(run.returncode, 2)
            self.assertIn(case, run.stderr)


if __name__ == "__main__":
    unittest.main()
