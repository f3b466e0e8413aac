"""Times the main LAPACK routines with and without ULMS, and their floor. Every result is checked."""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

import harness
import numpy as np
from fortran import Lapack
from numpy.typing import NDArray
from resident import Cuda

Array = NDArray[Any]
Orders = dict[str, int]  # by routine
Times = dict[str, float]
Steps = tuple[Callable[[], None], Callable[[], int], Callable[[], float]]

ORDERS = {"gesv": 8192, "potrf": 8192, "geqrf": 4096, "syevd": 4096, "gesdd": 4096}


def input_matrix(lapack: Lapack, name: str, n: int) -> Array:
    a: Array = lapack.general(n, n)
    if name not in ("potrf", "syevd"):
        return a
    # Mirrored in blocks, which is many times quicker than adding the transpose.
    for i in range(0, n, 256):
        a[i : i + 256, i + 256 :] = a[i + 256 :, i : i + 256].T
        a[i : i + 256, i : i + 256] += a[i : i + 256, i : i + 256].T
    a[np.diag_indices(n)] += 2 * n**0.5
    return a


def error(a: Array, x: Array, product: Array) -> float:
    """The backward error, given the product of the factors with x."""
    return float(np.linalg.norm(product - a @ x) / (np.linalg.norm(a) * np.linalg.norm(x)))


def lapack_case(lapack: Lapack, name: str, a: Array) -> Steps:
    """Functions that restore the input, make the call and give the error."""
    n, x = len(a), lapack.general(len(a), 1)[:, 0]
    f, b, vector = np.empty_like(a), np.empty((n, 2), order="F"), np.zeros(n)
    u, vt = (np.empty_like(a) for _ in range(2))

    def reflected(y: Array) -> Array:
        for i in reversed(range(n)):
            v = np.concatenate([[1], f[i + 1 :, i]])
            y[i:] -= vector[i] * (v @ y[i:]) * v
        return y

    def squared(lower: Array) -> Array:
        return np.asarray(lower @ (lower.T @ x))

    arguments, check = {
        # With one right-hand side, some versions of OpenBLAS use one thread.
        "gesv": ((n, 2, f, np.zeros(n, np.int32), b), lambda: error(a, b[:, 0], x)),
        "potrf": (("L", n, f), lambda: error(a, x, squared(np.triu(f.T).T))),
        "geqrf": ((n, n, f, vector), lambda: error(a, x, reflected(np.tril(f.T).T @ x))),
        "syevd": (("V", "L", n, f, vector), lambda: error(a, x, f @ (vector * (f.T @ x)))),
        "gesdd": (("S", n, n, f, vector, u, vt), lambda: error(a, x, u @ (vector * (vt @ x)))),
    }[name]

    def restore() -> None:
        f[...], b[...] = a, x[:, None]

    return restore, lapack.bind(name, *arguments, *lapack.workspace(name, *arguments)), check


def earn_the_start(lapack: Lapack) -> None:
    """Makes calls that look long but end at the second column, until ULMS has judged starting worthwhile."""
    n = 12288
    a = np.zeros((n, n), order="F")
    np.fill_diagonal(a, 1)
    for _ in range(15):
        a[:2, :2] = [[1, 2], [2, 1]]
        lapack("potrf", "L", n, a)
        time.sleep(0.15)


def time_calls(lapack: Lapack, name: str, a: Array, calls: int) -> float:
    """The best time."""
    restore, call, check = lapack_case(lapack, name, a)
    # NumPy has an OpenBLAS of its own, whose threads spin for a while after the last check.
    time.sleep(0.2)
    times = []
    for _ in range(calls):
        restore()
        start = time.perf_counter()
        info = call()
        times.append(time.perf_counter() - start)
    backward_error = check()
    if info or not backward_error < 1e-13:
        sys.exit(f"d{name} is WRONG: info {info}, backward error {backward_error}")
    return min(times)


def child(side: str, orders: Orders) -> None:
    lapack, times = Lapack("d"), Times()
    if side == "ulms" and "ULMS_OFFLOAD" not in os.environ:
        earn_the_start(lapack)
    cuda = Cuda(8 * max(orders.values()) ** 2) if side == "floor" else None
    for name, n in orders.items():
        a = input_matrix(lapack, name, n)
        if cuda:
            times[name] = sum(cuda.measure(name, a).values())
        else:
            times[name] = time_calls(lapack, name, a, calls=4 if side == "ulms" else 2)
    print(json.dumps(times))


def measure(side: str, orders: Orders, **settings: Any) -> Times:
    if not orders:
        return {}
    command = [sys.executable, __file__, "--child", json.dumps([side, orders])]
    done = harness.run(command, preload=side == "ulms", **settings)
    print(done.stderr[-2000:], end="", file=sys.stderr)
    if done.report:
        print("(GPU, CPU) calls:", *(f"{name} {done.routes(name)}" for name in done.report["routines"]))
    times: Times = json.loads(done.stdout)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="the build folder")
    add("--only", nargs="+", choices=ORDERS, default=ORDERS)
    add("--scale", type=float, default=1, help="multiplies the orders")
    add("--simulated", action="store_true", help="tries the benchmark without a GPU")
    add("--json", type=Path, help="also write the results here")
    options = parser.parse_args()
    os.environ["ULMSTEST_BUILD"] = str(options.build.resolve())
    os.environ.pop("OPENBLAS_CORETYPE", None)
    orders = {name: max(int(ORDERS[name] * options.scale), 1) for name in options.only}
    settings = {"devices": "sim:1", "offload": "always"} if options.simulated else {}
    with_floor = {name: n for name, n in orders.items() if name != "gesdd" and not options.simulated}
    sides = {
        "ulms": measure("ulms", orders, **settings),
        "floor": measure("floor", with_floor),
        "cpu": measure("cpu", orders),
    }
    rows = []
    for name, n in orders.items():
        seconds = {side: times[name] for side, times in sides.items() if name in times}
        print(f"d{name} {n}:", ", ".join(f"{side} {1e3 * each:.1f} ms" for side, each in seconds.items()))
        rows.append({"routine": f"d{name}", "order": n} | seconds)
    if options.json:
        options.json.write_text(json.dumps(rows))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        child(*json.loads(sys.argv[2]))
    else:
        main()
