"""Runs programs that check their own results, and checks the routes: test_programs.py CASE [gpu]."""

import itertools
import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library
from pathlib import Path

import harness

HERE = Path(__file__).parent
ON_GPU = sys.argv[2:] == ["gpu"]
INNER_CALLS = {"ULMSTEST_INNER_CALLS": 1}


def run(script, *arguments, packages=("numpy",), env=None, **settings):
    if not find_library("openblas"):
        harness.skip("no OpenBLAS")
    settings = {"offload": "always", **({} if ON_GPU else {"devices": "sim:1"}), **settings}
    command = [harness.python_with(*packages), HERE / script, *arguments]
    return harness.run(command, env={"OPENBLAS_NUM_THREADS": 1, **(env or {})}, **settings)


def contract(*arguments, **settings):
    done = run("contract.py", *arguments, **settings)
    calls = json.loads(next(line for line in done.stdout.splitlines() if line.startswith("{")))
    assert calls
    return done, calls


def all_on_gpu(*arguments):
    done, calls = contract(*arguments)
    assert not done.stderr, done.stderr
    for routine, count in calls.items():
        gpu, cpu = done.routes(routine)
        # The composed routines' checks make calls of their own, through NumPy.
        counted = gpu >= count if arguments[0] != "solved" else gpu == count
        assert counted and cpu == 0, (routine, count, done.report["routines"][routine])


def none_on_gpu(*arguments, **settings):
    done, calls = contract(*arguments, **settings)
    assert "[ulms]" not in done.stderr, done.stderr
    for routine in calls:
        assert done.count(routine, "gpu_calls") == 0, routine
    return done


def solved():
    all_on_gpu("solved", "sdcz", "1,5,37")


def composed():
    all_on_gpu("composed", "sdcz", "1,5,37")


def packed():
    all_on_gpu("packed", "sdcz", "1,5,37")
    # A triangle travels in strips.
    all_on_gpu("packed_systems", "sz", "259")


def pivoted():
    all_on_gpu("pivoted", "sdcz", "1,5,37")
    # Several panels of Cholesky's factor.
    all_on_gpu("pivoted_qr", "dc" if ON_GPU else "d", "259")
    all_on_gpu("estimated_ranks", "sz", "390")


def padded():
    """Long columns are padded on the device."""
    all_on_gpu("solved", "dc" if ON_GPU else "s", "259")
    if ON_GPU:
        all_on_gpu("composed", "dc", "259")
        all_on_gpu("packed", "dc", "259")


def wide_integers():
    if not find_library("openblas64"):
        harness.skip("no OpenBLAS with 64-bit integers")
    all_on_gpu("solved", "d", "9", "libopenblas64.so.0")
    all_on_gpu("composed", "z", "9", "libopenblas64.so.0")
    all_on_gpu("packed_spectra pivoted_qr", "d", "9", "libopenblas64.so.0")


def mkl():
    """Its workspace queries clear some of a routine's results."""
    library = next(Path(harness.python_with("numpy")).parents[1].glob("lib/libmkl_rt.so*"), None)
    done, _ = contract(
        "minimum_norm subsets nonsymmetric",
        "d",
        "9",
        library or harness.skip("no mkl wheel"),
        env={"MKL_THREADING_LAYER": "SEQUENTIAL"},
    )
    assert all(
        done.routes(routine)[0] > 0 for routine in ("dgelsd", "dgelss", "dsyevr", "dsyevx", "dgeevx")
    ), done.report


def declined():
    none_on_gpu("declined", "sdcz", "40")


def small():
    none_on_gpu("lu", "d", "5,100", offload="auto")


def too_large():
    """The factorization stays on the CPU, but the products that it makes there do not."""
    done, _ = contract("qr", "d", "200", sim_memory="400K", env=INNER_CALLS)
    assert done.routes("dgeqrf") == (0, 3), done.report
    assert done.count("dgemm", "gpu_calls") > 0, done.report


def wrong_results():
    """The simulated solver errs and reports success. The answers are right all the same, from the CPU."""
    for wrong, groups, routines in [
        (
            "matrix",
            "lu cholesky qr eigen indefinite",
            "getrf gesv potrf posv potri geqrf syevd syevr sytrf sysv",
        ),
        ("vector", "qr eigen svd minimum_norm nonsymmetric", "geqrf syev gesdd gesvd gelsd geev"),
        ("left", "svd nonsymmetric", "gesdd gesvd geevx"),
        ("right", "svd", "gesdd gesvd"),
        ("matrix", "packed_systems pivoted_qr", "pptrf ppsv pptri geqp3"),
        ("pivot", "lu indefinite", "getrf sytrf"),
        ("interchange", "inverses", "getri"),
    ]:
        done, _ = contract(groups, "sd", "34", sim_wrong=wrong)
        for routine in (letter + name for letter in "sd" for name in routines.split()):
            gpu, cpu = done.routes(routine)
            reasons = done.report["routines"][routine]["reasons"]
            assert gpu == 0 < cpu and any("the check found" in text for text in reasons), (
                wrong,
                routine,
                gpu,
                reasons,
            )


def judge(script, runs):
    options = {"env": {"OPENBLAS_NUM_THREADS": 2 if ON_GPU else 1}, "skip": harness.SKIP_LEVEL3}
    with ThreadPoolExecutor() as pool:
        for done in pool.map(lambda words: run(script, *words, packages=("numpy", "scipy"), **options), runs):
            print(done.stdout)


def hard_matrices():
    on_gpu = [(letter, "300") for letter in "sdcz"] + [("s", "1200", "eigh"), ("d", "1200", "eigh")]
    judge("hard_matrices.py", on_gpu if ON_GPU else [("sz", "48")])


def digits():
    judge("digits.py", [(letter, "200") for letter in "sdcz"] if ON_GPU else [("d", "100"), ("c", "48")])


def signs():
    """One seed gives one draw on either side, and in a forked child. Small problems keep their bits."""
    answers = {
        mode: run("draws.py", offload=mode, skip=harness.SKIP_LEVEL3) for mode in ("always", "auto", "never")
    }
    gpu, cpu, plain = (json.loads(done.stdout) for done in answers.values())
    for routine in ("dsyevd", "zheevd", "dgesdd", "zgesdd", "dgeev", "zgeev"):
        assert answers["always"].routes(routine)[0] > 0 == answers["auto"].routes(routine)[0], routine
    for name, draws in cpu["large"].items():
        for other in (gpu["large"], gpu["child"]):
            assert max(abs(a - b) for a, b in zip(draws, other[name], strict=True)) < 1e-7, name
        assert draws != plain["large"][name], name
    assert cpu["small"] == plain["small"]
    forked = json.loads(run("draws.py", report="", offload="auto", reproducible="on").stdout)
    assert max(abs(a - b) for a, b in zip(forked["child"]["eigh"], cpu["large"]["eigh"], strict=True)) < 1e-7


def skipped():
    """A skipped routine gives the program's own bits, whatever it calls in turn."""
    ours, plain = (
        run("spectrum_bits.py", **settings)
        for settings in ({"skip": "dgeev,dsyevd,dgesdd"}, {"preload": False})
    )
    assert ours.stdout == plain.stdout and not ours.simulator, (ours.stdout, plain.stdout, ours.report)
    assert all(ours.routes(routine) == (0, 1) for routine in ("dgeev", "dsyevd", "dgesdd")), ours.report
    assert run("spectrum_bits.py").stdout != plain.stdout


def precision():
    """No variable of NVIDIA's lowers it."""
    hostile = {
        "NVIDIA_TF32_OVERRIDE": 1,
        "CUBLAS_EMULATE_SINGLE_PRECISION": 1,
        "CUBLAS_EMULATE_DOUBLE_PRECISION": 1,
    }
    hostile |= {"CUBLAS_EMULATION_STRATEGY": "eager", "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT": 20}
    done = run("precision.py", packages=("numpy", "scipy"), env=hostile | {"OPENBLAS_NUM_THREADS": 8})
    print(done.stdout)
    for letter, routine in itertools.product(
        "sdcz", ["gemm", "syrk", "trsm", "getrf", "potrf", "geqrf", "gesdd"]
    ):
        assert done.routes(letter + routine) == (1, 0), (
            letter + routine,
            done.report["routines"][letter + routine],
        )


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
    done, _ = contract("qr", "d", "200", sim_memory="400K", env=INNER_CALLS, tile=8)
    rows = done.report["routines"].values()
    assert done.routes("dgeqrf") == (0, 3) and done.count("dgemm", "gpu_calls") > 0, done.report
    assert sum(row["cpu_seconds"] + row["gpu_seconds"] for row in rows) < time.monotonic() - start


def recovery():
    for family, routine in [("lu", "dgetrf"), ("cholesky", "dposv"), ("qr", "dgeqrf")]:
        for fault in ["extension:5", "copy:2", "copy:2:deferred", "copy:2:lasting"]:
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
    least |= {"dgelsd": 2, "dgetri": 1, "dgecon": 1, "dsytrf": 1, "dsygvd": 1, "dsygvx": 1, "dgeev": 2}
    for routine, count in least.items():
        assert done.count(routine, "gpu_calls") >= count, (routine, done.routes(routine))


if __name__ == "__main__":
    if ON_GPU:
        harness.require_gpu()
    globals()[sys.argv[1]]()
