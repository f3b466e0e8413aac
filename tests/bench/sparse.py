"""Whole-call times of an unmodified torch.sparse.mm, without and with the shim.

usage: sparse.py BUILD_FOLDER [--log].
The shim's own decisions apply, with the user's profile if there is one.
"""

import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

# rows, entries in each, dense columns, element type
CASES = [
    (20000, 400, 2048, "float32"),
    (20000, 200, 512, "float32"),
    (20000, 200, 512, "float64"),
    (50000, 32, 256, "float32"),
    (50000, 4, 256, "float32"),
    (20000, 200, 32, "float32"),
    (20000, 200, 4, "float32"),
    (500, 10, 16, "float32"),
]
WARM_UP_SECONDS = 3  # the GPU starts only once the time lost without it would have paid for that
REPEATS = 7


def measure(warm_up: float) -> None:
    import torch

    warnings.simplefilter("ignore")
    torch.manual_seed(1)
    for case, (rows, per_row, width, name) in enumerate(CASES):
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
        picked = slice(0, rows, rows // 20)
        wanted = (values[picked, :, None].double() * b[columns[picked].long()]).sum(1)
        error = ((c[picked] - wanted).abs().max() / wanted.abs().max()).item()
        print(json.dumps({"seconds": sorted(times[2:])[len(times[2:]) // 2], "error": error}), flush=True)


def child(warm_up: float, **variables: str) -> tuple[list[dict[str, float]], str]:
    environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_CORETYPE"}
    command = [os.environ.get("ULMSTEST_PYTHON", "python3"), __file__, "--measure", str(warm_up)]
    done = subprocess.run(command, env=environment | variables, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"failed with {done.returncode}: {done.stderr[-2000:]}")
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def main(build: Path) -> None:
    plain, _ = child(0)
    shimmed, log = child(WARM_UP_SECONDS, LD_PRELOAD=str(build / "libulms.so"), ULMS_LOG_LEVEL="INFO")
    print("  rows per row width     type    MKL ms   ULMS ms speed-up  on GPU  error")
    for case, before, after, lines in zip(CASES, plain, shimmed, log.split("case ")[1:], strict=False):
        offloads = sum("mkl_sparse" in line and "GPU" in line for line in lines.splitlines())
        alone, helped = before["seconds"] * 1e3, after["seconds"] * 1e3
        shape = "{:6} {:7} {:5} {:>8}".format(*case)
        times = f"{alone:9.3f} {helped:9.3f} {alone / helped:8.2f}"
        print(f"{shape} {times}  {offloads} of {REPEATS}  {after['error']:.0e}")
        if offloads and "--log" in sys.argv:
            print([line for line in lines.splitlines() if "mkl_sparse" in line][-1])


if sys.argv[1] == "--measure":
    measure(float(sys.argv[2]))
else:
    main(Path(sys.argv[1]).resolve())
