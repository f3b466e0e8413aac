"""Calls LAPACK as a Fortran program would, on NumPy arrays."""

import ctypes
import os

import numpy as np

TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
COMPLEX_NAMES = (
    {"orgqr": "ungqr", "ormqr": "unmqr"}
    | {"sy" + kind: "he" + kind for kind in ("ev", "evd", "evr", "evx", "gv", "gvd", "gvx", "gst")}
    | {"sp" + kind: "hp" + kind for kind in ("ev", "evd", "evx", "gv", "gvd", "gvx")}
)

# The workspaces that follow a real routine's own arguments, and a complex one's: of elements, reals or
# integers, in capitals if a length follows.
WORKSPACES = {
    **dict.fromkeys(["getri", "sytrf", "sysv", "geqrf", "orgqr", "ormqr", "gels"], ("W", "W")),
    **dict.fromkeys(["syev", "sygv", "gesvd", "gelss", "gelsy", "geqp3", "geev"], ("W", "Wr")),
    **dict.fromkeys(["syevd", "syevr", "sygvd", "spevd", "spgvd"], ("WI", "WRI")),
    **dict.fromkeys(["syevx", "sygvx"], ("Wii", "Wrii")),
    **dict.fromkeys(["gesdd", "gelsd"], ("Wi", "Wri")),
    **dict.fromkeys(["gecon", "pocon", "trcon"], ("wi", "wr")),
    **dict.fromkeys(["spev", "spgv"], ("w", "wr")),
    **dict.fromkeys(["spevx", "spgvx"], ("wii", "wrii")),
    "sycon": ("wi", "w"),
    "geevx": ("Wi", "Wr"),
}


class Lapack:
    """One precision of one library. A preloaded shim sees every call, and unless
    the library is `sealed`, those that it makes in turn."""

    def __init__(self, letter, library="libopenblas.so.0", integer=np.int32, sealed=False):
        self.own = ctypes.CDLL(library, ctypes.RTLD_GLOBAL | sealed * os.RTLD_DEEPBIND)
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
            elif isinstance(argument, float):
                values.append(np.array([argument], self.real))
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
        letters = WORKSPACES.get(routine, ("", ""))[self.is_complex]
        kinds = {"w": self.dtype, "r": self.real, "i": self.integer}
        order = max((argument for argument in arguments if isinstance(argument, int)), default=1)
        sides = [order] if routine[1] == "p" else next(a.shape for a in arguments if np.ndim(a) == 2)
        ample = (5 * min(sides) + 2 * max(sides) + 200) * min(sides) + 1000
        spaces = [np.full(1 if letter.isupper() else ample, 7, kinds[letter.lower()]) for letter in letters]

        def words(length):
            pairs = zip(letters, spaces, strict=True)
            return [
                word for letter, space in pairs for word in [space, length(space)][: 1 + letter.isupper()]
            ]

        if letters.startswith("W"):
            assert self.bind(routine, *arguments, *words(lambda _: -1))() == 0
            spaces = [np.zeros(int(s[0].real), s.dtype) if len(s) == 1 else s for s in spaces]
        return words(len)

    def __call__(self, routine, *arguments):
        space = self.spaces = self.workspace(routine, *arguments)
        self.calls[self.name(routine)] = self.calls.get(self.name(routine), 0) + 1
        info = self.bind(routine, *arguments, *space)()
        assert info or not space or space[0][0].real >= 1, "work(1) is not set"
        return info

    def on_cpu(self, routine, *arguments):
        """Makes the call past the shim."""
        return self.bind(routine, *arguments, *self.workspace(routine, *arguments), direct=True)()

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
