"""Calls LAPACK as a Fortran program would, on NumPy arrays."""

import ctypes

import numpy as np

TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
COMPLEX_NAMES = {"orgqr": "ungqr", "syev": "heev", "syevd": "heevd", "syevr": "heevr"}


class Lapack:
    """One precision of one library. A preloaded shim sees every call."""

    def __init__(self, letter, library="libopenblas.so.0", integer=np.int32):
        self.own = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        self.symbols = ctypes.CDLL(None)
        self.letter, self.integer = letter, integer
        self.dtype = np.dtype(TYPES[letter])
        self.real = np.finfo(self.dtype).dtype
        self.is_complex = letter in "cz"
        self.calls = {}
        self.random = np.random.default_rng(4)

    def name(self, routine):
        return self.letter + (COMPLEX_NAMES.get(routine, routine) if self.is_complex else routine)

    def bind(self, routine, *arguments, direct=False):
        """A function that makes the call and returns info. A matrix brings its leading dimension."""
        values = []
        for argument in arguments:
            if isinstance(argument, str):
                values.append(np.array([ord(argument)], np.uint8))
            elif isinstance(argument, int):
                values.append(np.array([argument], self.integer))
            elif argument.ndim == 2:
                values += [argument, np.array([leading_dimension(argument)], self.integer)]
            else:
                values.append(argument)
        values.append(np.array([-99], self.integer))
        words = [ctypes.c_void_p(value.ctypes.data) for value in values]
        words += [ctypes.c_size_t(1) for argument in arguments if isinstance(argument, str)]
        function = getattr(self.own if direct else self.symbols, self.name(routine) + "_")

        def call():
            function(*words)
            return int(values[-1][0])

        return call

    def workspace(self, routine, *arguments):
        """The arguments that follow these, with the lengths that a query asks for."""
        if routine not in ("geqrf", "orgqr", "syev", "syevd", "syevr", "gesvd", "gesdd"):
            return []
        kinds = [self.dtype]
        unsized = []
        if routine in ("syevd", "syevr"):
            kinds += [self.real] * self.is_complex + [self.integer]
        elif routine in ("syev", "gesvd", "gesdd"):
            sides = [argument for argument in arguments if isinstance(argument, int)]
            reals = (5 * min(sides) + 2 * max(sides) + 8) * min(sides) + 1
            unsized = [np.empty(reals, self.real)] if self.is_complex else []
            unsized += [np.empty(8 * min(sides), self.integer)] * (routine == "gesdd")
        answers = [np.zeros(1, kind) for kind in kinds]
        query = [word for answer in answers for word in (answer, -1)]
        assert self.bind(routine, *arguments, *query, *unsized)() == 0
        spaces = [np.zeros(int(answer[0].real), answer.dtype) for answer in answers]
        return [word for space in spaces for word in (space, len(space))] + unsized

    def __call__(self, routine, *arguments):
        space = self.workspace(routine, *arguments)
        self.calls[self.name(routine)] = self.calls.get(self.name(routine), 0) + 1
        info = self.bind(routine, *arguments, *space)()
        assert info or not space or space[0][0].real >= 1, "work(1) is not set"
        return info

    def general(self, rows, cols):
        parts = self.random.random((cols, rows * (1 + self.is_complex)), self.real)
        parts -= 0.5
        return parts.view(self.dtype).T

    def hermitian(self, n):
        half = self.general(n, n)
        return np.asfortranarray(half + half.conj().T)

    def definite(self, n):
        matrix = self.hermitian(n)
        matrix[np.diag_indices(n)] += 3 * n**0.5
        return matrix


def leading_dimension(matrix):
    return max(matrix.strides[1] // matrix.itemsize, matrix.shape[0], 1)
