#!/usr/bin/env python3
"""Times one dgemm as one call and cut into a column slice for each thread, as OpenMP programs cut it.

Also times torch.bmm if asked. Contenders run one after the other, each in a process of its own.
"""

import argparse
import ctypes
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier


def report(name: str, work: Callable[[], object], seconds: float) -> None:
    """The first third of the time is for starting the GPU and for learning."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    late = [1e3 * each for each in times[len(times) // 3 :]]
    figures = (
        f"median {statistics.median(late):7.1f}, mean {statistics.mean(late):7.1f}, worst {max(late):7.1f}"
    )
    print(f"  {name:10} {figures} ms, of {len(late)} runs", flush=True)


def warm_up(work: Callable[[], object]) -> None:
    """Long enough for the calls to pay for starting the GPU, and for it to start."""
    began = time.perf_counter()
    while "LD_PRELOAD" in os.environ and time.perf_counter() - began < 3:
        work()


def time_slices(options: argparse.Namespace) -> None:
    import numpy as np

    order, threads = options.order, options.threads
    # The count is set behind ULMS's back, as in a program that links a single-threaded BLAS.
    blas = next(Path(np.__file__).parent.parent.glob("numpy.libs/libscipy_openblas64_*"))
    set_blas_threads = ctypes.CDLL(str(blas)).scipy_openblas_set_num_threads64_
    rng = np.random.default_rng(1)
    a, b, c = (rng.random((order, order)).T for _ in range(3))
    probe = rng.random(order)
    together = Barrier(threads)

    def compute_slice(index: int) -> None:
        columns = slice(order * index // threads, order * (index + 1) // threads)
        together.wait()
        np.matmul(a, b[:, columns], out=c[:, columns])

    warm_up(lambda: np.matmul(a, b, out=c))
    report("one call", lambda: np.matmul(a, b, out=c), options.seconds)
    c[:] = 0
    set_blas_threads(1)
    with ThreadPoolExecutor(threads) as pool:
        report(f"{threads} slices", lambda: list(pool.map(compute_slice, range(threads))), options.seconds)
    np.testing.assert_allclose(c @ probe, a @ (b @ probe), rtol=1e-10)


def time_bmm(options: argparse.Namespace) -> None:
    import torch

    a, b = (torch.rand(options.bmm, options.order, options.order) for _ in range(2))
    warm_up(lambda: torch.bmm(a, b))
    report("torch.bmm", lambda: torch.bmm(a, b), options.seconds)
    torch.testing.assert_close(torch.bmm(a, b)[-1].sum(1), a[-1] @ b[-1].sum(1), rtol=1e-4, atol=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="the build folder")
    add("--order", type=int, default=4800)
    add("--threads", type=int, default=16)
    add("--bmm", type=int, metavar="COUNT", help="instead, torch.bmm of so many float32 matrices")
    add("--seconds", type=float, default=1.5, help="for each figure with ULMS; plain ones take three runs")
    add("--python", default=os.environ.get("ULMSTEST_PYTHON", sys.executable))
    add("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    library = options.build.resolve() / "libulms.so"
    if not library.exists():
        parser.error(f"{options.build} holds no libulms.so")
    if options.worker:
        (time_bmm if options.bmm else time_slices)(options)
        return
    command = [options.python, __file__, *sys.argv[1:], "--worker"]
    print("plain", flush=True)
    subprocess.run([*command, "--seconds=0"], check=True)
    print("ulms", flush=True)
    subprocess.run(
        command, env={**os.environ, "LD_PRELOAD": str(library), "ULMS_RESIDENT": "off"}, check=True
    )


if __name__ == "__main__":
    main()
