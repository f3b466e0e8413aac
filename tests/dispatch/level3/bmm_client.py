"""Checks PyTorch's batched CPU products against NumPy: three calls in each precision."""

import numpy as np
import torch

torch.manual_seed(1)
for dtype in (torch.float32, torch.float64, torch.complex64, torch.complex128):
    a, b, c = (torch.randn(5, *shape, dtype=dtype) for shape in [(60, 40), (40, 50), (60, 50)])
    product = np.einsum("pik,pkj->pij", a.numpy(), b.numpy())  # einsum calls no BLAS
    for result, wanted in (
        (torch.bmm(a, b), product),
        (a @ b.mT.contiguous().mT, product),
        (torch.baddbmm(c, a, b, beta=0.5, alpha=2), 0.5 * c.numpy() + 2 * product),
    ):
        np.testing.assert_allclose(result.numpy(), wanted, rtol=0, atol=1000 * torch.finfo(dtype).eps)
