"""A plain NumPy program that knows nothing of ULMS: it times a product and checks the result.

It takes the arguments of tools/sample.c and prints the same lines.
"""

import argparse
import sys
import time

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(prog="ulms-sample", description="Times and checks an N x N product.")
    parser.add_argument("n", type=int, metavar="N")
    parser.add_argument("seconds", type=float, nargs="?", default=0, metavar="SECONDS")
    options = parser.parse_args()
    n = options.n
    if n < 1:
        parser.error("N must be at least 1")
    print(f"BLAS: that of NumPy {np.__version__}")

    # Small integers, never 0, keep every sum exact.
    random = np.random.default_rng(0)
    a, b, c, x = (2.0 * random.integers(4, size=shape) - 3 for shape in [(n, n), (n, n), (n, n), n])
    times: list[float] = []
    begin = time.perf_counter()
    while len(times) < 2 or time.perf_counter() - begin < options.seconds:
        c.reshape(-1)[::61] = np.nan  # a call that did nothing must not pass on its predecessor's result
        start = time.perf_counter()
        np.matmul(a, b, out=c)
        times.append(time.perf_counter() - start)
    correct = np.array_equal(c @ x, a @ (b @ x))
    print(
        f"dgemm {n}: first call {times[0]:.4g} s, best of {len(times)} {min(times):.4g} s "
        f"({2e-9 * n**3 / min(times):.1f} GFLOP/s), result {'correct' if correct else 'WRONG'}"
    )
    sys.exit(not correct)


if __name__ == "__main__":
    try:
        main()
    except MemoryError:
        sys.exit("ulms-sample: not enough memory for matrices of this size")
