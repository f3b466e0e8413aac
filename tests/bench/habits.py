#!/usr/bin/env python3
"""Times two habits of real programs, uncalibrated: starting cold, and mixing calls on the CPU with ours.

cold: whole scripts of eight equal calls, with offloading as by default, forced and off.
mixed: a product on the GPU straight after a threaded call on the CPU, against one in a loop of its own; that
call on the CPU, against the same without ULMS; and a stack of products under the default settings.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from lines import worker_parser

WORKER = Path(__file__).with_name("habit_worker.py")
COLD_SCRIPTS = {"product": 5000, "eigh": 2500}
MIXED_ORDERS = (900, 3000)
STACKED_ORDER = 900


def run(options: argparse.Namespace, words: list[object], offload: str, library: str = "numpy") -> Any:
    """The worker's findings, with the seconds of the whole process and its number of calls on the GPU."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    preloads = [str(options.build.resolve() / "libulms.so")] * (offload != "plain")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        variables |= {"XDG_CONFIG_HOME": folder, "ULMS_REPORT": str(report), "ULMS_OFFLOAD": offload}
        variables["LD_PRELOAD"] = ":".join(preloads + [library] * ("/" in library))
        if words[0] == "mixed":
            variables["ULMS_RESIDENT"] = "off"  # or the call on the CPU would not stay there
        command = [options.python, WORKER, library, *map(str, words)]
        began = time.perf_counter()
        printed = subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout
        seconds = time.perf_counter() - began
        routines = json.loads(report.read_text())["routines"].values() if report.exists() else []
    return json.loads(printed) | {"process": seconds, "gpu_calls": sum(row["gpu_calls"] for row in routines)}


def time_cold(options: argparse.Namespace) -> None:
    for script, order in COLD_SCRIPTS.items():
        runs: dict[str, list[Any]] = {offload: [] for offload in ("always", "auto", "plain")}
        for turn in range(options.turns):
            for offload, found in runs.items():
                if turn == 0 or offload != "plain":
                    found.append(run(options, [script, int(order * options.scale)], offload))
        for offload, found in runs.items():
            middle = sorted(found, key=lambda one: one["process"])[len(found) // 2]
            calls = " ".join(f"{1000 * seconds:.0f}" for seconds in middle["calls"])
            seconds, offloaded = middle["process"], middle["gpu_calls"]
            print(f"{script:8}{offload:7}{seconds:6.2f} s, {offloaded} on the GPU; ms: {calls}")


def against(seconds: float, other: float) -> str:
    return f"{1000 * seconds:.2f} ms, {seconds / other:.2f}x the {1000 * other:.2f}"


def time_mixed(options: argparse.Namespace) -> None:
    for library in options.libraries:
        orders = [int(order * options.scale) for order in MIXED_ORDERS]
        found = run(options, ["mixed", *orders], "always", library)
        if found["gpu_calls"] != found["products"]:
            sys.exit(f"only {found['gpu_calls']} of {found['products']} products ran on the GPU")
        plain = run(options, ["mixed", *orders], "plain", library)
        for order, times, before in zip(orders, found["times"], plain["times"], strict=True):
            print(
                f"{Path(library.split(':')[0]).name[:16]:16}{order:5}:",
                f"product {against(times['product'], times['alone'])} alone;",
                f"on the CPU {against(times['gemv'], before['gemv'])} plain",
            )
    plain, ulms = (
        run(options, ["stack", int(STACKED_ORDER * options.scale)], mode) for mode in ("plain", "auto")
    )
    before, after = (statistics.median(found["calls"]) for found in (plain, ulms))
    print(f"stack: {against(after, before)} plain; {ulms['gpu_calls']} products on the GPU")


def main() -> None:
    parser = worker_parser(__doc__)
    add = parser.add_argument
    add("habit", choices=("cold", "mixed"))
    add("--turns", type=int, choices=range(1, 100), metavar="N", default=3, help="of each cold script")
    add("--libraries", nargs="+", default=["numpy", "torch"], help="numpy, torch, or paths joined by colons")
    options = parser.parse_args()
    (time_cold if options.habit == "cold" else time_mixed)(options)


if __name__ == "__main__":
    main()
