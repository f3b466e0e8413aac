"""Unmodified PyTorch reaches the device, simulated or with --gpu real."""

import os
import sys
from pathlib import Path

import harness

on_gpu = "--gpu" in sys.argv
if on_gpu:
    harness.require_gpu()
if os.uname().machine != "x86_64":
    harness.skip("PyTorch uses MKL on x86-64 only")
command = [harness.python_with("torch", "numpy"), Path(__file__).with_name("torch_client.py")]
run = harness.run(command, offload="always", devices="0" if on_gpu else "sim:1")
for letter in "sdcz":
    assert run.routes(f"mkl_sparse_{letter}_mm") == (4, 0), (run.report, run.stderr)
assert "[ulms]" not in run.stderr, run.stderr
