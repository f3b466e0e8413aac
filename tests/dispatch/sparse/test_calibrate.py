"""ulms-calibrate stores the sparse kernels' times, and names a kernel that fails."""

import sys
import tempfile
from pathlib import Path

import harness


def calibrate(**settings):
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile")
        command = [
            sys.argv[1],
            "--device",
            "sim:1",
            "--kernels",
            "sparse_attention,sspmm,dsddmm",
            "--output",
            profile,
        ]
        run = harness.run(command, preload=False, check=False, **settings)
        return run, profile.read_text() if profile.exists() else ""


run, stored = calibrate()
assert run.returncode == 0, run.stderr
for line in ("time sparse_attention 512 51 64 ", "time sparse_setup ", "time sspmm ", "time dsddmm "):
    assert line in stored, (line, stored)

run, stored = calibrate(sim_fail="extension:3")
assert "sparse_attention" in run.stderr and "sparse_attention" not in stored and "time sspmm " in stored, (
    run.stderr
)
