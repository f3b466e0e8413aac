"""Real, unmodified programs on the simulated device: each checks its own answer, and we check its route."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import hpl
from common import OFFLOADED, ROOT, ULMS, table_calls

PROGRAMS = ROOT / "tests/programs/sources"


def need(program):
    return shutil.which(program) or harness.skip(f"{program} is not installed")


def check(command, offloaded, **options):
    run = harness.run(command, **OFFLOADED, tile=64, **options)
    assert run.stdout.splitlines()[-1] == "correct", run
    assert "[ulms]" not in run.stderr, run.stderr
    for routine in offloaded:
        gpu_calls, cpu_calls = run.routes(routine)
        assert gpu_calls > 0 and cpu_calls == 0, (routine, run.report)
    return run


ARRAY_ROUTINES = ["dgemm", "dsyrk", "sgemm", "zgemm", "dgesv", "dpotrf", "dpotrs"]


def wheels(folder):
    check([harness.python_with("numpy", "scipy"), PROGRAMS / "arrays.py"], ARRAY_ROUTINES)


def debian_python(folder):
    if not Path("/usr/lib/python3/dist-packages/scipy").exists():
        harness.skip("python3-scipy is not installed")
    check(["/usr/bin/python3", "-I", PROGRAMS / "arrays.py"], ARRAY_ROUTINES)


def scikit_learn(folder):
    check([harness.python_with("sklearn"), PROGRAMS / "learning.py"], ["dgemm", "dsyrk"])


def multiprocessing(folder):
    python = harness.python_with("numpy")
    run = harness.run([ULMS, "run", "--report", python, PROGRAMS / "forking.py"], preload=False, **OFFLOADED)
    assert run.stdout == "correct\n" and run.routes("dgemm") == (2, 0), run
    assert table_calls(run.stderr, "dgemm") == (2, 4), run.stderr


def threadpoolctl(folder):
    check([harness.python_with("numpy", "threadpoolctl"), PROGRAMS / "limiting.py"], ["dgemm"])


def fortran(folder):
    subprocess.run(
        [need("gfortran"), PROGRAMS / "matrices.f90", "-o", folder / "a", "-lopenblas"], check=True
    )
    check([folder / "a"], ["dgemm", "dtrsm"])


def r(folder):
    check([need("Rscript"), "--vanilla", PROGRAMS / "matrices.R"], ["dgemm", "dsyrk", "dgesv"])
    models = [need("Rscript"), "--vanilla", PROGRAMS / "models.R", folder / "expected.rds"]
    harness.run(models, preload=False)
    run = check(models, ["dgeev", "dsyevr", "dgecon"])
    reasons = run.report["routines"]["dqrdc2"]["reasons"]
    assert run.routes("dqrdc2")[0] > 8 and run.routes("dgesv")[0] > 0, run.report
    assert reasons.keys() == {"the tolerance might move a column", "more columns than rows"}, reasons


def octave(folder):
    command = [need("octave-cli"), "--norc", "--no-history"]
    check([*command, PROGRAMS / "matrices.m"], ["dgemm", "dsyrk", "dpotrf"])
    run = check(
        [*command, PROGRAMS / "solvers.m"],
        ["dgetrf", "dgetrs", "dgecon", "dtrcon", "dgetri", "dgeevx", "dsygv"],
    )
    assert run.routes("dgelsd")[0] > 0, run.report


def dace(folder):
    if own_python := shutil.which(os.environ.get("ULMSTEST_DACE_PYTHON", "")):
        os.environ["ULMSTEST_PYTHON"] = own_python
    python = harness.python_with("dace")
    need("cmake")
    if not Path("/usr/include/lapacke.h").exists():
        harness.skip("liblapacke-dev is not installed")
    run = check([python, PROGRAMS / "generated.py"], ["dgemm"], cwd=folder, env={"HOME": folder})
    assert run.routes("dgemm") == (1, 0)


def hpl_on_two_ranks(folder):
    hpl.write_input(folder, order=256, block=64, ranks=2)
    launch = [need("mpirun"), *hpl.placement(2)]
    local_only = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_mpi_yield_when_idle": 1}
    run = harness.run(
        [*launch, ULMS, "run", need("hpcc")],
        preload=False,
        cwd=folder,
        env={**local_only, "OPENBLAS_NUM_THREADS": 1},
        report=folder / "report.json",
        **OFFLOADED,
    )
    assert hpl.solve_seconds(folder, run.stdout) is not None, (folder / "hpccoutf.txt").read_text()
    for name in ("report.json", "report.rank1.json"):
        routines = json.loads((folder / name).read_text())["routines"]
        assert routines["dgemm"]["gpu_calls"] > 0 and routines["dtrsm"]["gpu_calls"] > 0, routines


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        globals()[sys.argv[1]](Path(scratch))
