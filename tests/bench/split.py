"""Times dpotrf and dgesv on one card, whole and within a small budget. Needs NumPy and OpenBLAS.

Every result is checked with a probe vector, on the CPU.
"""

import argparse
import json
import os
import re
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

import harness
import numpy as np
from fortran import Lapack
from hardware import describe_gpu
from numpy.typing import NDArray

Array = NDArray[Any]
Results = dict[str, dict[str, float]]

GIB = 1 << 30
LARGEST_ERROR = 1e-10
COLUMNS_IN_SHARE = 256


def fill(a: Array) -> None:
    def fill_columns(first: int) -> None:
        columns = a.T[first : first + COLUMNS_IN_SHARE]
        generator = np.random.default_rng(first)
        for column in columns:
            generator.random(out=column)
            column -= 0.5

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(fill_columns, range(0, len(a), COLUMNS_IN_SHARE)))


def times_triangle(lapack: Lapack, options: str, a: Array, x: Array) -> Array:
    product = x.copy()
    lapack.bind("trmv", *options, len(a), a, product, 1, direct=True)()
    return product


def difference(actual: Array, expected: Array) -> float:
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def timed(lapack: Lapack, routine: str, *arguments: object) -> float:
    call = lapack.bind(routine, *arguments)
    start = time.perf_counter()
    if info := call():
        sys.exit(f"d{routine} gave info {info}")
    return time.perf_counter() - start


def potrf(lapack: Lapack, a: Array, x: Array) -> tuple[float, float]:
    """The time and the error."""
    n, image = len(a), np.zeros_like(x)
    a[np.diag_indices(n)] += n**0.5 + 1
    lapack.bind("symv", "L", n, 1.0, a, x, 1, 0.0, image, 1, direct=True)()
    seconds = timed(lapack, "potrf", "L", n, a)
    return seconds, difference(times_triangle(lapack, "LNN", a, times_triangle(lapack, "LTN", a, x)), image)


def gesv(lapack: Lapack, a: Array, x: Array) -> tuple[float, float]:
    """The factors must give A's image of both the probe and the solution."""
    n, image, pivots = len(a), np.zeros_like(x), np.zeros(len(a), np.int32)
    lapack.bind("gemv", "N", n, n, 1.0, a, x, 1, 0.0, image, 1, direct=True)()
    solution = image.copy()
    seconds = timed(lapack, "gesv", n, 1, a, pivots, solution.reshape(n, 1))
    for row, pivot in enumerate(pivots - 1):
        image[row], image[pivot] = image[pivot], image[row]
    products = (times_triangle(lapack, "LNU", a, times_triangle(lapack, "UNN", a, v)) for v in (x, solution))
    return seconds, float(np.max([difference(product, image) for product in products]))


def work(order: int, repeats: int) -> None:
    lapack, a = Lapack("d", sealed=True), np.empty((order, order), order="F")
    x = np.random.default_rng(1).random(order) - 0.5
    results: Results = {}
    for routine in (potrf, gesv):
        runs = []
        for _ in range(repeats):
            fill(a)
            runs.append(routine(lapack, a, x))
        seconds, errors = np.transpose(runs)
        peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        results[routine.__name__] = {
            "first": seconds[0],
            "best": seconds.min(),
            "error": errors.max(),
            "extra_bytes": peak - a.nbytes,
        }
    print(json.dumps(results))


def measure(label: str, order: int, repeats: int, split: bool, **options: Any) -> Results:
    """`split` says which route the calls must take."""
    command = [sys.executable, __file__, "--order", order, "--repeats", repeats, "--worker"]
    run = harness.run(command, log_level="debug", **options)
    results: Results = json.loads(run.stdout)
    for routine, result in results.items():
        print(
            f"d{routine:6}{label:10}{result['best']:8.3f} s (first {result['first']:.3f}),"
            f" error {result['error']:.1e}, other host memory {result['extra_bytes'] / GIB:.2f} GiB"
        )
        summaries = re.findall(rf"d{routine}: (split into .*)", run.stderr)
        print(*(f"    {summary}\n" for summary in summaries), sep="", end="", flush=True)
        if not result["error"] < LARGEST_ERROR:
            sys.exit(f"d{routine} is wrong")
        if run.routes("d" + routine) != (repeats, 0) or bool(summaries) != split:
            sys.exit(f"d{routine} took another route:\n{run.stderr[-3000:]}")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", default="build", help="the build folder")
    parser.add_argument("--order", type=int, default=32768)
    parser.add_argument("--budget", type=float, default=3, help="of GPU memory, in GiB")
    parser.add_argument("--repeats", type=int, default=2, help="the first includes starting the GPU")
    parser.add_argument("--simulated", action="store_true", help="tries the benchmark without a GPU")
    parser.add_argument("--json", type=Path, help="also write the results here")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        work(options.order, options.repeats)
        return

    os.environ["ULMSTEST_BUILD"] = str(Path(options.build).resolve())
    memory = 4 * GIB if options.simulated else describe_gpu()[1]
    if not memory:
        sys.exit("there is no GPU; --simulated tries the benchmark without one")
    device: dict[str, Any] = (
        {"devices": "sim:1", "sim_memory": memory, "offload": "always"}
        if options.simulated
        else {"devices": 0}
    )
    factor = f"{100 * options.budget * GIB / memory:.6f}%"
    split = measure("split", options.order, options.repeats, True, gpu_memory_factor=factor, **device)
    whole = measure("whole", options.order, options.repeats, False, **device)
    if options.json:
        options.json.write_text(
            json.dumps({"order": options.order, "budget_gib": options.budget, "split": split, "whole": whole})
        )


if __name__ == "__main__":
    main()
