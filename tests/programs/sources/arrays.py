"""NumPy and SciPy, checked without BLAS: integer products do not use it."""

import numpy as np
import scipy.linalg

rng = np.random.default_rng(1)
a, b = rng.integers(-4, 5, (150, 130)), rng.integers(-4, 5, (130, 170))
x, y = a.astype(float), b.astype(float)
assert np.array_equal(x @ y, a @ b)
assert np.array_equal(x.T @ x, a.T @ a)
assert np.array_equal(x.astype(np.float32) @ y.astype(np.float32), a @ b)
assert np.array_equal(scipy.linalg.blas.zgemm(1j, x, y), 1j * (a @ b))

system = a.T @ a + 500 * np.eye(130, dtype=int)
assert np.allclose(np.linalg.solve(system, system @ b), b)
assert np.allclose(scipy.linalg.cho_solve(scipy.linalg.cho_factor(system), system @ b), b)
print("correct")
