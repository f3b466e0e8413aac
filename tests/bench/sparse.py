"""Times an unmodified torch.sparse.mm without ULMS and with it. Results are checked.

ULMS's own decisions apply, with the user's profile if there is one.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import Any

# rows, entries in each, dense columns, element type
CASES = [
    (20000, 400, 2048, "float32"),
    (20000, 200, 512, "float32"),
    (20000, 200, 512, "float64"),
    (50000, 32, 256, "float32"),
    (20000, 200, 32, "float32"),
]
WARM_UP_SECONDS = 3  # the GPU starts only once the time lost without it would have paid for that
REPEATS = 7
LARGEST_ERRORS = {"float32": 1e-4, "float64": 1e-12}


def scaled_cases(scale: float) -> list[tuple[int, int, int, str]]:
    return [
        (math.ceil(rows * scale), math.ceil(per_row * scale), math.ceil(width * scale), name)
        for rows, per_row, width, name in CASES
    ]


def measure(scale: float) -> None:
    import torch

    warnings.simplefilter("ignore")
    torch.manual_seed(1)
    warm_up = WARM_UP_SECONDS * scale if "LD_PRELOAD" in os.environ else 0
    for case, (rows, per_row, width, name) in enumerate(scaled_cases(scale)):
        dtype, band = getattr(torch, name), rows // per_row
        columns = (torch.arange(per_row) * band + torch.randint(band, (rows, per_row))).int()
        values, b = torch.rand(rows, per_row, dtype=dtype), torch.rand(rows, width, dtype=dtype)
        offsets = torch.arange(rows + 1, dtype=torch.int32) * per_row
        a = torch.sparse_csr_tensor(offsets, columns.flatten(), values.flatten(), (rows, rows))
        began = time.perf_counter()
        while case == 0 and time.perf_counter() - began < warm_up:
            torch.sparse.mm(a, b)
        print(f"case {case}", file=sys.stderr, flush=True)
        times = []
        for _ in range(REPEATS):
            began = time.perf_counter()
            c = torch.sparse.mm(a, b)
            times.append(time.perf_counter() - began)
        picked = slice(0, rows, max(rows // 20, 1))
        wanted = (values[picked, :, None].double() * b[columns[picked].long()]).sum(1)
        error = ((c[picked] - wanted).abs().max() / wanted.abs().max()).item()
        if not error < LARGEST_ERRORS[name]:
            sys.exit(f"case {case} is WRONG: relative error {error}")
        print(statistics.median(times[2:]), flush=True)


def child(**variables: str) -> tuple[list[float], str]:
    """The seconds of each case, and the log."""
    environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_CORETYPE"}
    command = [os.environ.get("ULMSTEST_PYTHON", sys.executable), *sys.argv, "--worker"]
    done = subprocess.run(command, env=environment | variables, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"failed with {done.returncode}: {done.stderr[-2000:]}")
    return [float(line) for line in done.stdout.splitlines()], done.stderr


def compare(build: Path, scale: float) -> list[dict[str, Any]]:
    plain, _ = child()
    ulms, log = child(LD_PRELOAD=str(build / "libulms.so"), ULMS_LOG_LEVEL="INFO")
    rows = []
    logs = re.split(r"^case \d+$", log, flags=re.MULTILINE)[1:]
    for case, before, after, lines in zip(scaled_cases(scale), plain, ulms, logs, strict=True):
        offloads = sum("mkl_sparse" in line and "GPU" in line for line in lines.splitlines())
        print(
            *case, f"MKL {1e3 * before:.3f} ms, ULMS {1e3 * after:.3f} ms, {offloads} of {REPEATS} on the GPU"
        )
        rows.append({"case": case, "cpu": before, "ulms": after, "offloads": offloads, "calls": REPEATS})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="the build folder")
    add("--scale", type=float, default=1, help="multiplies every size")
    add("--json", type=Path, help="also write the results here")
    add("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        measure(options.scale)
        return
    rows = compare(options.build.resolve(), options.scale)
    if options.json:
        options.json.write_text(json.dumps(rows))


if __name__ == "__main__":
    main()
