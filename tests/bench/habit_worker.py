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


def repeated(call: Callable[[], Any], count: int) -> tuple[list[float], Any]:
    """The times and the last result. Each result lives until the next is there, as in a script."""
    seconds, result = [], None
    for _ in range(count):
        began = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - began)
    return seconds, result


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


def mixed(multiply: Multiply, order: int) -> dict[str, float]:
    """Median times of the product alone, and of it and a matrix-vector product when they take turns."""
    a, b, c = random.random((3, order, order))
    matrix, (x, y) = random.random((5000, 5000)), random.random((2, 5000))
    calls = {"gemv": lambda: multiply(matrix, x, y), "product": lambda: multiply(a, b, c)}
    calls["product"]()
    time.sleep(SETTLING_SECONDS)
    alone = statistics.median(repeated(calls["product"], ROUNDS)[0])
    c.fill(0)
    turns = [{name: repeated(call, 1)[0][0] for name, call in calls.items()} for _ in range(ROUNDS)]
    check_product(a, b, c)
    return {"alone": alone} | {name: statistics.median(turn[name] for turn in turns) for name in calls}


def product(order: int) -> list[float]:
    a = random.random((order, order))
    seconds, square = repeated(lambda: a @ a, COLD_CALLS)
    check_product(a[:10], a, square[:10])
    return seconds


def eigh(order: int) -> list[float]:
    a = random.random((order, order))
    seconds, (values, _) = repeated(lambda: np.linalg.eigh(a), COLD_CALLS)
    if not np.isclose(values.sum(), a.trace(), rtol=1e-10):
        sys.exit("wrong eigenvalues")
    return seconds


def stack(order: int) -> list[float]:
    """The times after those in which the GPU may have started."""
    a = random.random((STACKED, order, order))
    seconds, squares = repeated(lambda: a @ a, 2 * COLD_CALLS)
    check_product(a[-1], a[-1], squares[-1])
    return seconds[COLD_CALLS:]


def findings(library: str, script: str, orders: list[int]) -> dict[str, Any]:
    if script != "mixed":
        return {"calls": {"product": product, "eigh": eigh, "stack": stack}[script](*orders)}
    multiply = multiplier(library)
    return {"times": [mixed(multiply, order) for order in orders], "products": len(orders) * (2 * ROUNDS + 1)}


if __name__ == "__main__":
    print(json.dumps(findings(sys.argv[1], sys.argv[2], [int(word) for word in sys.argv[3:]])))
