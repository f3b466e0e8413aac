"""The benchmark's programs at their small sizes, packed and run by its own commands, with offload forced.

It compares each answer with the CPU's, and we check the route. The case `benchmark` checks its judgement.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import harness
import reports
from common import ROOT

SCRIPTS = ROOT / "tests/bench/third_party"
FORCED = f"{harness.build_dir()},ULMS_DEVICES=sim:2,ULMS_OFFLOAD=always,ULMS_TILE=64"
RANKS = 4

# For each command of a job, what it must offload.
OFFLOADED = {
    "mopac": [["dsyevd", "dsyrk"]],
    "dftb": [["dpotrf", "dsygst", "dsyevr", "dtrsm", "dsyrk"]],
    "xtb": [["dsygvd", "dgemm"]],
    "espresso": [["dgemm", "dsygvx"]],
    "scalapack": [["pdgemm", "pdgetrf", "pdgetrs", "pdsyevd"]],
    "csdp": [["dpotrf", "dgemm"]],
    "gemma": [["dgemm"], ["dsyevr", "dgemm"]],
}
PROCESSES = {"espresso": RANKS, "scalapack": RANKS}


def script(name, *arguments, **options):
    command = [harness.python_with("numpy"), SCRIPTS / name, *arguments]
    return harness.run(command, preload=False, check=False, **options)


def run_small(folder, name, contender):
    """Returns the folder of the run under ULMS."""
    if name in PROCESSES and not shutil.which("mpirun"):
        harness.skip("mpirun is not installed")
    packing = script("pack.py", folder / "pack", "--programs", name)
    if "is not installed" in packing.stderr:
        harness.skip(packing.stderr.strip())
    assert packing.returncode == 0, packing
    run = script("compare.py", folder / "pack", contender, "--small", "--ranks", RANKS, "--keep", folder)
    assert run.returncode == 0 and f"{name}, cpu" in run.stdout and "[ulms]" not in run.stdout, run
    return folder / f"{name}-ulms1-turn1"


def check_route(routine, processes):
    """Every process makes products, but pw.x leaves its eigenproblems to one."""
    callers = [routines[routine] for routines in processes if routine in routines]
    assert len(callers) >= (len(processes) if routine == "dgemm" else 1), (routine, processes)
    for totals in callers:
        assert totals["gpu_calls"] > 0 and totals["recovered_calls"] == 0, (routine, totals)
        assert totals["reasons"].keys() <= {"there is nothing to compute"}, (routine, totals)


def offloads(folder, name):
    kept = run_small(folder, name, FORCED)
    for number, routines in enumerate(OFFLOADED[name], 1):
        written = reports.read_all(kept / f"reports-{number}")
        assert len(written) == PROCESSES.get(name, 1), written
        for routine in routines:
            check_route(routine, [report["routines"] for report in written])


def arpack(folder, name):
    """Its matrix is too small to be kept, but its products are timed."""
    (report,) = reports.read_all(run_small(folder, name, FORCED) / "reports-1")
    assert report["called"]["dgemv"]["cpu_calls"] > 0 < report["called"]["dgemv"]["cpu_seconds"], report


# Stands in for a program, and fails if it meets the user's settings.
STAND_IN = """#!/bin/sh
[ -z "$ULMS_PROFILE$OPENBLAS_CORETYPE" ] && [ "$ULMS_CONFIG $ULMS_SITE" = "none none" ] || exit 9
[ -z "$HANG" ] || exec sleep 60
[ -z "$REPORT" ] || cp "$REPORT" "$(dirname "$ULMS_REPORT")/report-1.json"
echo "${SAY:-answer 1}"
exit "${STATUS:-0}"
"""
FAILURES = {
    "SAY=answer 1.001": "WRONG",
    "SAY=answer nan": "WRONG",
    "SAY=nothing": "no answer",
    "STATUS=3": "status 3",
    "HANG=1": "stopped after 3 s",
}


def benchmark(folder, _name):
    for part in ("blas", "debian/bin"):
        (folder / part).mkdir(parents=True)
    program, report, results = folder / "debian/bin/arpack", folder / "given.json", folder / "results.json"
    program.write_text(STAND_IN)
    program.chmod(0o755)
    times = {"wall_seconds": 7, "other_seconds": 3, "ceiling_seconds": 4, "cpu_seconds": 2}
    report.write_text(json.dumps({"time": times, "routines": {}, "prediction": {"wall_seconds": 10}}))
    contenders = [f"{harness.build_dir()},{setting}" for setting in (f"REPORT={report}", *FAILURES)]
    arguments = [folder, *contenders, "--small", "--timeout", 3, "--predict", "h100", "--json", results]
    run = script("compare.py", *arguments, env={"OPENBLAS_CORETYPE": "Prescott"}, profile="stored.txt")
    assert run.returncode == 1 and results.exists(), run
    good, *bad = json.loads(results.read_text())["rows"]
    assert good["gain"] == good["cpu_seconds"] / good["seconds"], good
    assert (good["ceiling"], good["share_on_cpu"]) == (good["cpu_seconds"] / 4, 2 / good["seconds"]), good
    (predicting,) = json.loads(results.read_text())["runs"]["arpack"]["predicting"][contenders[0]]
    assert good["predicted_seconds"] == predicting["seconds"] - 7 + 10, good
    for row, failure in zip(bad, FAILURES.values(), strict=True):
        assert row["failure"].startswith(failure) and row["gain"] is None, row


if __name__ == "__main__":
    case = sys.argv[1]
    with tempfile.TemporaryDirectory() as scratch:
        (offloads if case in OFFLOADED else globals()[case])(Path(scratch), case)
