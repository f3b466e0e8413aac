"""Runs programs that check their own results, and checks the routes: test_programs.py CASE [gpu]."""

import json
import sys
import tempfile
import time
from ctypes.util import find_library
from pathlib import Path

import harness

HERE = Path(__file__).parent
ON_GPU = sys.argv[2:] == ["gpu"]


def run(script, *arguments, packages=("numpy",), **settings):
    if not find_library("openblas"):
        harness.skip("no OpenBLAS")
    settings = {"offload": "always", **({} if ON_GPU else {"devices": "sim:1"}), **settings}
    command = [harness.python_with(*packages), HERE / script, *arguments]
    return harness.run(command, env={"OPENBLAS_NUM_THREADS": 1}, **settings)


def contract(*arguments, **settings):
    done = run("contract.py", *arguments, **settings)
    calls = json.loads(next(line for line in done.stdout.splitlines() if line.startswith("{")))
    assert calls
    return done, calls


def all_on_gpu(*arguments):
    done, calls = contract(*arguments)
    assert not done.stderr, done.stderr
    for routine, count in calls.items():
        assert done.routes(routine) == (count, 0), (routine, count, done.report["routines"][routine])


def none_on_gpu(*arguments, **settings):
    done, calls = contract(*arguments, **settings)
    assert "[ulms]" not in done.stderr, done.stderr
    for routine in calls:
        assert done.count(routine, "gpu_calls") == 0, routine
    return done


def solved():
    all_on_gpu("solved", "sdcz", "1,5,37")


def padded():
    """Long columns are padded on the device."""
    all_on_gpu("solved", "dc" if ON_GPU else "s", "259")


def wide_integers():
    if not find_library("openblas64"):
        harness.skip("no OpenBLAS with 64-bit integers")
    all_on_gpu("solved", "d", "9", "libopenblas64.so.0")


def declined():
    none_on_gpu("declined", "sdcz", "40")


def small():
    none_on_gpu("lu", "d", "5,100", offload="auto")


def too_large():
    """The factorization stays on the CPU, but the products that it makes there do not."""
    done, _ = contract("qr", "d", "200", sim_memory="400K")
    assert done.routes("dgeqrf") == (0, 3), done.report
    assert done.count("dgemm", "gpu_calls") > 0, done.report


def traced():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.json")
        done, _ = contract("cholesky", "d", "20", trace=path)
        events = [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]
    assert {event["cat"] for event in events} == {"upload", "kernel", "download"}
    assert sum(event["name"] == "dposv" for event in events) == done.count("dposv", "gpu_calls") > 0


def nested_time():
    """Nearly all of this run is products inside a factorization, which must not be counted twice."""
    start = time.monotonic()
    done, _ = contract("qr", "d", "200", sim_memory="400K", tile=8)
    rows = done.report["routines"].values()
    assert done.routes("dgeqrf") == (0, 3) and done.count("dgemm", "gpu_calls") > 0, done.report
    assert sum(row["cpu_seconds"] + row["gpu_seconds"] for row in rows) < time.monotonic() - start


def recovery():
    for family, routine in [("lu", "dgetrf"), ("cholesky", "dposv"), ("qr", "dgeqrf")]:
        for fault in ["extension:5", "copy:4", "copy:5:deferred", "copy:4:lasting"]:
            done, _ = contract(family, "d", "20", sim_fail=fault)
            assert done.simulator["faults"] > 0 and done.count(routine, "cpu_calls") > 0, (family, fault)
            assert routine in done.stderr.splitlines()[0], done.stderr


def factor_with(*library):
    command = [sys.executable, HERE / "factor.py", *library]
    return harness.run(command, offload="always", devices="sim:1", sim_memory="1M", sim_taken="1M")


def absent_library():
    """A program that finds the symbol only in ULMS gets OpenBLAS's routine."""
    if not find_library("openblas"):
        harness.skip("no OpenBLAS")
    done = factor_with()
    assert done.stdout.split() == ["0", "2", "4.0"] and done.routes("dgetrf") == (0, 1), done


def unknown_width():
    """The library gets the call unread, even with offload forced."""
    done = factor_with(harness.build_dir() / "tests/dispatch/lapack/libbare_lapack.so")
    assert done.stdout.split() == ["77", "0", "1.0"] and done.routes("dgetrf") == (0, 0), done
    assert not done.stderr and not done.simulator, done


def wheels():
    done = run("wheels.py", packages=("numpy", "scipy"))
    least = {"dgesv": 43, "dgetrf": 1, "dgetrs": 1, "dpotrf": 2, "dpotrs": 1, "dtrtrs": 1, "dgeqrf": 2}
    least |= {"dorgqr": 2, "dsyevd": 1, "dsyevr": 1, "dgesdd": 2, "zgesvd": 1}
    for routine, count in least.items():
        assert done.count(routine, "gpu_calls") >= count, (routine, done.routes(routine))


if __name__ == "__main__":
    if ON_GPU:
        harness.require_gpu()
    globals()[sys.argv[1]]()
