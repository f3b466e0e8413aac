"""Runs Python lines for lines.py. Usage: line_worker.py [DEVICE], where a device means the hand port.

A request is a line of fields between tabs: `setup CODE`, `time CODE ANSWER`, or `explain CODE`, which asks
for ULMS's report of one run. The reply is a line of JSON.
"""

import ctypes
import json
import sys
import time
import warnings
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse.linalg
import sklearn.decomposition
import sklearn.kernel_ridge
import sklearn.linear_model
import sklearn.utils.extmath
import torch
from numpy.typing import NDArray
from port import Port, parts_of

SAMPLES = 101
DEVICE = sys.argv[1] if len(sys.argv) > 1 else ""


class Inputs:
    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)

    def general(self, rows: int, cols: int) -> NDArray[Any]:
        a = self.rng.random((rows, cols))
        a -= 0.5
        return a

    def definite(self, n: int) -> NDArray[Any]:
        a = self.general(n, n)
        # Mirrored in blocks, which is many times quicker than adding the transpose.
        for i in range(0, n, 256):
            a[i : i + 256, i + 256 :] = a[i + 256 :, i : i + 256].T
            a[i : i + 256, i : i + 256] += a[i : i + 256, i : i + 256].T
        a[np.diag_indices(n)] += 2 * n**0.5
        return a


def stepping(a: NDArray[Any], v: NDArray[Any], steps: int, period: int, part: Any) -> list[NDArray[Any]]:
    """Negates a part of the matrix now and then: an even number of times, so that every run is the same."""
    products = []
    for step in range(steps):
        if step % period == 0:
            a[part] *= -1
        products.append(a @ v)
    return [np.array(products)[:, 70], sum(products[: steps - period], v)]


def report_of(code: str, names: dict[str, Any]) -> Any:
    ulms = ctypes.CDLL(None)
    ulms.ulms_report.restype = ctypes.c_char_p
    ulms.ulms_reset()
    eval(code, names)
    return json.loads(ulms.ulms_report())


def sample(part: Any) -> list[float]:
    array = np.atleast_1d(np.asarray(part))
    places = np.unravel_index(np.linspace(0, array.size - 1, SAMPLES).astype(int), array.shape)
    return [float(value) for value in abs(array[places])]


def serve() -> None:
    tools: dict[str, Any] = {module.__name__: module for module in (scipy, sklearn, torch)}
    tools |= {"np": np, "tensor": torch.from_numpy, "stepping": stepping}
    # Some solvers are stopped after a fixed number of steps.
    warnings.filterwarnings("ignore", "Exited|Maximum number of iterations")
    inputs: dict[str, Any] = {}
    port = None
    for request in sys.stdin:
        verb, *fields = request.rstrip("\n").split("\t")
        reply = {}
        if verb == "setup":
            maker, inputs = Inputs(), {}
            exec(fields[0], tools | {"general": maker.general, "definite": maker.definite}, inputs)
            del inputs["n"]
            port = Port(DEVICE, inputs) if DEVICE else None
        elif verb == "explain":
            reply = report_of(fields[0], tools | inputs)
        else:
            start = time.perf_counter()
            result = port.run(fields[0]) if port else eval(fields[0], tools | inputs)
            seconds = time.perf_counter() - start
            answer = [sample(part) for part in parts_of(eval(fields[1], tools | {"result": result}))]
            reply = {"seconds": seconds, "answer": answer}
            del result
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve()
