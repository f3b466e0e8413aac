"""A core test on a real GPU under its memory checker. Arguments: compute-sanitizer, test_properties."""

import sys

import harness

checker, program = sys.argv[1:]
harness.require_gpu()
command = [checker, "--target-processes", "all", "--error-exitcode", 1, program, "forced_tiles", 0]
run = harness.run(command, preload=False, check=False, env={"ULMSTEST_DEVICES": 0, "ULMSTEST_DIVISOR": 10})
if "Device not supported" in run.stdout:
    harness.skip("compute-sanitizer does not support this GPU")
assert run.returncode == 0 and "passed: " in run.stdout and "SUMMARY: 0 errors" in run.stdout, run
