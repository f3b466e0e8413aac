"""Where an array's elements lie."""

from __future__ import annotations

from typing import Any


def of(array: Any) -> tuple[int, int] | None:
    """The first address and the bytes; None if it is empty."""
    if hasattr(array, "detach"):
        array = array.detach().numpy()
    if not hasattr(array, "__array_interface__"):
        raise TypeError(f"constant takes NumPy arrays or CPU tensors, not {type(array).__name__}")
    if array.size == 0:
        return None
    # A gap would be promised too, and the program may well write there.
    size = array.itemsize
    for stride, length in sorted((array.strides[axis], array.shape[axis]) for axis in range(array.ndim)):
        if length > 1 and stride != size:
            raise ValueError("constant takes contiguous arrays; pass the array that this is a view of")
        size *= length
    return array.__array_interface__["data"][0], size
