"""A workload (see check.h): power iteration with CuPy's own kernels and cuBLAS."""

import hashlib
import sys

import cupy
import numpy

generator = numpy.random.default_rng(0)
matrix = cupy.asarray(generator.random((2048, 2048)))
vectors = cupy.asarray(generator.random((2048, 256)))
start, end = cupy.cuda.Event(), cupy.cuda.Event()

for _ in sys.stdin:
    start.record()
    for _ in range(100):
        vectors = cupy.tanh(matrix @ vectors * 1e-3) + vectors[::-1] * 0.25
    end.record()
    end.synchronize()
    print("seconds", cupy.cuda.get_elapsed_time(start, end) / 1e3, flush=True)

print("result", hashlib.sha256(vectors.get().tobytes()).hexdigest())
