"""The programs that whole_process.py times. Usage: jobs.py NAME SCALE. Each prints one number, its answer.

At scale 1 a job takes 16 server cores some 10 to 60 seconds. They know nothing of ULMS.
"""

import os
import sys
from typing import Any

import numpy as np

rng = np.random.default_rng(0)


def ridge(scale: float) -> float:
    from sklearn.linear_model import Ridge

    x = rng.random((int(26000 * scale), int(15000 * scale)))
    y = x[:, :50].sum(axis=1)
    return float(np.linalg.norm(Ridge(alpha=1.0, copy_X=False).fit(x, y).coef_))


def pca(scale: float) -> float:
    from sklearn.decomposition import PCA

    x = rng.random((int(20000 * scale), int(6000 * scale)))
    return float(PCA(50, svd_solver="covariance_eigh").fit(x).explained_variance_.sum())


def gp(scale: float) -> float:
    """Chooses the length scale with the least leave-one-out error (Rasmussen and Williams, section 5.4.2)."""
    import scipy.linalg

    n = int(10000 * scale)
    x = rng.random((n, 8))
    y = np.sin(3 * x).sum(axis=1) + 0.1 * rng.standard_normal(n)
    squares = (x**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * x @ x.T
    errors = []
    for length in (0.4, 0.8, 1.6, 3.2):
        kernel = np.exp(distances * (-0.5 / length**2))
        kernel[np.diag_indices(n)] += 0.01
        inverse = scipy.linalg.cho_solve(scipy.linalg.cho_factor(kernel), np.eye(n))
        errors.append(np.mean((inverse @ y / inverse.diagonal()) ** 2))
    return float(min(errors))


def torch(scale: float) -> float:
    """Orthogonalises a matrix by Newton-Schulz iteration, on CPU tensors."""
    import torch

    torch.manual_seed(0)
    n = int(10000 * scale)
    x = torch.randn(n, n) / (2.5 * n**0.5)
    for _ in range(10):
        x = torch.addmm(x, x, x.T @ x, beta=1.5, alpha=-0.5)
    return float(x[:100].double().norm())


def hartree_fock(waters: float) -> Any:
    """PySCF's mean field, not yet solved, for a cluster of water molecules with 58 functions each."""
    import scipy.linalg  # noqa: F401

    # For the wheel's OpenBLAS 0.3.3 alone, SciPy's being loaded by now. Left to itself it takes a recent Xeon
    # for a Pentium 4, which would flatter the GPU.
    os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    from pyscf import gto, scf  # type: ignore[import-not-found, import-untyped, unused-ignore]

    atoms = []
    for i in range(max(round(waters), 1)):
        x, y, z = 3.0 * (i % 2), 3.0 * (i // 2 % 2), 3.0 * (i // 4)
        atoms += [("O", (x, y, z)), ("H", (x + 0.96, y, z)), ("H", (x - 0.24, y + 0.93, z))]
    return scf.RHF(gto.M(atom=atoms, basis="cc-pvtz", verbose=0, max_memory=32000))


def mp2(scale: float) -> float:
    """The density-fitted MP2 correlation energy."""
    return float(hartree_fock(10 * scale).density_fit().run().MP2().run().e_corr)


def ccsd(scale: float) -> float:
    """The coupled-cluster correlation energy. Its products are many and of middling size."""
    return float(hartree_fock(3 * scale).run().CCSD().run().e_corr)


def small(scale: float) -> float:
    """Many products and solves that are all too small to offload."""
    a, b = rng.random((2, 24, 24))
    return float(sum(np.linalg.solve(a, a @ b)[0, 0] for _ in range(int(40000 * scale))))


if __name__ == "__main__":
    print(globals()[sys.argv[1]](float(sys.argv[2])))
