"""Families of square matrices, for one order and element type."""

import numpy as np
from scipy import linalg


class Families:
    def __init__(self, n, dtype):
        self.n, self.dtype, self.limits = n, dtype, np.finfo(dtype)
        self.random = np.random.default_rng(n)
        self.index = np.arange(n)
        self.q = np.linalg.qr(self.gaussian(n, n))[0]
        self.decades = -np.log10(self.limits.eps)

    def gaussian(self, *shape):
        real = self.random.normal(size=shape)
        return real + 1j * self.random.normal(size=shape) if np.dtype(self.dtype).kind == "c" else real

    def hermitian(self, n):
        half = self.gaussian(n, n)
        return half + half.conj().T

    def gram(self, samples):
        return samples @ samples.conj().T / samples.shape[1]

    def with_spectrum(self, values):
        return self.q * values @ self.q.conj().T

    def kernel(self, width, jitter):
        points = self.random.normal(size=(self.n, 5))
        squares = (points**2).sum(axis=1)
        return np.exp((2 * points @ points.T - np.add.outer(squares, squares)) / width) + jitter * np.eye(
            self.n
        )

    def ordinary(self):
        """No result for these may be turned down."""
        n = self.n
        return {
            "random": self.gaussian(n, n),
            "random Hermitian": self.hermitian(n),
            "uniform": self.random.random((n, n)),
            "covariance": self.gram(self.gaussian(n, 3 * n) * self.random.uniform(1, 4, (n, 1))),
            "autoregressive": 0.9 ** abs(np.subtract.outer(self.index, self.index)),
            "narrow kernel": self.kernel(2, 1e-2),
            "wide kernel": self.kernel(20, 1e-1 if self.decades < 10 else 1e-6),
        }

    def graded(self):
        """The CPU may find these ones' small values to many digits."""
        n, matrices = self.n, {}
        for share in (0.1, 0.3, 0.7):
            units = np.logspace(0, -share * self.decades, n)
            matrices[f"covariance over {share:.0%} of the digits"] = self.gram(
                self.gaussian(n, 4 * n) * units[:, None]
            )
            matrices[f"columns over {share:.0%} of the digits"] = self.q * units
            matrices[f"rows over {share:.0%} of the digits"] = self.q * units[:, None]
        one_small = np.where(self.index == n - 1, self.limits.eps**0.5, 1)
        matrices["one variable in small units"] = self.gram(self.gaussian(n, 4 * n) * one_small[:, None])
        return matrices

    def hard(self):
        n, index, half, limits = self.n, self.index, self.n // 2, self.limits
        few = self.gaussian(n, 6) * 10.0 ** self.random.uniform(-8, 0, (n, 1))
        few[::4] = 0
        outliers = np.full((n, n), 2.0)
        outliers[3, 3], outliers[-5, -5] = 1e-5, 3e5
        twins = self.gaussian(n, n)
        twins[-1] = twins[1]
        arrow = np.diag(1.0 + index % 3)
        arrow[0, :] = arrow[:, 0] = limits.eps**0.5
        neighbours = np.eye(n, k=1) + np.eye(n, k=-1)
        sparse = self.hermitian(n) * (np.add.outer(index, index) % 7 == 0)
        return {
            "repeated values": self.with_spectrum(index % 4),
            "two tight clusters": self.with_spectrum(
                1 + index % 2 + 4 * limits.eps * self.random.normal(size=n)
            ),
            "geometric spectrum": self.with_spectrum(np.logspace(0, -1.2 * self.decades, n)),
            "one large value": self.with_spectrum(np.where(index, limits.eps**0.5, 1)),
            "projector": self.with_spectrum(index < half),
            "half rank": self.gaussian(n, half) @ self.gaussian(half, n),
            "one sample too few": self.gram(self.gaussian(n, n - 1)),
            "low rank, uneven rows": self.gram(few),
            "constant": np.ones((n, n)),
            "constant with outliers": outliers,
            "equicorrelation": 0.5 + 0.5 * np.eye(n),
            "two equal rows": twins,
            "a tiny block": linalg.block_diag(
                limits.tiny**0.52 * self.hermitian(half), self.hermitian(n - half)
            ),
            "a small block": linalg.block_diag(1e-2 * self.hermitian(half), self.hermitian(n - half)),
            "a zero block": linalg.block_diag(np.zeros((half, half)), self.hermitian(n - half)),
            "subnormal couplings": np.diag(1.0 + index % 5) + limits.tiny / 8 * self.hermitian(n),
            "couplings whose squares underflow": np.eye(n) + limits.tiny**0.52 * self.hermitian(n),
            "all near underflow": 100 * limits.tiny * self.hermitian(n),
            "all near overflow": limits.max / n**2 * self.hermitian(n),
            "small but moderate": (limits.tiny**0.5 / limits.eps * 4) * self.hermitian(n),
            "large but moderate": (limits.eps / limits.tiny**0.5 / n) * self.hermitian(n),
            "glued Wilkinson": np.diag(abs(index % 21 - 10.0))
            + neighbours * np.where(np.minimum.outer(index, index) % 21 == 20, 1e-6, 1),
            "path Laplacian": np.diag(neighbours.sum(axis=0)) - neighbours,
            "arrowhead": arrow,
            "sparse": sparse,
            "Hilbert": linalg.hilbert(n),
            "narrow kernel, no jitter": self.kernel(0.02, 0),
            "wide kernel, no jitter": self.kernel(200, 0),
            "element growth": np.eye(n) - np.tri(n, k=-1) * 0.05 + np.outer(np.ones(n), index == n - 1),
            "Jordan block, turned": self.q @ (np.eye(n) + np.eye(n, k=1)) @ self.q.conj().T,
            "cyclic shift": np.roll(np.eye(n), 1, axis=0),
            "zero diagonal": self.gaussian(n, n) * (1 - np.eye(n)),
        }
