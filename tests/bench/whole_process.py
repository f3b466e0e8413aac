#!/usr/bin/env python3
"""Whole-process wall times of real jobs, cold start included: plain, under ULMS and under NVBLAS.

The peer `early`, which runs only on request, is ULMS with ULMS_START=early.
"""

import argparse
import ctypes.util
import math
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

import hpl
import reports

LONG_JOBS, PYSCF_JOBS = ("ridge", "pca", "gp", "torch", "hpl"), ("mp2", "ccsd")
# A job's program and its scale.
JOBS = {
    **{name: (name, 1.0) for name in LONG_JOBS + PYSCF_JOBS},
    **{f"{name}-short": (name, 0.15) for name in LONG_JOBS},
    "small-short": ("small", 1.0),
}
PEERS = ("plain", "ulms", "early", "nvblas")
WARM_UP_SCALE = 0.1


@dataclass
class Result:
    seconds: float
    answer: float | None = None
    failure: str = ""
    note: str = ""


def peer_variables(peer: str, options: argparse.Namespace, folder: Path) -> dict[str, str]:
    if peer in ("ulms", "early"):
        start = "early" if peer == "early" else "lazy"
        return {"LD_PRELOAD": str(options.build.resolve() / "libulms.so"), "ULMS_START": start}
    if peer == "nvblas":
        (folder / "nvblas.conf").write_text(
            f"NVBLAS_CPU_BLAS_LIB {ctypes.util.find_library('openblas')}\nNVBLAS_GPU_LIST ALL\n"
            "NVBLAS_TILE_DIM 4096\nNVBLAS_AUTOPIN_MEM_ENABLED\n"
        )
        return {"LD_PRELOAD": str(options.nvblas), "NVBLAS_CONFIG_FILE": str(folder / "nvblas.conf")}
    return {}


def job_command(job: str, options: argparse.Namespace, folder: Path, scale: float) -> list[str]:
    program, own_scale = JOBS[job]
    scale *= own_scale
    if program == "hpl":
        hpl.write_input(folder, order=int(22000 * scale), block=384, ranks=options.ranks)
        return hpl.command(Path(options.hpl).resolve(), options.ranks)
    return [options.python, str(Path(__file__).resolve().with_name("jobs.py")), program, str(scale)]


def run_once(job: str, peer: str, options: argparse.Namespace, folder: Path, scale: float) -> Result:
    variables = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    variables |= peer_variables(peer, options, folder)
    # Counting every small call would itself show in a short job's time.
    reported = peer == "ulms" and not job.endswith("-short")
    if reported:
        variables["ULMS_REPORT"] = reports.NAME
    command = job_command(job, options, folder, scale)
    start = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            printed, errors = process.communicate(timeout=options.cap)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return Result(options.cap, failure="stopped at the cap")
    result = Result(time.perf_counter() - start)
    if process.returncode or "cannot be preloaded" in errors:
        result.failure = f"status {process.returncode}: {errors.strip()[-300:]}"
    elif JOBS[job][0] != "hpl":
        result.answer = float(printed.split()[-1])
    elif (solve := hpl.solve_seconds(folder, printed)) is None:
        result.failure = "the residual check did not pass"
    else:
        result.note = f"solve {solve} s; "
    if reported:
        report = reports.busiest(folder)
        result.note += reports.describe(report) if report else "no call seen"
    return result


def warm_up(job: str, options: argparse.Namespace) -> None:
    """An untimed small run of each peer, or the first alone would wait for the disk."""
    for peer in options.peers:
        with tempfile.TemporaryDirectory() as folder:
            run_once(job, peer, options, Path(folder), min(WARM_UP_SCALE, options.scale))


def run_job(job: str, options: argparse.Namespace) -> dict[str, list[Result]]:
    """Peers take turns, and their order turns round, so that neither drift nor going first favours one."""
    warm_up(job, options)
    runs: dict[str, list[Result]] = {peer: [] for peer in options.peers}
    for turn in range(options.repeats if job.endswith("-short") else 1):
        for peer in reversed(options.peers) if turn % 2 else options.peers:
            with tempfile.TemporaryDirectory() as folder:
                result = run_once(job, peer, options, Path(folder), options.scale)
            expected = runs["plain"][0].answer if runs.get("plain") else None
            if (
                expected
                and result.answer is not None
                and not math.isclose(result.answer, expected, rel_tol=1e-4)
            ):
                result.failure = f"WRONG: {result.answer} against {expected}"
            runs[peer].append(result)
    return runs


def first_failure(runs: list[Result]) -> str:
    return next((run.failure for run in runs if run.failure), "")


def speed_up(plain: list[Result], runs: list[Result]) -> tuple[float, float]:
    """The geometric mean over the turns, and two standard errors of it; NaN after one turn."""
    logs = [math.log(base.seconds / run.seconds) for base, run in zip(plain, runs, strict=True)]
    mean = math.exp(statistics.mean(logs))
    return mean, 2 * mean * statistics.stdev(logs) / len(logs) ** 0.5 if len(logs) > 1 else math.nan


def print_job(job: str, runs_by_peer: dict[str, list[Result]]) -> dict[str, float]:
    """Returns the speed-ups."""
    plain, speed_ups = runs_by_peer.get("plain"), {}
    for peer, runs in runs_by_peer.items():
        ratio = ""
        if plain and peer != "plain" and not first_failure(plain + runs):
            speed_ups[peer], margin = speed_up(plain, runs)
            ratio = f"{speed_ups[peer]:.3f}x" + ("" if math.isnan(margin) else f" +- {margin:.3f}")
        answer = "" if runs[0].answer is None else f"answer {runs[0].answer:.8g}; "
        remarks = first_failure(runs) or (answer + runs[0].note).rstrip("; ")
        seconds = statistics.median(run.seconds for run in runs)
        print(f"{job:12} {peer:7} {seconds:8.2f} {ratio:>16}  {remarks}", flush=True)
    return speed_ups


def names_from(choices: list[str], text: str) -> list[str]:
    unknown = set(text.split(",")) - set(choices)
    if unknown:
        raise argparse.ArgumentTypeError(f"unknown {', '.join(unknown)}; choose from {', '.join(choices)}")
    return [name for name in choices if name in text.split(",")]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument(
        "--jobs", type=lambda text: names_from([*JOBS], text), default=[*JOBS], help=",".join(JOBS)
    )
    parser.add_argument(
        "--peers",
        type=lambda text: names_from([*PEERS], text),
        default=[peer for peer in PEERS if peer != "early"],
        help=",".join(PEERS),
    )
    parser.add_argument("--cap", type=float, default=90, help="seconds after which a run is stopped")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every matrix dimension")
    parser.add_argument("--repeats", type=int, default=12, help="turns of each short job")
    parser.add_argument("--python", default=os.environ.get("ULMSTEST_PYTHON", sys.executable))
    parser.add_argument("--hpl", default=shutil.which("xhpl"), help="xhpl; hpcc runs six more benchmarks")
    parser.add_argument(
        "--ranks", type=int, default=len(os.sched_getaffinity(0)), help="HPL's; they share the cores"
    )
    parser.add_argument(
        "--nvblas", default=min(Path("/usr/local/cuda/lib64").glob("libnvblas.so.*"), default=None)
    )
    options = parser.parse_args()
    if not (options.build / "libulms.so").exists():
        parser.error(f"{options.build} holds no libulms.so")
    if not (python := shutil.which(options.python)):
        parser.error(f"{options.python} is no program")
    options.python = os.path.abspath(python)  # jobs run in a folder of their own
    return options


def imports(python: str, modules: str) -> bool:
    return not subprocess.run(
        [python, "-c", f"import {modules}"], capture_output=True, check=False
    ).returncode


def main() -> int:
    options = parse_options()
    long_speed_ups, failed = [], False
    print(f"{'job':12} {'peer':7} {'seconds':>8} {'speed-up':>16}", flush=True)
    for job in options.jobs:
        if JOBS[job][0] == "hpl" and not (options.hpl and Path(options.hpl).exists()):
            print(f"{job:12} skipped: name the program with --hpl")
            continue
        if job in PYSCF_JOBS and not imports(options.python, "pyscf.cc, pyscf.df, pyscf.mp"):
            print(f"{job:12} skipped: {options.python} has no PySCF")
            continue
        runs = run_job(job, options)
        speed_ups = print_job(job, runs)
        failed |= bool(first_failure(runs.get("ulms", []) + runs.get("early", [])))
        if job in LONG_JOBS and "ulms" in speed_ups:
            long_speed_ups.append(speed_ups["ulms"])
    if len(long_speed_ups) == len(LONG_JOBS):
        print(f"geometric mean of {', '.join(LONG_JOBS)}: {statistics.geometric_mean(long_speed_ups):.2f}x")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
