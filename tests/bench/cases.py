"""The benchmark's named sets of cases."""

import math
from dataclasses import dataclass

PEERS = ("floor", "ulms", "nvblas-tuned", "nvblas", "openblas")
GPU_PEERS = PEERS[:3]
OWN = PEERS[:2]


@dataclass(frozen=True)
class Case:
    spec: str  # as the programs take it; see case.h
    peers: tuple[str, ...] = GPU_PEERS
    device_bytes: int = 0  # all that ULMS may use; 0 for its default

    @property
    def routine(self) -> str:
        return self.spec.split(":")[0]

    @property
    def volume(self) -> int:
        return math.prod(map(int, self.spec.split(":")[1].split("x")))

    @property
    def label(self) -> str:
        routine, shape, *options = self.spec.split(":")
        sizes = shape.split("x")
        limit = [f"in {self.device_bytes / 2**30:g} GiB"] if self.device_bytes else []
        return " ".join([routine, sizes[0] if len(set(sizes)) == 1 else " × ".join(sizes), *options, *limit])


def cube(routine: str, n: int, *options: str) -> str:
    return ":".join([routine, f"{n}x{n}x{n}", *options])


DGEMM = [Case(cube("dgemm", n), PEERS) for n in (2048, 4096, 8192)] + [Case(cube("dgemm", 16384))]
PRECISIONS = [Case(cube(routine, n)) for routine in ("sgemm", "zgemm") for n in (8192, 16384)]
SHAPES = [
    Case("dgemm:5001x7013x6007:TN"),
    Case("dgemm:5001x7013x6007:NT"),
    Case("dgemm:8192x8192x256:beta=1", PEERS),
]
STRUCTURED = [Case("dsyrk:4096x4096x65536")] + [
    Case(cube(routine, 8192)) for routine in ("dtrsm", "dsymm", "dtrmm", "dsyr2k")
]
MEMORY = [
    Case(cube("dgemm", 16384, "fresh"), OWN),
    Case(cube("dgemm", 8192, "pinned"), OWN),
    Case(cube("dgemm", 16384, "pinned"), OWN),
]
STREAMED = [Case(cube("dgemm", 32768), OWN, device_bytes=3 * 8 * 32768**2 // 4)]

SETS = {
    "headline": [Case(cube("dgemm", n), PEERS) for n in (8192, 16384)],
    "dgemm": DGEMM,
    "precisions": PRECISIONS,
    "shapes": SHAPES,
    "structured": STRUCTURED,
    "memory": MEMORY,
    "streamed": STREAMED,
    "all": DGEMM + PRECISIONS + SHAPES + STRUCTURED + MEMORY + STREAMED,
}
