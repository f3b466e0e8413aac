"""One product before a pool of forked workers, one in each of four tasks, and one after."""

import multiprocessing

import numpy as np


def multiplies_right(seed):
    a, b = np.random.default_rng(seed).integers(-4, 5, (2, 90, 90))
    return np.array_equal(a.astype(float) @ b.astype(float), a @ b)


assert multiplies_right(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(multiplies_right, range(4)) == [True] * 4
assert multiplies_right(5)
print("correct")
