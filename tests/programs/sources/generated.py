"""DaCe generates, compiles and loads a program whose product is an OpenBLAS library node."""

import dace
import dace.libraries.blas
import numpy as np

dace.libraries.blas.default_implementation = "OpenBLAS"


@dace.program
def product(a: dace.float64[96, 80], b: dace.float64[80, 112], c: dace.float64[96, 112]):
    c[:] = a @ b


rng = np.random.default_rng(4)
a, b, c = rng.integers(-4, 5, (96, 80)), rng.integers(-4, 5, (80, 112)), np.empty((96, 112))
product(a.astype(float), b.astype(float), c)
assert np.array_equal(c, a @ b)
print("correct")
