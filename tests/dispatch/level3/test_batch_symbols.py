"""The batched symbols over MKL and over a BLAS that lacks them, and PyTorch's; with --gpu on a real GPU."""

import os
import sys
from pathlib import Path

import harness

on_gpu = "--gpu" in sys.argv
if on_gpu:
    harness.require_gpu()
here = Path(__file__).parent
forced = {"offload": "always", "devices": "0" if on_gpu else "sim:2"}
python = harness.python_with("numpy")
os.environ.update(MKL_THREADING_LAYER="SEQUENTIAL", OPENBLAS_NUM_THREADS="1")


def check_client(library, bits, spellings, route, **settings):
    run = harness.run([python, here / "batch_client.py", library, bits, *spellings], **settings)
    calls = sum(2 if "cblas" in spelling else 1 for spelling in spellings)
    for name in [letter + "gemm_batch" + form for letter in "sdcz" for form in ["", "_strided"]]:
        assert run.routes(name) == ((calls, 0) if route == "gpu" else (0, calls)), (
            name,
            run.report,
            run.stderr,
        )
    return run


def check_library(library, bits, *spellings):
    assert not check_client(library, bits, spellings, "gpu", **forced).stderr
    if not on_gpu:
        check_client(library, bits, spellings, "cpu", devices="sim:1")


def check_recovery(library, bits, spelling):
    """The GPU is given up after eight failures, which the real precisions reach."""
    command = [python, here / "batch_client.py", library, bits, spelling]
    run = harness.run(command, sim_fail="kernel:2:lasting", **forced)
    for name in ["sgemm_batch", "sgemm_batch_strided", "dgemm_batch", "dgemm_batch_strided"]:
        assert run.count(name, "recovered_calls") > 0, (name, run.report)


INVALID_CALL = """
import ctypes, sys
data, one = (ctypes.c_double * 64)(), ctypes.c_double(1)
m, count = map(int, sys.argv[1:])
operand = (data, 2, 4)
routine = ctypes.CDLL(None).cblas_dgemm_batch_strided
routine(102, 111, 111, m, 2, 2, one, *operand, *operand, one, *operand, count)
"""

if not on_gpu:
    for m, count, complaint in [(-1, 3, "illegal value"), (2, -1, "is negative")]:
        run = harness.run([sys.executable, "-c", INVALID_CALL, m, count], **forced)
        assert (run.stdout + run.stderr).count(complaint) == 1 and not run.simulator, run
    check_library("-", 32, "cblas_{}", "scipy_cblas_{}", "{}_")
    check_library("-", 64, "cblas_{}_64", "{}_64_")
    check_recovery("-", 32, "cblas_{}")

if os.uname().machine != "x86_64":
    sys.exit()
python = harness.python_with("numpy", "torch")
run = harness.run([python, here / "bmm_client.py"], **forced)
for letter in "sdcz":
    assert run.routes(letter + "gemm_batch") == (3, 0), (run.report, run.stderr)
assert "[ulms]" not in run.stderr, run.stderr

mkl = next(Path(python).parent.parent.glob("lib/libmkl_rt.so*"), None)
if not mkl:
    harness.skip("needs the mkl wheel")
check_library(mkl, 32, "cblas_{}", "{}_")
if not on_gpu:
    check_library(mkl, 64, "cblas_{}_64", "{}_64_")
    check_recovery(mkl, 32, "cblas_{}")
    check_recovery(mkl, 64, "{}_64_")
