"""One rank of a job that checks ScaLAPACK's answers against NumPy's. It passes without ULMS too.

client.py SCENARIO [TYPES]
"""

import ctypes
import os
import sys
import time
from pathlib import Path

import numpy as np
from scalapack import PROGRAM, TYPES, UNTOUCHED, Grid, Matrix, call, integers, world

UNREAD = 55


class Case:
    def __init__(self, grid, letter, n=23, block=4, shifted=False):
        self.grid, self.letter, self.n, self.block, self.shifted = grid, letter, n, block, shifted
        self.type, self.complex = TYPES[letter], letter in "cz"
        self.real = np.finfo(self.type).dtype.type
        self.rng = np.random.default_rng(n)

    def name(self, routine):
        """Given as "syevd/heevd" where the two differ."""
        return "p" + self.letter + routine.split("/")[-1 if self.complex else 0]

    def random(self, rows, columns):
        values = self.rng.standard_normal((2, rows, columns))
        return (values[0] + 1j * values[1] if self.complex else values[0]).astype(self.type)

    def definite(self):
        a = self.random(self.n, self.n) / 2
        a = a @ a.conj().T / self.n + np.eye(self.n)
        return ((a + a.conj().T) / 2).astype(self.type)

    def aligned(self, values, offset=True):
        start = self.block * self.shifted * offset
        return Matrix(
            self.grid, values, (self.block,) * 2, (start, start), (int(self.shifted and offset),) * 2
        )

    def anyhow(self, values):
        """As only PBLAS allows."""
        block, offset, source, first = (tuple(map(int, pair)) for pair in self.rng.integers(1, 7, (4, 2)))
        return Matrix(self.grid, values, block, offset, source, first if self.shifted else None)

    def close(self, actual, expected):
        limit = 100 * self.n * np.finfo(self.type).eps * max(np.abs(expected).max(initial=0), 1)
        assert np.abs(actual - expected).max(initial=0) <= limit, (self.letter, self.grid.shape, self.block)

    def solver(self, routine, *arguments, expected_info=0):
        info = integers(1, -99)
        call(self.name(routine), *arguments, info)
        assert info[0] == expected_info, (routine, info)

    def workspaces(self, *kinds):
        length = 40 * (self.n + self.block + 70) ** 2 // 10
        types = {"work": self.type, "rwork": self.real, "iwork": np.int32}
        wanted = [kind for kind in kinds if self.complex or kind != "rwork"]
        return [word for kind in wanted for word in (np.zeros(length, types[kind]), length)]

    def pivots(self, a):
        return integers(len(a.local) + self.block, UNTOUCHED)


def inside(uplo, n, unit=False):
    lower = np.tri(n, k=-unit, dtype=bool)
    return lower if uplo == "L" else lower.T


def triangle(values, uplo, unit=False):
    return np.where(inside(uplo, len(values), unit), values, UNREAD).astype(values.dtype)


def applied(trans, a):
    return {"N": a, "T": a.T, "C": a.conj().T}[trans]


def gemm(case, trans="NC", beta=2):
    m, n, k = case.n, case.n - 4, case.n + 5
    a, b, c = case.random(m, k), case.random(k, n), case.random(m, n)
    inputs = [case.anyhow(applied(letter, x)) for letter, x in zip(trans, (a, b), strict=True)]
    out = case.anyhow(c if beta else c * np.nan)
    call(case.name("gemm"), *trans, m, n, k, case.type(3), *inputs, case.type(beta), out)
    case.close(out.collected(), 3 * a @ b + beta * c)
    np.testing.assert_array_equal(inputs[0].collected(), applied(trans[0], a))


def products(case, uplo):
    gemm(case)
    gemm(case, "TN", beta=0)
    n, h, x, two = case.n, case.definite(), case.random(case.n, 9), case.type(2)
    c = case.anyhow(x.T)
    call(
        case.name("symm/hemm"), "R", uplo, 9, n, two, case.anyhow(triangle(h, uplo)), case.anyhow(x.T), two, c
    )
    case.close(c.collected(), 2 * x.T @ h + 2 * x.T)
    c = case.anyhow(triangle(h, uplo))
    call(case.name("syrk/herk"), uplo, "N", n, 9, case.real(3), case.anyhow(x), case.real(2), c)
    case.close(c.collected(), triangle(3 * x @ x.conj().T + 2 * h, uplo))
    t = np.where(inside(uplo, n, unit=True), h, np.eye(n))
    a, c = case.anyhow(triangle(h, uplo, unit=True)), case.anyhow(x)
    call(case.name("trmm"), "L", uplo, "C", "U", n, 9, two, a, c)
    case.close(c.collected(), 2 * t.conj().T @ x)
    call(case.name("trsm"), "L", uplo, "C", "U", n, 9, two, a, c)
    case.close(c.collected(), 4 * x)


def lu(case):
    n, x = case.n, case.random(case.n, 5)
    values = case.definite()[case.rng.permutation(n)]
    a, b = case.aligned(values), case.aligned(values.T @ x)
    pivots = case.pivots(a)
    case.solver("getrf", n, n, a, pivots)
    case.solver("getrs", "T", n, 5, a, pivots, b)
    case.close(b.collected(), x)
    case.solver("getri", n, a, pivots, *case.workspaces("work", "iwork"))
    case.close(a.collected() @ values, np.eye(n))
    a, b = case.aligned(values), case.aligned(values @ x)
    case.solver("gesv", n, 5, a, pivots, b)
    case.close(b.collected(), x)


def cholesky(case, uplo):
    n, h, x = case.n, case.definite(), case.random(case.n, 5)
    factor = applied("N" if uplo == "L" else "C", np.linalg.cholesky(h))
    a, b = case.aligned(triangle(h, uplo)), case.aligned(h @ x)
    case.solver("potrf", uplo, n, a)
    case.close(a.collected(), triangle(factor, uplo))
    case.solver("potrs", uplo, n, 5, a, b)
    case.close(b.collected(), x)
    case.solver("potri", uplo, n, a)
    case.close(a.collected(), triangle(np.linalg.inv(h), uplo))
    a, b = case.aligned(triangle(h, uplo)), case.aligned(h @ x)
    case.solver("posv", uplo, n, 5, a, b)
    case.close(b.collected(), x)
    case.solver("trtri", uplo, "N", n, a)
    case.close(a.collected(), triangle(np.linalg.inv(factor), uplo))


def reductions(case, uplo):
    h, g = case.definite(), np.linalg.cholesky(case.definite())
    b = case.aligned(triangle(g if uplo == "L" else g.conj().T, uplo))
    for kind, routine, work in (1, "sygst/hegst", []), (2, "sygst/hegst", []), (1, "syngst/hengst", ["work"]):
        a, scale = case.aligned(triangle(h, uplo)), np.zeros(1, case.real)
        case.solver(routine, kind, uplo, case.n, a, b, scale, *case.workspaces(*work))
        left = np.linalg.inv(g) if kind == 1 else g.conj().T
        case.close(a.collected(), triangle(left @ h @ left.conj().T, uplo))
        assert scale[0] == 1


def check_pairs(case, h, metric, values, z, chosen):
    inverse = np.linalg.inv(np.linalg.cholesky(metric))
    expected = np.linalg.eigvalsh(inverse @ h @ inverse.conj().T)[chosen]
    case.close(values[: len(expected)], expected)
    vectors = z.collected()[:, : len(expected)]
    case.close(h @ vectors, metric @ vectors * expected)
    case.close(np.diag(vectors.conj().T @ metric @ vectors), np.ones(len(expected)))


def whole_spectrum(case, uplo, routine="syevd/heevd"):
    h, values = case.definite(), np.zeros(case.n, case.real)
    a, z = (case.aligned(x, offset=False) for x in (triangle(h, uplo), h))
    work = case.workspaces("work", "rwork", *(["iwork"] if routine.endswith("d") else []))
    case.solver(routine, "V", uplo, case.n, a, values, z, *work)
    check_pairs(case, h, np.eye(case.n), values, z, slice(None))


def subset(case, uplo, routine, kind):
    n, h, general, expert = case.n, case.definite(), "gv" in routine, routine.endswith("x")
    metric = case.definite() if general else np.eye(n, dtype=case.type)
    a, b, z = (case.aligned(x, offset=False) for x in (triangle(h, uplo), triangle(metric, uplo), h))
    inverse = np.linalg.inv(np.linalg.cholesky(metric))
    spectrum = np.linalg.eigvalsh(inverse @ h @ inverse.conj().T)
    bounds = [case.real(spectrum[at : at + 2].mean()) for at in (1, 8)]
    values, found, computed, ranks = np.zeros(n, case.real), integers(), integers(), np.prod(case.grid.shape)
    failed, clusters, gaps = integers(n, 1), integers(2 * ranks, 1), np.zeros(ranks, case.real)
    case.solver(
        routine,
        *([1, "V", kind, uplo, n, a, b] if general else ["V", kind, uplo, n, a]),
        *(*bounds, 3, 9),
        *([case.real(0), found, computed, values, case.real(-1)] if expert else [found, computed, values]),
        *(z, *case.workspaces("work", "rwork", "iwork")),
        *([failed, clusters, gaps] if expert else []),
    )
    assert found[0] == computed[0] == 7
    assert not expert or (not failed[:7].any() and not clusters.any() and (gaps == -1).all())
    check_pairs(case, h, metric, values, z, slice(2, 9))


def every_routine(case, uplo):
    products(case, uplo)
    lu(case)
    cholesky(case, uplo)
    reductions(case, uplo)
    whole_spectrum(case, uplo)
    whole_spectrum(case, uplo, "syev/heev")
    for routine in "syevx/heevx", "syevr/heevr", "sygvx/hegvx":
        subset(case, uplo, routine, "I" if uplo == "L" else "V")


def layouts(letter):
    """The second grid leaves a rank out, and on the third some ranks hold nothing."""
    for shape, block, shifted, uplo in (
        ((2, 2), 4, True, "L"),
        ((1, 3), 1, False, "U"),
        ((4, 1), 16, True, "U"),
    ):
        grid = Grid(*shape)
        if grid.is_member:
            every_routine(Case(grid, letter, block=block, shifted=shifted), uplo)
        grid.close()


def whole_world():
    return Grid(world()[1] // 2, 2)


def three_calls(case):
    gemm(case)
    lu(case)
    whole_spectrum(case, "L")


def few(letter):
    three_calls(Case(whole_world(), letter, shifted=True))


def large(letter):
    """Past the size test, and more than one message for each rank."""
    three_calls(Case(whole_world(), letter, n=800, block=64))


def resources(letter):
    """The leader's engine has every rank's CPUs, and the gathered matrices do not stay."""
    large(letter)
    if world()[0] > 0:
        return
    tasks = {
        (task / "comm").read_text().strip(): int(task.name) for task in Path("/proc/self/task").iterdir()
    }
    print("cpus", len(os.sched_getaffinity(0)), len(os.sched_getaffinity(tasks["ulms-engine"])))
    (stage,) = (file for file in Path("/proc/self/fd").iterdir() if "ulms-stage" in os.path.realpath(file))
    deadline = time.monotonic() + 30
    assert stage.stat().st_blocks > 0
    while stage.stat().st_blocks:
        assert time.monotonic() < deadline
        time.sleep(0.1)


def one_column(letter):
    """Programs get away with leaving out the ranks that a product does not involve."""
    case = Case(whole_world(), letter)
    values = case.random(8, 8)
    a, c = (Matrix(case.grid, values, (8, 8)) for _ in range(2))
    if case.grid.place[1] == 0:
        call(case.name("gemm"), "N", "N", 8, 8, 8, case.type(1), a, a, case.type(0), c)
    case.close(c.collected(), values @ values)


def two_grids(letter):
    grids = [Grid(2, 1), Grid(1, 2, first=2), whole_world()]
    for grid in grids * 2:
        if grid.is_member:
            three_calls(Case(grid, letter, n=20 + grid.shape[1]))


def listening(letter):
    """A receive of anything waits on the grid's communicator. The constants are MPICH's."""
    byte, any_source, any_tag, no_status = 0x4C00010D, -2, -1, ctypes.c_void_p(1)
    case, communicator, request, room = (
        Case(whole_world(), letter),
        integers(),
        ctypes.c_int(),
        ctypes.create_string_buffer(4096),
    )
    call("blacs_get", case.grid.context, 10, communicator)
    pending = ctypes.byref(request)
    PROGRAM.MPI_Irecv(room, len(room), byte, any_source, any_tag, int(communicator[0]), pending)
    values = case.random(8, 8)
    a, c = (Matrix(case.grid, values, (2, 2)) for _ in range(2))
    call(case.name("gemm"), "N", "N", 8, 8, 8, case.type(1), a, a, case.type(0), c)
    PROGRAM.MPI_Cancel(pending)
    PROGRAM.MPI_Wait(pending, no_status)
    assert not any(room.raw)
    case.close(c.collected(), values @ values)


def panels(letter):
    n, case = 1030, Case(whole_world() if world()[1] > 1 else Grid(1, 1), letter)
    values = case.random(n, n)
    a, b, c = (Matrix(case.grid, values, (64, 64)) for _ in range(3))
    call(case.name("gemm"), "N", "N", n, n, n, case.type(1), a, b, case.type(0), c)
    case.close(c.collected(), values @ values)


def long_panels(letter):
    """Needs panel_probe.c. A rank holds all of A's rows: in a grid of one row, and then in one block."""
    n, k, one, nothing = 4096, 1 << 17, TYPES[letter](1), np.zeros(1)
    for shape, block in ((1, 2), 64), ((2, 1), k):
        context = Grid(*shape).context
        a = nothing, 1, 1, np.array([1, context, k, n, block, 64, 0, 0, k], np.int32)
        c = nothing, 1, 1, np.array([1, context, n, n, 64, 64, 0, 0, n], np.int32)
        call(f"p{letter}gemm", "C", "N", n, n, k, one, *a, *a, one, *c)


def errors(letter):
    """What one rank alone gets wrong is every rank's error."""
    case = Case(whole_world(), letter)
    n, h, last = case.n, case.definite(), world()[0] == world()[1] - 1
    singular = h * (np.arange(n) != 6).astype(case.type)
    a = case.aligned(singular)
    case.solver("getrf", n, n, a, case.pivots(a), expected_info=7)
    case.solver("potrf", "L", n, case.aligned(singular), expected_info=7)
    a = case.aligned(h)
    a.descriptor[-1] = 1 if last else a.descriptor[-1]
    case.solver("potrf", "L", n, a, expected_info=-609)
    case.solver("potrf", "U" if last else "L", n, case.aligned(h), expected_info=-1)
    case.solver("potrf", "L", n, Matrix(case.grid, h, (4, 4), (1, 1)), expected_info=-4)
    work = case.workspaces("work", "iwork")
    for length, info in (-1, 0), (5 if last else work[1], -14):
        arguments = ("V", "L", n, case.aligned(h), np.zeros(n), case.aligned(h), work[0], length, *work[2:])
        case.solver("syevd", *arguments, expected_info=info)
    assert work[0][0] > n


affinity = os.sched_getaffinity(0)
for type_letter in sys.argv[2] if sys.argv[2:] else "d":
    globals()[sys.argv[1]](type_letter)
assert os.sched_getaffinity(0) == affinity
call("blacs_exit", 0)
