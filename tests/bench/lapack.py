"""Times LAPACK with and without ULMS. Every result is checked. Needs NumPy and OpenBLAS."""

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
Case = tuple[str, str, int]  # part, routine, order
Steps = tuple[Callable[[], None], Callable[[], int | None], Callable[[], float]]

ROUTINES = {"gesv": 8192, "potrf": 8192, "geqrf": 4096, "syevd": 4096, "gesdd": 4096}
CASES = {
    "large": list(ROUTINES.items()),
    "small": [
        (name, n) for name, top in ROUTINES.items() for n in (16, 64, 256, 512, 1024, 2048) if n <= top / 4
    ],
    "once": [("potrf", 4096), ("gesv", 12288), ("syevd", 4096), ("gesdd", 3072)],
    "numpy": [
        ("solve", 4096),
        ("inv", 4096),
        ("cholesky", 4096),
        ("qr", 2048),
        ("eigh", 2048),
        ("svd", 2048),
    ],
}


def input_matrix(lapack: Lapack, name: str, n: int) -> Array:
    a: Array = lapack.general(n, n)
    if name not in ("potrf", "syevd", "cholesky", "eigh"):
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


def numpy_case(lapack: Lapack, name: str, a: Array) -> Steps:
    a, x = a.T, lapack.general(len(a), 1)[:, 0]
    results: list[Any] = []
    check = {
        "solve": lambda y: error(a, y, x),
        "inv": lambda inverse: error(a, inverse @ x, x) / len(a),
        "cholesky": lambda lower: error(a, x, lower @ (lower.T @ x)),
        "qr": lambda qr: error(a, x, qr[0] @ (qr[1] @ x)),
        "eigh": lambda wv: error(a, x, wv[1] @ (wv[0] * (wv[1].T @ x))),
        "svd": lambda usv: error(a, x, usv[0] @ (usv[1] * (usv[2] @ x))),
    }[name]
    arguments = (a, x) if name == "solve" else (a,)
    return (
        results.clear,
        lambda: results.append(getattr(np.linalg, name)(*arguments)),
        lambda: check(results[0]),
    )


def earn_the_start(lapack: Lapack) -> None:
    """Makes calls that look long but end at the second column, until ULMS has judged starting worthwhile."""
    n = 12288
    a = np.zeros((n, n), order="F")
    np.fill_diagonal(a, 1)
    for _ in range(15):
        a[:2, :2] = [[1, 2], [2, 1]]
        lapack("potrf", "L", n, a)
        time.sleep(0.15)


def time_case(lapack: Lapack, part: str, name: str, n: int, side: str) -> dict[str, float]:
    make = numpy_case if part == "numpy" else lapack_case
    restore, call, check = make(lapack, name, input_matrix(lapack, name, n))
    most_calls = {"small": 200, "once": 1}.get(part, 4 if side == "ulms" else 2)
    # NumPy has an OpenBLAS of its own, whose threads spin for a while after the last check.
    time.sleep(0.2)
    times: list[float] = []
    began = time.perf_counter()
    while len(times) < most_calls and (
        time.perf_counter() - began < 0.15
        or len(times) < 2
        or (len(times) < 4 and sum(times) < (0.5 if part == "small" else 3))
    ):
        restore()
        start = time.perf_counter()
        info = call()
        times.append(time.perf_counter() - start)
    backward_error = check()
    if info or not backward_error < 1e-13:
        raise ArithmeticError(f"WRONG: info {info}, backward error {backward_error}")
    return {"seconds": min(times), "first": times[0]}


def child(side: str, cases: list[Case]) -> None:
    lapack = Lapack("d")
    if side == "ulms" and "ULMS_OFFLOAD" not in os.environ and cases[0][0] != "once":
        earn_the_start(lapack)
    cuda = Cuda(8 * max(n for _, _, n in cases) ** 2) if side == "resident" else None
    for part, name, n in cases:
        try:
            if cuda:
                result = cuda.measure(name, input_matrix(lapack, name, n))
            else:
                result = time_case(lapack, part, name, n, side)
        except (ArithmeticError, RuntimeError) as failure:
            print(f"{side} {name} {n}: {failure}", file=sys.stderr)
        else:
            print(json.dumps([part, name, n, result]), flush=True)


def measure(side: str, cases: list[Case], settings: dict[str, str]) -> dict[Case, dict[str, float]]:
    if not cases:
        return {}
    command = [sys.executable, __file__, "--child", json.dumps([side, cases])]
    done = harness.run(command, preload=side in ("ulms", "tiny"), check=False, **settings)
    print(done.stderr[-2000:], end="", file=sys.stderr)
    if done.report:
        routines = done.report.get("routines", {})
        print("(GPU, CPU) calls:", *(f"{name} {done.routes(name)}" for name in routines))
    return {tuple(row[:3]): row[3] for row in map(json.loads, done.stdout.splitlines())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--parts", nargs="+", choices=CASES, default=["large", "small", "numpy"])
    parser.add_argument("--only", nargs="+", metavar="NAME", help="such as potrf or eigh")
    parser.add_argument("--no-cpu", action="store_true", help="leave out the run without ULMS")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the orders")
    parser.add_argument("--set", nargs="+", default=[], metavar="SETTING=VALUE", help="such as devices=sim:1")
    options = parser.parse_args()
    os.environ["ULMSTEST_BUILD"] = str(options.build.resolve())
    os.environ.pop("OPENBLAS_CORETYPE", None)
    cases = [
        (part, name, max(int(n * options.scale), 1))
        for part in options.parts
        for name, n in CASES[part]
        if not options.only or name in options.only
    ]
    settings = dict(setting.split("=", 1) for setting in options.set)
    # A report makes ULMS look at every call, which would show in the shortest ones.
    tiny = [case for case in cases if case[0] == "small" and case[2] < 128]
    # These are a process's only call, so they include the cold start.
    once = [case for case in cases if case[0] == "once"]
    ulms = measure("ulms", [case for case in cases if case not in tiny + once], settings)
    for case in once:
        ulms |= measure("ulms", [case], settings)
    ulms |= measure("tiny", tiny, {"report": "", **settings})
    floors = measure("resident", [case for case in cases if case[0] == "large" and case[1] != "gesdd"], {})
    cpu = measure("cpu", [] if options.no_cpu else cases, {})
    # Processes differ by more than short calls do, so those get a second one on each side.
    small = [case for case in cases if case[0] == "small" and case[2] <= 512 and not options.no_cpu]
    for side, results in (("cpu", cpu), ("ulms", ulms)):
        for case, result in measure(side, small, {"report": "", **settings}).items():
            results[case] = min(results.get(case, result), result, key=lambda one: one["seconds"])

    columns = ["CPU ms", "ULMS ms", "(first)", "speed-up", "resident", "transfers", "/ floor"]
    print(f"{'':21}" + "".join(f"{column:>11}" for column in columns))
    for case in cases:
        before = cpu.get(case, {}).get("seconds", np.nan) * 1e3
        after, first = (ulms.get(case, {}).get(key, np.nan) * 1e3 for key in ("seconds", "first"))
        figures = [before, after, first, before / after]
        if case in floors:
            floor = [floors[case][key] * 1e3 for key in ("kernels", "transfers")]
            figures += [*floor, after / sum(floor)]
        print("{:6}{:9}{:6}".format(*case) + "".join(f"{figure:11.3f}" for figure in figures))
    sys.exit(len(ulms) < len(cases))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        child(*json.loads(sys.argv[2]))
    else:
        main()
