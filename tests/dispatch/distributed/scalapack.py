"""Calls ScaLAPACK by its global names, as a linked program would. Every rank knows each whole matrix."""

import ctypes
import os

import numpy as np

ctypes.CDLL(os.environ["ULMSTEST_LIBRARY"], ctypes.RTLD_GLOBAL)
PROGRAM = ctypes.CDLL(None)
TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
PADDING, UNTOUCHED = 3, 77


def integers(count=1, value=0):
    return np.full(count, value, np.int32)


def call(name, *arguments):
    """Appends the hidden lengths of the options."""
    words = []
    for argument in arguments:
        words += argument.arguments() if isinstance(argument, Matrix) else [argument]
    held = [
        np.frombuffer(word.encode(), np.uint8)
        if isinstance(word, str)
        else integers(1, word)
        if isinstance(word, int)
        else np.asarray(word)
        for word in words
    ]
    lengths = [ctypes.c_size_t(1) for word in words if isinstance(word, str)]
    getattr(PROGRAM, name + "_")(*(ctypes.c_void_p(array.ctypes.data) for array in held), *lengths)


class Grid:
    """Of the world's ranks from `first` on. All ranks make it."""

    def __init__(self, rows, columns, first=0):
        self.shape, context = (rows, columns), integers()
        call("blacs_get", -1, 0, context)
        members = np.arange(first, first + rows * columns, dtype=np.int32)
        call("blacs_gridmap", context, members, rows, rows, columns)
        self.context = int(context[0])
        place = [integers(1, -1) for _ in range(4)]
        call("blacs_gridinfo", self.context, *place)
        self.place = int(place[2][0]), int(place[3][0])
        self.is_member = self.place[0] >= 0

    def close(self):
        if self.is_member:
            call("blacs_gridexit", self.context)


def world():
    rank, ranks = integers(), integers()
    call("blacs_pinfo", rank, ranks)
    return int(rank[0]), int(ranks[0])


class Matrix:
    """`values` as a submatrix, at an offset, of a larger matrix whose other elements must not change."""

    def __init__(self, grid, values, block, offset=(0, 0), source=(0, 0), first_block=None):
        self.offset, self.shape = offset, values.shape
        self.window = tuple(
            slice(start, start + size) for start, size in zip(offset, values.shape, strict=True)
        )
        self.whole = np.full([part.stop + any(offset) for part in self.window], UNTOUCHED, values.dtype)
        self.whole[self.window] = values
        source = [start % places for start, places in zip(source, grid.shape, strict=True)]
        self.held = []
        for axis, size in enumerate(self.whole.shape):
            first = (first_block or block)[axis]
            blocks = np.maximum((np.arange(size) - first) // block[axis] + 1, 0)
            self.held.append(np.flatnonzero((blocks + source[axis]) % grid.shape[axis] == grid.place[axis]))
        self.local = self.part_of(self.whole)
        head = [2 if first_block else 1, grid.context, *self.whole.shape, *(first_block or ())]
        self.descriptor = np.array([*head, *block, *source, len(self.local)], np.int32)

    def part_of(self, whole):
        rows, columns = self.held
        local = np.full((len(rows) + PADDING, len(columns) + 1), UNTOUCHED, whole.dtype, order="F")
        local[: len(rows), : len(columns)] = whole[np.ix_(rows, columns)]
        return local

    def arguments(self):
        return [self.local, self.offset[0] + 1, self.offset[1] + 1, self.descriptor]

    def collected(self):
        """The submatrix, on every rank. Asserts that nothing around it has changed."""
        whole = np.zeros(self.whole.shape, self.whole.dtype, order="F")
        whole[np.ix_(*self.held)] = self.local[:-PADDING, :-1]
        letter = next(letter for letter, kind in TYPES.items() if kind == whole.dtype)
        call(letter + "gsum2d", int(self.descriptor[1]), "A", " ", *whole.shape, whole, len(whole), -1, -1)
        expected = self.whole.copy()
        expected[self.window] = whole[self.window]
        np.testing.assert_array_equal(self.local, self.part_of(expected))
        return whole[self.window]
