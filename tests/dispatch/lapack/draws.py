"""Prints what a seeded program would draw from vectors of each kind, as JSON."""

import json
import os
import sys

import numpy as np


def draws(n):
    random = np.random.default_rng(1)
    # Its eigenvectors are symmetric or antisymmetric, so that their largest elements tie.
    toeplitz = 0.6 ** abs(np.subtract.outer(range(n), range(n)))
    real = random.normal(size=(n, n))
    mixed = real + 1j * random.normal(size=(n, n))
    u, _, vt = np.linalg.svd(mixed[:, :-1])
    matrices = {
        "eigh": np.linalg.eigh(toeplitz)[1],
        "complex eigh": np.linalg.eigh(mixed + mixed.conj().T)[1],
        "U": u,
        "V": vt,
        "wide V": np.linalg.svd(real[:-5], full_matrices=False)[2],
        "eig": np.linalg.eig(real)[1],
        "complex eig": np.linalg.eig(mixed)[1],
    }
    assert n < 128 or np.allclose(np.linalg.svd(mixed[:, :-1], full_matrices=False)[2], vt)
    weights = random.normal(size=(2, n))
    found = {
        name: weights[:, : len(matrix)] @ matrix @ weights[0, : matrix.shape[1]]
        for name, matrix in matrices.items()
    }
    found["multivariate_normal"] = random.multivariate_normal(np.zeros(n), toeplitz)[:2]
    return {name: [*values.real, *values.imag] for name, values in found.items()}


results = {"small": draws(100), "large": draws(135)}
if os.fork():
    sys.exit(os.wait()[1] != 0)
print(json.dumps(results | {"child": draws(135)}), flush=True)
os._exit(0)
