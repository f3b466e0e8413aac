"""Times each LAPACK routine with and without ULMS, alternately in one process. Results are checked."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

import numpy as np
from fortran import Lapack
from lapack import earn_the_start, input_matrix
from numpy.typing import NDArray

Array = NDArray[Any]
# The arguments, and what must agree between the two sides after a call.
Case = tuple[list[Any], Callable[[], Array]]

ORDERS = {
    **dict.fromkeys(["gels", "gelsd", "gelsy", "ormqr"], 3000),
    "gelss": 1000,
    **dict.fromkeys(["getri", "trtri", "gecon", "pocon", "trcon", "sytrf", "sysv", "sycon"], 6000),
    **dict.fromkeys(["syevr", "syevx", "sygvd", "sygvx", "sygst"], 4000),
    **dict.fromkeys(["pptrf", "pptri", "spevd"], 3000),
    **dict.fromkeys(["syrk", "gemmt"], 6000),
    "geqp3": 4000,
    "sygv": 1500,
    "geev": 3500,
}
CHECKED = ["getrf", "gesv", "potrf", "geqrf", "orgqr", "sytrf", "syevd", "gesdd"]
SWEEP = [64, 128, 256, 512, 1024]


def least_squares(lapack: Lapack, name: str, n: int) -> Case:
    """Ten rows for three columns. ormqr has as many columns as reflectors; the others one."""
    m = 10 * n // 3
    a, b = lapack.general(m, n), lapack.general(m, n if name == "ormqr" else 1)
    rank, vector = np.zeros(1, np.int32), np.zeros(n, np.int32 if name == "gelsy" else float)
    if name == "ormqr":
        lapack("geqrf", m, n, a, vector)
    arguments = {"gels": ["N", m, n, 1, a, b], "ormqr": ["L", "T", m, n, n, a, vector, b]}
    return arguments.get(name, [m, n, 1, a, b, vector, 1e-10, rank]), lambda: b[:n, 0]


def linear(lapack: Lapack, name: str, n: int) -> Case:
    a = input_matrix(lapack, "potrf" if name[:2] in ("po", "tr") else "gesv", n)
    pivots, rcond, tau, b = np.zeros(n, np.int32), np.zeros(1), np.zeros(n), lapack.general(n, 2)
    factoring: dict[str, list[Any]] = {
        "getrf": [n, n, a, pivots],
        "potrf": ["L", n, a],
        "sytrf": ["L", n, a, pivots],
        "geqrf": [n, n, a, tau],
        "geqp3": [n, n, a, pivots, tau],
    }
    first = {"getri": "getrf", "gecon": "getrf", "pocon": "potrf", "sycon": "sytrf", "orgqr": "geqrf"}.get(
        name
    )
    if first:
        lapack(first, *factoring[first])
    if name == "sygst":
        return [1, "L", n, a, input_matrix(lapack, "potrf", n)], lambda: a[-1]
    arguments = factoring | {
        "gesv": [n, 2, a, pivots, b],
        "sysv": ["L", n, 2, a, pivots, b],
        "getri": [n, a, pivots],
        "trtri": ["L", "N", n, a],
        "orgqr": [n, n, n, a, tau],
        "gecon": ["1", n, a, 1.0, rcond],
        "pocon": ["L", n, a, 1.0, rcond],
        "trcon": ["1", "L", "N", n, a, rcond],
        "sycon": ["L", n, a, pivots, 1.0, rcond],
    }
    return arguments[name], lambda: rcond if "con" in name else b[:, 0] if "sv" in name else a[-1]


def spectral(lapack: Lapack, name: str, n: int) -> Case:
    """A subset is the 50 largest pairs."""
    a, b, z = lapack.general(n, n), input_matrix(lapack, "potrf", n), np.zeros((n, n), order="F")
    values, imaginary, found = np.zeros(n), np.zeros(n), np.zeros(1, np.int32)
    subset = [0.0, 0.0, n - 49, n, 0.0, found, values, z]
    arguments: dict[str, list[Any]] = {
        "syevd": ["V", "L", n, a, values],
        "syevr": ["V", "I", "L", n, a, *subset, np.zeros(2 * n, np.int32)],
        "syevx": ["V", "I", "L", n, a, *subset],
        "sygv": [1, "V", "L", n, a, b, values],
        "sygvd": [1, "V", "L", n, a, b, values],
        "sygvx": [1, "V", "I", "L", n, a, b, *subset],
        "gesdd": ["S", n, n, a, values, b, z],
        "geev": ["N", "V", n, a, values, imaginary, b, z],
    }
    return arguments[name], lambda: np.sort(values)


def packed(lapack: Lapack, name: str, n: int) -> Case:
    a, values = input_matrix(lapack, "potrf", n)[np.tri(n, dtype=bool)], np.zeros(n)
    if name == "spevd":
        return ["V", "U", n, a, values, np.zeros((n, n), order="F")], lambda: values
    if name == "pptri":
        lapack("pptrf", "U", n, a)
    return ["U", n, a], lambda: a[-n:]


def triangular_product(lapack: Lapack, name: str, n: int) -> Case:
    a, b, c = (lapack.general(n, n) for _ in range(3))
    arguments = ["L", "N", n, n, -1.0, a] if name == "syrk" else ["L", "N", "T", n, n, -1.0, a, b]
    return [*arguments, 1.0, c], lambda: c[-1]


MAKERS = {
    "gels|orm": least_squares,
    "^.p": packed,
    "syrk|gemmt": triangular_product,
    "ev|gv|sdd": spectral,
    "": linear,
}


def timer(lapack: Lapack, name: str, n: int) -> Callable[[bool], tuple[float, Array]]:
    """A function that times a call, past the shim or through it, and returns its result."""
    make = next(maker for pattern, maker in MAKERS.items() if re.search(pattern, name))
    arguments, result = make(lapack, name, n)
    originals = [(word, word.copy("F")) for word in arguments if isinstance(word, np.ndarray)]
    arguments += lapack.workspace(name, *arguments)
    calls = {direct: lapack.bind(name, *arguments, direct=direct) for direct in (False, True)}

    def once(direct: bool) -> tuple[float, Array]:
        for word, original in originals:
            word[...] = original
        start = time.perf_counter()
        info = calls[direct]()
        seconds = time.perf_counter() - start
        if info and make is not triangular_product:  # BLAS has no info
            sys.exit(f"d{name} {n}: info {info}")
        return seconds, result().copy()

    return once


def compare(lapack: Lapack, name: str, n: int, budget: float) -> tuple[float, float]:
    """Median seconds on the CPU alone and under ULMS. A CPU call that outlasts the budget is made once."""
    once = timer(lapack, name, n)
    cpu: list[float] = []
    ulms: list[float] = []
    while not cpu or (sum(cpu) < budget and len(cpu) < 100):
        seconds, expected = once(True)
        cpu.append(seconds)
        for _ in range(3 if len(cpu) == 1 else 1):
            seconds, actual = once(False)
            ulms.append(seconds)
        if not abs(actual - expected).max() <= 1e-6 * abs(expected).max():
            sys.exit(f"d{name} {n}: the two sides disagree")
    return statistics.median(cpu), statistics.median(ulms)


def time_checks(lapack: Lapack, name: str, n: int) -> None:
    once = timer(lapack, name, n)
    print(f"call d{name} {min(once(False)[0] for _ in range(4))}", file=sys.stderr, flush=True)


def child(options: argparse.Namespace) -> None:
    lapack = Lapack("d", sealed=True)
    if "ULMS_OFFLOAD" not in os.environ:
        earn_the_start(lapack)
    for name in options.only or (CHECKED if options.part == "checks" else ORDERS):
        if not hasattr(lapack.own, f"d{name}_"):
            print(f"OpenBLAS lacks d{name}", file=sys.stderr)
        elif options.part == "checks":
            time_checks(lapack, name, int(4096 * options.scale))
        elif options.part == "sweep":
            ratios = (np.divide(*compare(lapack, name, n, 0.1)) for n in SWEEP)
            print(f"d{name:6}", *(f"{ratio:8.2f}" for ratio in ratios), flush=True)
        else:
            n = int(ORDERS[name] * options.scale)
            cpu, ulms = compare(lapack, name, n, 0.3)
            print(f"d{name:6}{n:6}{1e3 * cpu:10.1f}{1e3 * ulms:10.1f}{cpu / ulms:9.1f}x", flush=True)


def print_checks(log: str) -> None:
    for name, call in re.findall(r"^call (\w+) (\S+)", log, re.MULTILINE):
        check = min(map(float, re.findall(rf"{name}: checked in (\d+) us", log))) / 1e3
        print(f"{name:7}{1e3 * float(call):10.2f}{check:10.2f}{check / float(call) / 10:9.1f}%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument(
        "part", choices=["large", "sweep", "checks"], help="large calls, smaller ones, or the checks' share"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="such as getri")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the orders")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        child(options)
        return
    variables = {name: value for name, value in os.environ.items() if name != "OPENBLAS_CORETYPE"}
    variables["LD_PRELOAD"] = str(options.build.resolve() / "libulms.so")
    variables["ULMS_RESIDENT"] = "off"  # every call moves its operands
    if options.part == "checks":
        variables |= {"ULMS_LOG_LEVEL": "DEBUG", "ULMS_OFFLOAD": "always"}
    headings = {
        "large": "        order    CPU ms   ULMS ms  speed-up",
        "checks": "          call ms  check ms",
    }
    print(headings.get(options.part, "speed-up" + "".join(f"{n:8} " for n in SWEEP)), flush=True)
    done = subprocess.run(
        [sys.executable, *sys.argv, "--child"], env=variables, stderr=subprocess.PIPE, text=True, check=False
    )
    if options.part == "checks" and not done.returncode:
        print_checks(done.stderr)
    else:
        print(done.stderr[-2000:], end="", file=sys.stderr)
    sys.exit(done.returncode)


if __name__ == "__main__":
    main()
