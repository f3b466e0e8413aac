#!/usr/bin/env python3
"""Times one unmodified BLAS program under OpenBLAS, NVBLAS and ULMS, and measures the floor."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from cases import PEERS, SETS, Case
from hardware import describe_gpu

Result = dict[str, Any]  # "seconds", and "problem" if the figure cannot be trusted
Results = dict[Case, Result]
TUNED_TILES = (4096, 8192)


def linked_library(program: Path, pattern: str) -> Path:
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=False).stdout
    found = re.search(rf"{pattern}\S* => (/.*) \(", listing)
    return Path(found[1] if found else "/missing")


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.program = options.build / "tests/bench/bench-program"
        self.floor_program = options.build / "tests/bench/bench-floor"
        self.cuda_libraries = linked_library(self.floor_program, "libcublas").parent
        self.gpu, self.gpu_bytes = describe_gpu()

    def run(self, program: Path, cases: list[Case], variables: dict[str, str], warm: float) -> Results:
        """Cases that a failed process did not reach get its last words as their problem."""
        options = self.options
        command = [str(program), "-r", str(options.repeats), "-b", str(options.budget), "-w", str(warm)]
        command += ["-c", str(self.cuda_libraries / "libcudart.so"), "--", *(case.spec for case in cases)]
        environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_CORETYPE"}
        try:
            done = subprocess.run(
                command,
                env=environment | variables,
                capture_output=True,
                timeout=options.timeout,
                check=False,
            )
            output, errors, ending = done.stdout, done.stderr, f"exit status {done.returncode}"
        except subprocess.TimeoutExpired as late:
            output, errors, ending = late.stdout or b"", late.stderr or b"", "timed out"
        except OSError as error:
            output, errors, ending = b"", b"", str(error)
        lines = errors.decode(errors="replace").splitlines()
        for line in lines:
            if not line.startswith("[NVBLAS]"):
                print(line, file=sys.stderr)
        results = [json.loads(line) for line in output.splitlines() if line.startswith(b'{"case"')]
        for result in results:
            if not result.get("right", True):
                result["problem"] = f"wrong result, relative error {result['error']}"
        results += [{"problem": ": ".join([ending, *lines[-1:]])} for _ in cases[len(results) :]]
        return dict(zip(cases, results, strict=True))

    def nvblas(self, cases: list[Case], *tuning: str) -> Results:
        library = self.cuda_libraries / "libnvblas.so"
        if not library.exists() or not self.gpu_bytes:
            return {case: {"problem": "needs a GPU and libnvblas.so beside cuBLAS"} for case in cases}
        config = self.scratch / "nvblas.conf"
        lines = [
            f"NVBLAS_LOGFILE {self.scratch / 'nvblas.log'}",
            f"NVBLAS_CPU_BLAS_LIB {linked_library(self.program, 'blas')}",
            "NVBLAS_GPU_LIST ALL",
            *tuning,
        ]
        config.write_text("\n".join(lines) + "\n")
        return self.run(
            self.program, cases, {"LD_PRELOAD": str(library), "NVBLAS_CONFIG_FILE": str(config)}, 0.01
        )

    def nvblas_tuned(self, cases: list[Case]) -> Results:
        tries = []
        for tile in TUNED_TILES:
            results = self.nvblas(cases, "NVBLAS_AUTOPIN_MEM_ENABLED", f"NVBLAS_TILE_DIM {tile}")
            tries.append({case: result | {"tile": tile} for case, result in results.items()})
        return {
            case: min((one[case] for one in tries), key=lambda r: ("problem" in r, r.get("seconds", 0)))
            for case in cases
        }

    def ulms_process(self, cases: list[Case], settings: dict[str, str]) -> Results:
        report = self.scratch / "report.json"
        report.unlink(missing_ok=True)
        variables = {"LD_PRELOAD": str(self.options.build / "libulms.so"), "ULMS_REPORT": str(report)}
        variables["ULMS_RESIDENT"] = "off"  # the floor and the peers move the operands in every call
        # A routine's first call stays on the CPU while its kernels load, unless it is a long one.
        longest_first = sorted(cases, key=lambda case: -case.volume)
        results = self.run(self.program, longest_first, variables | settings, self.options.warm)
        routines = json.loads(report.read_text())["routines"] if report.exists() else {}
        calls: Counter[str] = Counter()
        for case, result in results.items():
            calls[case.routine] += result.get("calls", 0)
        for case, result in results.items():
            counts = routines.get(case.routine, {})
            offloaded = counts.get("gpu_calls", 0) - counts.get("recovered_calls", 0)
            if offloaded < calls[case.routine]:
                result.setdefault(
                    "problem",
                    f"only {offloaded} of {calls[case.routine]} {case.routine} calls ran on the GPU",
                )
        return results

    def ulms(self, cases: list[Case], settings: dict[str, str]) -> Results:
        results: Results = {}
        for limit in sorted({case.device_bytes for case in cases}):
            factor = {}
            if limit and self.gpu_bytes:
                factor["ULMS_GPU_MEMORY_FACTOR"] = f"{100 * limit / self.gpu_bytes:.2f}%"
            results |= self.ulms_process(
                [case for case in cases if case.device_bytes == limit], factor | settings
            )
        return results

    def column(self, name: str, cases: list[Case]) -> Results:
        """`name` is a peer, or a variant of ULMS."""
        if name == "floor":
            return self.run(self.floor_program, cases, {}, 0)
        if name == "openblas":
            return self.run(self.program, cases, {}, 0)
        if name == "nvblas":
            return self.nvblas(cases)
        if name == "nvblas-tuned":
            return self.nvblas_tuned(cases)
        return self.ulms(cases, {} if name == "ulms" else variant_settings(name))


def variant_settings(variant: str) -> dict[str, str]:
    return {name: value for name, _, value in (word.partition("=") for word in variant.split())}


def ratio(results: dict[str, Result], peer: str, form: str) -> str:
    theirs, ours = (results.get(name, {}).get("seconds") for name in (peer, "ulms"))
    return form.format(theirs / ours) if theirs and ours else "-"


def cell(result: Result) -> str:
    figure = f"{1000 * result['seconds']:.1f}" if "seconds" in result else "-"
    return figure + "!" * ("problem" in result)


def print_table(run: dict[str, Any], columns: list[str]) -> None:
    rows = [["ms", *(name.replace("ULMS_", "") for name in columns), "kernel", "of floor", "vs tuned"]]
    for case in run["cases"]:
        results = case["results"]
        kernel = results.get("floor", {}).get("kernel")
        rows.append(
            [
                case["label"],
                *(cell(results.get(name, {})) for name in columns),
                cell({"seconds": kernel} if kernel else {}),
                ratio(results, "floor", "{:.0%}"),
                ratio(results, "nvblas-tuned", "{:.2f}x"),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(f"{run['gpu']}, {run['cores']} cores")
    for label, *cells in rows:
        print(label.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    for case in run["cases"]:
        for name, result in case["results"].items():
            if "problem" in result:
                print(f"! {case['label']}, {name}: {result['problem']}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=lambda text: Path(text).resolve(), help="the build folder")
    add(
        "cases",
        nargs="*",
        default=["headline"],
        help=f"sets ({', '.join(SETS)}) or ROUTINE:MxNxK[:OPTION...]",
    )
    add("--peers", type=lambda text: text.split(","), default=PEERS, help=f"some of {','.join(PEERS)}")
    add(
        "--variant",
        action="append",
        default=[],
        metavar="'NAME=VALUE ...'",
        help="ULMS again, with these settings",
    )
    add("--repeats", type=int, default=7, help="timed calls of a case, at most")
    add("--budget", type=float, default=0.5, help="seconds of timed calls after which a case stops repeating")
    add("--warm", type=float, default=6, help="the most seconds to spend on ULMS's cold start")
    add("--timeout", type=float, default=120, help="seconds that one process may take")
    add("--json", type=Path, help="also write the results here")
    options = parser.parse_intermixed_args()
    for name in options.cases:
        if name not in SETS and ":" not in name:
            parser.error(f"{name} is neither a set nor a case")
    for name in options.peers:
        if name not in PEERS:
            parser.error(f"{name} is not a peer")
    for variant in options.variant:
        if not re.fullmatch(r"(\s*\w+=\S*)+\s*", variant):
            parser.error(f"{variant!r} is not a list of NAME=VALUE")
    return options


def main() -> int:
    options = parse_options()
    cases = list(
        dict.fromkeys(case for name in options.cases for case in SETS.get(name, [Case(name, PEERS)]))
    )
    columns = [name for name in PEERS if name in options.peers] + options.variant
    results: dict[Case, dict[str, Result]] = {case: {} for case in cases}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for name in columns:
            chosen = [case for case in cases if name in case.peers or name not in PEERS]
            began = time.monotonic()
            for case, result in bench.column(name, chosen).items() if chosen else ():
                results[case][name] = result
            figures = " ".join(cell(results[case][name]) for case in chosen)
            print(f"{name} took {time.monotonic() - began:.0f} s: {figures}", file=sys.stderr, flush=True)
    run = {
        "gpu": bench.gpu,
        "cores": len(os.sched_getaffinity(0)),
        "cases": [{"label": case.label, "results": results[case]} for case in cases],
    }
    print_table(run, columns)
    if options.json:
        options.json.write_text(json.dumps(run, indent=1) + "\n")
    return any("problem" in result for case in cases for result in results[case].values())


if __name__ == "__main__":
    sys.exit(main())
