"""Checks PyTorch's CPU products with a CSR matrix against NumPy: four calls in each precision."""

import warnings

import numpy as np
import torch

warnings.simplefilter("ignore")
torch.manual_seed(1)
for dtype in (torch.float32, torch.float64, torch.complex64, torch.complex128):
    dense = torch.randn(300, 200, dtype=dtype) * (torch.rand(300, 200) < 0.05)
    b, c = torch.randn(200, 70, dtype=dtype), torch.randn(300, 70, dtype=dtype)
    sparse = dense.to_sparse_csr()
    product = np.einsum("ik,kj", dense.numpy(), b.numpy())  # einsum calls no BLAS
    for result, wanted in (
        (torch.sparse.mm(sparse, b), product),
        (sparse @ b.T.contiguous().T, product),
        (torch.addmm(c, sparse, b, beta=0.5, alpha=2), 0.5 * c.numpy() + 2 * product),
        (c.T @ sparse, np.einsum("ki,kj", c.numpy(), dense.numpy())),
    ):
        np.testing.assert_allclose(result.numpy(), wanted, rtol=0, atol=1000 * torch.finfo(dtype).eps)
