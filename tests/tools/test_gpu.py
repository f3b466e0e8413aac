"""The commands on a real GPU."""

import harness
from common import ULMS

harness.require_gpu()
doctor = harness.run([ULMS, "doctor"], preload=False).stdout
print(doctor)
assert "dgemm is correct on the GPU" in doctor and "libcublas" in doctor
bench = harness.run([ULMS, "bench", "--seconds", 0, 1500], preload=False, offload="always").stdout
print(bench)
assert "correct  GPU, 2 of 2 calls" in bench
