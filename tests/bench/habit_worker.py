"""One process of habits.py. Usage: habit_worker.py LIBRARY SCRIPT ORDER... Prints its times as JSON."""

import ctypes
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Multiply = Callable[[Array, Array, Array], object]
COLD_CALLS, STACKED, ROUNDS = 8, 80, 21
SETTLING_SECONDS = 0.3  # longer than any library's threads spin
random = np.random.default_rng(0)


def timed(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def check_product(a: Array, b: Array, c: Array) -> None:
    """Without a BLAS."""
    if not np.allclose(c.sum(axis=1), np.einsum("ij,j->i", a, b.sum(axis=1)), rtol=1e-10):
        sys.exit("a wrong product")


def multiplier(library: str) -> Multiply:
    """It takes square matrices, or a square matrix and a vector."""
    if library == "numpy":
        return lambda a, b, c: np.matmul(a, b, out=c)
    if library == "torch":
        import torch

        return lambda a, b, c: torch.matmul(torch.from_numpy(a), torch.from_numpy(b), out=torch.from_numpy(c))
    blas, row_major, plain, one, zero = ctypes.CDLL(None), 101, 111, ctypes.c_double(1), ctypes.c_double(0)

    def multiply(a: Array, b: Array, c: Array) -> object:
        n, (x, y, z) = len(a), (ctypes.c_void_p(array.ctypes.data) for array in (a, b, c))
        if b.ndim == 1:
            return blas.cblas_dgemv(row_major, plain, n, n, one, x, n, y, 1, zero, z, 1)
        return blas.cblas_dgemm(row_major, plain, plain, n, n, n, one, x, n, y, n, zero, z, n)

    return multiply


def mixed(multiply: Multiply, order: int) -> dict[str, list[float]]:
    """For each side, the median time in a loop of its own and when the two take turns."""
    a, b, c = random.random((3, order, order))
    matrix, (x, y) = random.random((5000, 5000)), random.random((2, 5000))
    calls = {"GPU": lambda: multiply(a, b, c), "CPU": lambda: multiply(matrix, x, y)}
    calls["GPU"]()
    times = {}
    for side, call in calls.items():
        time.sleep(SETTLING_SECONDS)
        times[side] = [statistics.median(timed(call) for _ in range(ROUNDS))]
    c.fill(0)
    turns = [{side: timed(call) for side, call in calls.items()} for _ in range(ROUNDS)]
    check_product(a, b, c)
    return {side: [*alone, statistics.median(turn[side] for turn in turns)] for side, alone in times.items()}


def product(order: int) -> list[float]:
    a, results = random.random((order, order)), {}
    seconds = [timed(lambda: results.update(last=a @ a)) for _ in range(COLD_CALLS)]
    check_product(a[:10], a, results["last"][:10])
    return seconds


def eigh(order: int) -> list[float]:
    a, results = random.random((order, order)), {}
    seconds = [timed(lambda: results.update(last=np.linalg.eigh(a))) for _ in range(COLD_CALLS)]
    if not np.isclose(results["last"][0].sum(), a.trace(), rtol=1e-10):
        sys.exit("wrong eigenvalues")
    return seconds


def stack(order: int) -> list[float]:
    """The times after those in which the GPU may have started."""
    a, results = random.random((STACKED, order, order)), {}
    seconds = [timed(lambda: results.update(last=a @ a)) for _ in range(2 * COLD_CALLS)]
    check_product(a[-1], a[-1], results["last"][-1])
    return seconds[COLD_CALLS:]


def findings(library: str, script: str, orders: list[int]) -> dict[str, Any]:
    if script != "mixed":
        return {"calls": {"product": product, "eigh": eigh, "stack": stack}[script](*orders)}
    multiply = multiplier(library)
    return {"times": [mixed(multiply, order) for order in orders], "products": len(orders) * (2 * ROUNDS + 1)}


if __name__ == "__main__":
    print(json.dumps(findings(sys.argv[1], sys.argv[2], [int(word) for word in sys.argv[3:]])))
