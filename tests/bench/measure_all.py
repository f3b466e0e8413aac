#!/usr/bin/env python3
"""Measures every table of docs/performance.md on the first GPU, and writes them into the page.

The results are saved after each part. The same command goes on with the parts that have not been tried.
"""

import argparse
import hashlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import hardware
import page
from lines import build_folder, matching, positive
from parts import PARTS, Part

HERE = Path(__file__).resolve().parent
# A part starts only if it would fit when this much slower than expected, and is stopped at the second.
MARGIN, PATIENCE = 1.25, 3


def environment(simulated: bool, scratch: str) -> dict[str, str]:
    """Default settings and the built-in profile, on one card."""
    hidden = ("ULMS_", "OPENBLAS_", "LD_PRELOAD")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    variables |= {"ULMS_CONFIG": "none", "ULMS_SITE": "none", "XDG_CONFIG_HOME": scratch}
    variables["CUDA_VISIBLE_DEVICES"] = variables.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    return variables | ({"ULMS_DEVICES": "sim:1", "ULMS_OFFLOAD": "always"} if simulated else {})


def measure(part: Part, options: argparse.Namespace, seconds: float) -> tuple[Any, int]:
    """The script's results and exit status. `timeout` also stops its children."""
    with tempfile.TemporaryDirectory() as scratch:
        written, printed = Path(scratch, "results.json"), ""
        text = f"{part.command} {part.when_simulated if options.simulated else part.at_full_size}"
        script, *arguments = (word.format(**vars(options), json=written) for word in text.split())
        with subprocess.Popen(
            [
                "timeout",
                "--verbose",
                "--kill-after=5",
                str(seconds),
                sys.executable,
                "-u",
                HERE / script,
                *arguments,
            ],
            env=environment(options.simulated, scratch),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                for line in process.stdout or ():
                    print(line, end="", flush=True)
                    printed += line
            except KeyboardInterrupt:
                process.terminate()
                raise
        return json.loads(written.read_text()) if written.exists() else printed, process.returncode


def describe_setting(options: argparse.Namespace) -> page.Record:
    gpu, memory = ("A simulated device", 1) if options.simulated else hardware.describe_gpu()
    if not memory:
        raise ValueError("there is no GPU; --simulated tries the benchmark without one")
    libraries = ["libulms.so"] if options.simulated else ["libulms.so", "devmem/cuda/libulms-cuda.so"]
    return {
        "simulated": options.simulated,
        "hardware": f"{gpu} and {hardware.describe_cpu()}",
        "openblas": hardware.openblas_version(),
        "version": subprocess.check_output([options.build / "tools/ulms", "--version"], text=True).split()[
            -1
        ],
        "build": hashlib.sha256(
            b"".join((options.build / name).read_bytes() for name in libraries)
        ).hexdigest(),
        # Virtual machines that are started from one image share their name, but not this.
        "host": Path("/proc/sys/kernel/random/boot_id").read_text(),
    }


def measure_all(options: argparse.Namespace) -> int:
    deadline = time.monotonic() + options.seconds
    results = page.load(options.results) if options.results.exists() else {"finished": {}, "failed": {}}
    tried = results["finished"] | results["failed"]
    if any(record["simulated"] != options.simulated for record in tried.values()):
        raise ValueError(f"{options.results} would mix simulated results with real ones")
    names = options.parts or [name for name in PARTS if name not in tried]
    if not options.pack.exists() and any("{pack}" in PARTS[name].command for name in names):
        raise ValueError(f"{options.pack} is missing; third_party/pack.sh makes it")
    setting = describe_setting(options)
    save(results, options.results)  # a bad path should cost no time on the card
    for name in names:
        part, began = PARTS[name], time.monotonic()
        if MARGIN * part.seconds < deadline - began:
            print(f"\n==== {name}", flush=True)
            data, status = measure(part, options, min(PATIENCE * part.seconds, deadline - began))
            results["failed"].pop(name, None)
            record = setting | {"data": data, "seconds": time.monotonic() - began}
            results["failed" if status else "finished"][name] = record
            save(results, options.results)
    print()
    for name, part in PARTS.items():
        outcome = "failed" if name in results["failed"] else "finished"
        if done := results[outcome].get(name):
            print(f"{name}: {outcome} after {done['seconds']:.0f} s")
        else:
            print(f"{name}: left for another run; it takes about {part.seconds} s")
    if results["finished"]:
        page.publish(options.results)
    return int(bool(results["failed"]))


def save(results: page.Results, path: Path) -> None:
    unfinished = path.with_name(f"{path.name}.tmp")
    unfinished.write_text(json.dumps(results))
    unfinished.replace(path)


def parse_options() -> argparse.Namespace:
    durations = ", ".join(f"{name} {part.seconds} s" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The parts take about: {durations}.")
    add = parser.add_argument
    add("build", type=build_folder, help="the build folder")
    add("results", type=Path, help="a JSON file for the results")
    add("--pack", type=Path, default="pack", help="the folder or archive that third_party/pack.sh made")
    add("--parts", type=lambda text: matching([*PARTS], text), help="measures these, even if they were tried")
    add("--seconds", type=positive, default=math.inf, help="measures for at most this long")
    add("--card", default="h100", help="the card for which the programs' times are predicted")
    add("--simulated", action="store_true", help="tiny sizes and no GPU; docs/ is left alone")
    return parser.parse_args()


if __name__ == "__main__":
    try:
        sys.exit(measure_all(parse_options()))
    except (OSError, ValueError) as error:
        sys.exit(f"measure_all.py: {error}")
