"""The hand port of a line to PyTorch's CUDA tensors.

Inputs and results live in pinned memory that is allocated once, so a timed run is the copies up, the
arithmetic and the copies down. With the device `cpu` the same steps run without a GPU.
"""

import functools
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

Tensor = Any
Method = Callable[[Tensor], Any]

# The most accurate is first. Which is quickest depends on the card and the size.
SVD_DRIVERS: dict[str, list[str | None]] = {"cuda": ["gesvd", "gesvdj", "gesvda"], "cpu": [None]}
WARM_UP_ORDER = 128
TOLERANCE = 1e-6


def parts_of(result: Any) -> list[Any]:
    return list(result) if isinstance(result, (tuple, list)) else [result]


def agree(parts: list[Tensor], expected: list[Tensor]) -> bool:
    """By magnitude, so that signs of vectors do not count."""
    return all(
        (part.abs() - wanted.abs()).abs().max() <= TOLERANCE * wanted.abs().mean()
        for part, wanted in zip(parts, expected, strict=True)
    )


def timed(method: Method, a: Tensor) -> tuple[float, list[Tensor]]:
    """A small call loads the kernels. Reading an element waits for the device."""
    method(a[:WARM_UP_ORDER, :WARM_UP_ORDER])[0].sum().item()
    start = time.perf_counter()
    parts = list(method(a))
    parts[0].sum().item()
    return time.perf_counter() - start, parts


def quickest(methods: dict[str, Method], a: Tensor) -> Method:
    """Of the methods whose answer is that of the first."""
    seconds: dict[str, float] = {}
    expected: list[Tensor] = []
    for name, method in methods.items():
        try:
            taken, parts = timed(method, a)
        except RuntimeError as error:
            if not expected:
                raise
            print(f"    the port's {name} failed: {error}", file=sys.stderr)
            continue
        expected = expected or parts
        if agree(parts, expected):
            seconds[name] = taken
        print(
            f"    the port's {name}: {taken:.3f} s{'' if name in seconds else ', inexact'}", file=sys.stderr
        )
    return methods[min(seconds, key=seconds.__getitem__)]


def solve_regularised(gram: Tensor, right: Tensor) -> Tensor:
    gram.diagonal().add_(1)
    return torch.cholesky_solve(right, torch.linalg.cholesky(gram))


def ridge(x: Tensor, y: Tensor) -> Tensor:
    x = x - x.mean(0)
    return solve_regularised(x.T @ x, x.T @ (y - y.mean(0))).T


def kernel_ridge(x: Tensor, y: Tensor) -> Tensor:
    return solve_regularised(torch.exp(torch.cdist(x, x) ** 2 / -x.shape[1]), y)


def eigh_general(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    lower, solve = torch.linalg.cholesky(b), torch.linalg.solve_triangular
    values, vectors = torch.linalg.eigh(solve(lower, solve(lower, a, upper=False).T, upper=False))
    return values, solve(lower.T, vectors, upper=True)


class Port:
    """One line's inputs, and what its first run leaves for the later ones."""

    def __init__(self, device: str, inputs: dict[str, Any]) -> None:
        self.device = torch.device(device)
        self.inputs = {}
        for name, value in inputs.items():
            tensor = torch.as_tensor(value)
            self.inputs[name] = self.host_memory_for(tensor).copy_(tensor)
        self.results: list[Tensor] = []
        self.chosen_svd: Method | None = None

    def host_memory_for(self, tensor: Tensor) -> Tensor:
        """It has the tensor's own layout, so that a copy transposes nothing."""
        return torch.empty_like(tensor, device="cpu", pin_memory=self.device.type == "cuda")

    def svd(self, a: Tensor) -> Any:
        if not self.chosen_svd:
            methods: dict[str, Method] = {
                f"SVD by {driver}": functools.partial(torch.linalg.svd, full_matrices=False, driver=driver)
                for driver in SVD_DRIVERS[self.device.type]
            }
            self.chosen_svd = quickest(methods, a)
        return self.chosen_svd(a)

    def run(self, code: str) -> list[Any]:
        """Returns NumPy's views of the results. The copies down wait for the device."""
        on_device = {name: tensor.to(self.device, non_blocking=True) for name, tensor in self.inputs.items()}
        tools = {tool.__name__: tool for tool in (torch, ridge, kernel_ridge, eigh_general, self.svd)}
        parts = parts_of(eval(code, tools | on_device))
        self.results = self.results or [self.host_memory_for(part) for part in parts]
        return [home.copy_(part).numpy() for home, part in zip(self.results, parts, strict=True)]
