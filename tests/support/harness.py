"""Runs programs under the shim and reads back what it did.

Meson's `test_env` puts this folder on PYTHONPATH and names the build folder in ULMSTEST_BUILD.
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

SKIPPED = 77
SKIP_LEVEL3 = "*gemm,*syrk,*herk,*trsm,*trmm,*syr2k,*her2k,*symm,*hemm"


def skip(reason):
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)


class ResultWithReasons(unittest.TextTestResult):
    """unittest alone only counts the cases that it skips."""

    def addSkip(self, test, reason):
        super().addSkip(test, reason)
        print(f"skipped: {reason}")


unittest.TextTestRunner.resultclass = ResultWithReasons


def build_dir():
    return Path(os.environ["ULMSTEST_BUILD"])


def have_gpu():
    """Asks the driver, in a child so that this process never loads it."""
    probe = (
        "import ctypes; cuda = ctypes.CDLL('libcuda.so.1'); n = ctypes.c_int();"
        "assert cuda.cuInit(0) == 0 and cuda.cuDeviceGetCount(ctypes.byref(n)) == 0 and n.value"
    )
    return subprocess.run([sys.executable, "-c", probe], capture_output=True, check=False).returncode == 0


def require_gpu():
    if not have_gpu():
        skip("no GPU")


def python_with(*packages):
    """The interpreter that has the wheels; skips the test if it lacks one of them."""
    python = os.environ.get("ULMSTEST_PYTHON", "python3")
    probe = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
    if subprocess.run([python, "-c", probe, *packages], check=False).returncode:
        skip(f"{python} lacks one of {', '.join(packages)}")
    return python


@dataclass
class Run:
    returncode: int
    stdout: str
    stderr: str
    report: dict  # ULMS_REPORT; empty if none was written
    simulator: dict  # ULMSSIM_COUNTERS; likewise

    def count(self, routine, field):
        return self.report.get("routines", {}).get(routine, {}).get(field, 0)

    def routes(self, routine):
        """(GPU calls, CPU calls)"""
        return self.count(routine, "gpu_calls"), self.count(routine, "cpu_calls")


def run(
    command,
    *,
    env=None,
    preload=True,
    check=True,
    timeout=300,
    stdin=None,
    cwd=None,
    **settings,
):
    """Runs `command` free of the user's own settings, config file and profile.

    Other keywords are settings: devices="sim:2" sets ULMS_DEVICES, and sim_seed=3 sets ULMSSIM_SEED.
    """
    with tempfile.TemporaryDirectory() as folder:
        report, counters = Path(folder, "report.json"), Path(folder, "simulator.json")
        variables = {name: value for name, value in os.environ.items() if not name.startswith("ULMS_")}
        variables.update({f"XDG_{kind}_HOME": folder for kind in ("CONFIG", "CACHE", "DATA")})
        if preload:
            variables["LD_PRELOAD"] = str(build_dir() / "libulms.so")
        for name, value in {
            "report": report,
            "sim_counters": counters,
            **settings,
        }.items():
            variables[("ULMS" if name.startswith("sim_") else "ULMS_") + name.upper()] = str(value)
        variables.update({name: str(value) for name, value in (env or {}).items()})
        words = [str(word) for word in command]
        done = subprocess.run(
            words,
            env=variables,
            input=stdin,
            cwd=cwd,
            timeout=timeout,
            capture_output=True,
            text=True,
            check=False,
        )
        if check and done.returncode:
            raise AssertionError(f"{words} ended with {done.returncode}\n{done.stdout}\n{done.stderr}")
        written = [json.loads(path.read_text()) if path.exists() else {} for path in (report, counters)]
        return Run(done.returncode, done.stdout, done.stderr, *written)
