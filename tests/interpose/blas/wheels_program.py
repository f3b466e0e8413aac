"""An ordinary user of the wheels. Arguments name what to run; results are exact on small integers."""

import ctypes
import sys

import numpy as np

rng = np.random.default_rng(1)


def integers(*shape):
    return rng.integers(-3, 4, shape)


# NumPy multiplies integers without BLAS.
A, B = integers(150, 130), integers(130, 170)
PRODUCT = A @ B


def numpy():
    for kind in (np.float32, np.float64, np.complex64, np.complex128):
        a, b = A.astype(kind), B.astype(kind)
        assert (a @ b == PRODUCT).all()
        assert (b.T @ np.asfortranarray(a).T == PRODUCT.T).all()
        assert (a @ a.T == A @ A.T).all()


def scipy():
    from scipy.linalg import blas

    assert (blas.dgemm(2, A, B, 1, PRODUCT.astype(float)) == 3 * PRODUCT).all()
    lower = np.tril(integers(150, 150), -1)
    unit = lower + np.eye(150, dtype=int)
    assert (blas.dtrmm(1, lower, A, lower=1, diag=1) == unit @ A).all()
    steps = np.eye(150, dtype=int) - np.eye(150, k=-1, dtype=int)
    assert (blas.dtrsm(1, steps, steps @ A, lower=1) == A).all()
    assert (blas.zherk(1, A * 1j) == np.triu(A @ A.T)).all()


def sklearn():
    from sklearn.cluster import KMeans

    centres = 100.0 * np.eye(4, 20)
    points = np.repeat(centres, 100, axis=0) + integers(400, 20)
    labels = KMeans(4, init=centres, n_init=1).fit(points).labels_
    assert (labels == np.repeat(range(4), 100)).all()


def torch():
    import torch

    for kind in (torch.float32, torch.float64):
        assert ((torch.tensor(A, dtype=kind) @ torch.tensor(B, dtype=kind)).numpy() == PRODUCT).all()


def own_cuda():
    """The program's own cuBLAS, with TF32 on."""
    import torch

    torch.backends.cuda.matmul.allow_tf32 = True
    a, b = (torch.tensor(matrix, dtype=torch.float32, device="cuda") for matrix in (A, B))
    assert ((a @ b).cpu().numpy() == PRODUCT).all()


def full_precision():
    """Needs more bits than TF32 has, and must leave the thread's CUDA context alone."""

    def context():
        handle = ctypes.c_void_p()
        ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(handle))
        return handle.value

    before, fine = context(), 8191 * A + 1
    assert (fine.astype(np.float32) @ B.astype(np.float32) == fine @ B).all()
    assert context() == before


for step in sys.argv[1:]:
    globals()[step]()
