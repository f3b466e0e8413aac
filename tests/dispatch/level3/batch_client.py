"""Calls batched symbols as a program would that has found them by probing, and checks the results.

Arguments: a library to load first or "-", its integers' bits, and spellings such as cblas_{}_64.
Each spelling gets one grouped and one strided call in each precision, in each layout that it has.
"""

import ctypes
import itertools
import sys

import numpy as np

library, bits, *spellings = sys.argv[1:]
if library != "-":
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
INTEGER = np.dtype(f"int{bits}")
ROW_MAJOR, COLUMN_MAJOR = 101, 102
rng = np.random.default_rng(1)


class Group:
    """Products of small integers with padded leading dimensions, of which the first operand is shared."""

    def __init__(self, dtype, layout, transposes, m, n, k, size):
        self.transposes, self.sizes, self.size = transposes, (m, n, k), size
        unit = 1j if np.issubdtype(dtype, np.complexfloating) else 1
        self.alpha, self.beta = dtype(size + unit), dtype(m % 3 * unit)
        self.stores, views = [], []
        for shape, letter, count in zip(
            [(m, k), (k, n), (m, n)], transposes + "N", [1, size, size], strict=True
        ):
            flipped = (layout == COLUMN_MAJOR) == (letter == "N")
            lines, length = shape[::-1] if flipped else shape
            real, other = rng.integers(-3, 4, (2, count, lines, length + 2))
            self.stores.append((real + unit * other).astype(dtype))
            view = self.stores[-1][:, :, :length]
            view = view.transpose(0, 2, 1) if flipped else view
            views.append(view.conj() if letter == "C" else view)
        a, b, self.c = views
        self.wanted = (
            self.alpha * np.einsum("ik,pkj->pij", a[0], b) + self.beta * self.c
        )  # einsum calls no BLAS

    def stride(self, operand):
        return self.stores[operand][0].size if operand else 0

    def addresses(self, operand):
        store = self.stores[operand]
        return [store.ctypes.data + i * self.stride(operand) * store.itemsize for i in range(self.size)]


def arguments(groups, cblas, strided):
    """Pairs of an array and whether its one entry is passed by value."""

    def integers(values, by_value=strided):
        return np.array(values, INTEGER), cblas and by_value

    def option(which):
        letters = [group.transposes[which] for group in groups]
        codes = [111 + "NTC".index(letter) for letter in letters]
        return (np.array(codes, np.intc), strided) if cblas else (np.array(letters, "S1"), False)

    def scalar(name):
        values = np.array([getattr(group, name) for group in groups])
        return values, cblas and strided and values.dtype.kind == "f"

    def matrix(operand):
        yield np.array([at for group in groups for at in group.addresses(operand)], np.int64), strided
        yield integers([group.stores[operand].shape[2] for group in groups])
        if strided:
            yield integers([groups[0].stride(operand)])

    yield from (option(0), option(1))
    yield from (integers(values) for values in zip(*(group.sizes for group in groups), strict=True))
    yield from (scalar("alpha"), *matrix(0), *matrix(1), scalar("beta"), *matrix(2))
    if not strided:
        yield integers([len(groups)], by_value=True)
    yield integers([group.size for group in groups])


def passed(array, by_value):
    if not by_value:
        return ctypes.c_void_p(array.ctypes.data)
    return np.ctypeslib.as_ctypes_type(array.dtype)(array[0])


DTYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
for spelling, letter, strided in itertools.product(spellings, DTYPES, [False, True]):
    cblas = "cblas" in spelling
    for layout in [COLUMN_MAJOR, ROW_MAJOR] if cblas else [COLUMN_MAJOR]:
        shapes = (
            [("CN", 11, 7, 9, 3)]
            if strided
            else [("NT", 6, 9, 5, 2), ("NN", 4, 4, 4, 0), ("CT", 10, 3, 8, 3)]
        )
        groups = [Group(DTYPES[letter], layout, *shape) for shape in shapes]
        held = list(arguments(groups, cblas, strided))
        routine = ctypes.CDLL(None)[spelling.format(letter + "gemm_batch" + "_strided" * strided)]
        routine(*[layout] * cblas, *itertools.starmap(passed, held))
        for group in groups:
            np.testing.assert_array_equal(group.c, group.wanted, f"{routine.__name__}, layout {layout}")
