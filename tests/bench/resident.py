"""What the hardware allows: cuSOLVER on resident data, and transfers from pinned memory."""

import ctypes
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

UP, DOWN, LOWER, VECTORS = 1, 2, 0, 1


class Cuda:
    def __init__(self, most_bytes: int) -> None:
        folder = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64")
        self.runtime, self.solver = (
            ctypes.CDLL(str(min(folder.glob(f"lib{name}.so.*")))) for name in ("cudart", "cusolver")
        )
        self.handle, self.pinned = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cusolverDnCreate", ctypes.byref(self.handle))
        self.call("cudaMallocHost", ctypes.byref(self.pinned), ctypes.c_size_t(most_bytes))
        self.a, self.b, self.vector, self.info = map(self.allocate, (most_bytes, 1 << 20, 1 << 20, 4))

    def call(self, name: str, *arguments: object) -> None:
        status = getattr(self.runtime if name.startswith("cuda") else self.solver, name)(*arguments)
        if status:
            raise RuntimeError(f"{name} returned {status}")

    def allocate(self, size: int) -> ctypes.c_void_p:
        memory = ctypes.c_void_p()
        self.call("cudaMalloc", ctypes.byref(memory), ctypes.c_size_t(size))
        return memory

    def work(self, routine: str, *arguments: object) -> tuple[ctypes.c_void_p, int]:
        count = ctypes.c_int()
        self.call(f"cusolverDnD{routine}_bufferSize", self.handle, *arguments, ctypes.byref(count))
        return self.allocate(8 * count.value + 8), count.value

    def steps(self, routine: str, n: int) -> list[tuple[object, ...]]:
        a, vector = self.a, self.vector
        if routine == "gesv":
            work, _ = self.work("getrf", n, n, a, n)
            return [("getrf", n, n, a, n, work, vector), ("getrs", 0, n, 2, a, n, vector, self.b, n)]
        if routine == "geqrf":
            return [(routine, n, n, a, n, vector, *self.work(routine, n, n, a, n))]
        arguments = (LOWER, n, a, n) if routine == "potrf" else (VECTORS, LOWER, n, a, n, vector)
        return [(routine, *arguments, *self.work(routine, *arguments))]

    def best_of_three(self, action: Callable[[], None], prepare: Callable[[], None] = lambda: None) -> float:
        times = []
        for _ in range(3):
            prepare()
            self.call("cudaDeviceSynchronize")
            start = time.perf_counter()
            action()
            self.call("cudaDeviceSynchronize")
            times.append(time.perf_counter() - start)
        return min(times)

    def measure(self, routine: str, matrix: NDArray[Any]) -> dict[str, float]:
        """Seconds for the kernels, and for moving what the routine reads up and what it writes down."""
        steps, whole = self.steps(routine, len(matrix)), matrix.nbytes
        ctypes.memmove(self.pinned, matrix.ctypes.data, whole)

        def upload(size: int = whole) -> None:
            self.call("cudaMemcpy", self.a, self.pinned, ctypes.c_size_t(size), UP)

        def compute() -> None:
            for name, *arguments in steps:
                self.call(f"cusolverDnD{name}", self.handle, *arguments, self.info)

        def transfer() -> None:
            upload(whole // 2 if routine in ("potrf", "syevd") else whole)
            size = whole // 2 if routine == "potrf" else whole
            self.call("cudaMemcpy", self.pinned, self.a, ctypes.c_size_t(size), DOWN)

        return {"kernels": self.best_of_three(compute, upload), "transfers": self.best_of_three(transfer)}
