"""What the shim's tests share."""

import os
import sysconfig
import unittest
from pathlib import Path

import harness

FOLDER = harness.build_dir() / "tests/interpose/blas/fixtures"
SHIM = harness.build_dir() / "libulms.so"
NETLIB = Path(os.environ.get("ULMSTEST_NETLIB", f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"), "blas")

LEVEL3 = [p + name for name in ("gemm", "symm", "syrk", "syr2k", "trmm", "trsm") for p in "sdcz"]
LEVEL3 += [p + name for name in ("hemm", "herk", "her2k") for p in "cz"]
GEMMT = [p + name for name in ("gemmt", "gemmtr") for p in "sdcz"]
LEVEL3 += GEMMT
FORTRAN_SPELLINGS = ("{}_", "{}_64_", "scipy_{}_", "scipy_{}_64_")
CBLAS_SPELLINGS = ("cblas_{}", "cblas_{}64_", "scipy_cblas_{}", "scipy_cblas_{}64_")

ON_GPU = os.environ.get("ULMSTEST_GPU") == "1"
if ON_GPU:
    harness.require_gpu()

# The settings that send every call to the device under test.
FORCED = {"offload": "always", "devices": "0" if ON_GPU else "sim:1"}


def needed(path):
    if not path.exists():
        raise unittest.SkipTest(f"{path} is missing")
    return path


def fixture(name):
    return needed(FOLDER / name)
