"""What a program may do to a matrix that is kept. usage: scenarios.py NAME..."""

import ctypes
import fcntl
import mmap
import os
import platform
import random
import struct
import sys
import tempfile
import threading
import time
import unittest
from functools import partial
from pathlib import Path

import numpy as np
import ulms
from probe import check, expect, order_for, process, report, total

N = order_for(float)
BYTES, PAGE, OFFSET = 8 * N * N, mmap.PAGESIZE, 24
MAPPED = (BYTES + OFFSET + PAGE - 1) // PAGE * PAGE
PRIVATE, FIXED = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, 0x10
MAY_MOVE, MOVE_TO, MADV_PAGEOUT = 1, 2, 21
SYS_USERFAULTFD = {"x86_64": 323, "aarch64": 282}[platform.machine()]
SYS_IO_URING_SETUP, SYS_IO_URING_REGISTER = 425, 427

rng = np.random.default_rng(2)
x = rng.random(N) + 1
for function in (process.mmap, process.mremap, process.malloc):
    function.restype = ctypes.c_void_p


def system(name, *arguments):
    result = getattr(process, name)(*map(ctypes.c_long, arguments))
    assert result not in (-1, ctypes.c_void_p(-1).value), (name, os.strerror(ctypes.get_errno()))
    return result


def map_at(address, size, flags=PRIVATE, file=-1):
    return system(
        "mmap", address, size, mmap.PROT_READ | mmap.PROT_WRITE, flags | (FIXED if address else 0), file, 0
    )


def matrix_at(address):
    return np.ctypeslib.as_array((ctypes.c_double * (N * N)).from_address(address)).reshape(N, N)


class Matrix:
    """In a mapping of its own, whose first and last pages it shares with other data."""

    def __init__(self, flags=PRIVATE, file=-1):
        self.start = map_at(0, MAPPED, flags, file)
        self.a = matrix_at(self.start + OFFSET)
        rng.random(out=self.a)

    def times_vector(self):
        return self.a @ x

    def keep(self):
        assert "reuse" in [check(self.times_vector).route for _ in range(4)], report()
        return self

    def page(self):
        return self.start + PAGE * random.randrange(1, MAPPED // PAGE - 1)

    def is_registered(self):
        """Whether the kernel still tracks its mapping."""
        inside = False
        for line in Path("/proc/self/smaps").read_text().splitlines():
            first = line.split()[0]
            if "-" in first:
                low, high = (int(part, 16) for part in first.split("-"))
                inside = low <= self.start + PAGE < high
            elif inside and first == "VmFlags:":
                return "uw" in line.split()
        return False

    def store(self):
        self.a[random.randrange(N), random.randrange(N)] += 100

    def store_in_first_page(self):
        self.a[0, 0] += 100

    def store_in_last_page(self):
        self.a[-1, -1] += 100

    def read_into(self):
        with tempfile.TemporaryFile() as file:
            file.write(struct.pack("d", 100 * random.random() + 100))
            file.flush()
            assert system("pread", file.fileno(), self.page(), 8, 0) == 8

    def store_from_thread(self):
        thread = threading.Thread(target=self.store)
        thread.start()
        thread.join()

    def store_through_proc(self):
        with open("/proc/self/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), struct.pack("d", 100 * random.random() + 100), self.page())

    def discard_page(self):
        system("madvise", self.page(), PAGE, mmap.MADV_DONTNEED)

    def discard_page_tables(self):
        system("madvise", self.start + (4 << 20), 8 << 20, mmap.MADV_DONTNEED)

    def free_lazily(self):
        page = self.page()
        system("madvise", page, PAGE, mmap.MADV_FREE)
        system("madvise", page, PAGE, MADV_PAGEOUT)
        ctypes.memset(page, 0, 1)

    def remap_page(self):
        map_at(self.page(), PAGE)

    def remap(self):
        map_at(self.start, MAPPED)
        rng.random(out=self.a)

    def move_page_within(self):
        source, target = (
            self.start + PAGE * random.randrange(1, 99),
            self.start + PAGE * random.randrange(99, 999),
        )
        system("mremap", source, PAGE, PAGE, MAY_MOVE | MOVE_TO, target)
        map_at(source, PAGE)

    def store_after_fork(self):
        if (child := os.fork()) == 0:
            self.store()
            os._exit(not np.allclose(self.times_vector(), np.einsum("ij,j", self.a, x), rtol=1e-12))
        self.store()
        assert os.waitpid(child, 0)[1] == 0

    def be_an_output(self):
        np.matmul(rng.random((8, 4)), rng.random((4, N)), out=self.a[40:48])

    def swap_out(self):
        system("madvise", self.start, MAPPED, MADV_PAGEOUT)

    def store_beside(self):
        ctypes.memset(self.start, random.randrange(256), OFFSET)
        ctypes.memset(self.start + OFFSET + BYTES, random.randrange(256), 8)

    def fork_only(self):
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)


CHANGES = [
    *(Matrix.store, Matrix.store_in_first_page, Matrix.store_in_last_page, Matrix.read_into),
    *(Matrix.store_from_thread, Matrix.store_through_proc, Matrix.discard_page, Matrix.discard_page_tables),
    *(Matrix.free_lazily, Matrix.remap_page, Matrix.remap, Matrix.move_page_within),
    *(Matrix.store_after_fork, Matrix.be_an_output),
]
HARMLESS = [Matrix.store_beside, Matrix.fork_only]


def changes():
    for advice in (mmap.MADV_NOHUGEPAGE, mmap.MADV_HUGEPAGE):
        matrix = Matrix()
        for change in CHANGES:
            map_at(matrix.start, MAPPED)
            system("madvise", matrix.start, MAPPED, advice)
            rng.random(out=matrix.a)
            change(matrix.keep())
            expect(matrix.times_vector, "cpu", why="has changed since it was copied", label=change)
            assert not matrix.is_registered(), change
        for action in HARMLESS:
            action(matrix.keep())
            expect(matrix.times_vector, "reuse", label=action)
        matrix.swap_out()
        check(matrix.times_vector)
        matrix.store()
        expect(matrix.times_vector, "cpu")


def stale_copy_still_offloads():
    matrix, b = Matrix(), rng.random((N, 4))
    expect(lambda: matrix.a @ b, "gpu", "upload", "reuse")
    matrix.store()
    expect(lambda: matrix.a @ b, "gpu", "upload", "reuse")
    expect(lambda: matrix.a[:64] @ matrix.a[64:128].T, "reuse")


def interleaving():
    matrices, b, routes = [Matrix() for _ in range(3)], rng.random((N, 3)), []
    for step in range(400):
        matrix = random.choice(matrices)
        if random.random() < 0.2:
            random.choice([*CHANGES, *HARMLESS, Matrix.swap_out])(matrix)
            continue
        first = random.choice([0, 0, 0, 5, N // 2])
        part = random.choice([matrix.a[first:], matrix.a[: N - first]])
        routes.append(check(partial(np.matmul, part, random.choice([x, b])), step).route)
    assert routes.count("reuse") > 60 and routes.count("upload") > 20, routes


def resizing():
    """The mapping must stay in one piece, or mremap would fail."""
    matrix = Matrix().keep()
    elsewhere = map_at(0, 2 * MAPPED)
    system("mremap", matrix.start, MAPPED, 2 * MAPPED, MAY_MOVE | MOVE_TO, elsewhere)
    matrix_at(elsewhere + OFFSET)[700, 700] += 100
    system("mremap", elsewhere, MAPPED, MAPPED, MAY_MOVE | MOVE_TO, matrix.start)
    expect(matrix.times_vector, "cpu", "upload", "reuse")


def freeing():
    """Large enough for ULMS to reuse the block."""
    for _ in range(4):
        a = rng.random((2 * N, N))
        expect(partial(np.matmul, a, x), "cpu")
        assert "reuse" in [check(partial(np.matmul, a, x)).route for _ in range(3)]
        expect(partial(np.matmul, a, np.ones((N, 2))), "reuse")  # which makes its size that of a matrix
        del a
        other = Matrix.__new__(Matrix)
        other.start = process.malloc(ctypes.c_size_t(2 * BYTES))
        assert not other.is_registered()
        process.free(ctypes.c_void_p(other.start))


def closing_descriptors():
    matrix = Matrix().keep()
    assert not any("userfaultfd" in os.path.realpath(path) for path in Path("/proc/self/fd").iterdir())
    os.closerange(3, 4096)
    expect(matrix.times_vector, "reuse")
    matrix.store()
    expect(matrix.times_vector, "cpu", "upload", "reuse")


def protect_by_own_userfaultfd(matrix):
    faults = system("syscall", SYS_USERFAULTFD, os.O_CLOEXEC | 1)
    fcntl.ioctl(faults, 0xC018AA3F, struct.pack("3Q", 0xAA, 1 << 15 | 1 << 13, 0))
    fcntl.ioctl(faults, 0xC020AA00, struct.pack("4Q", matrix.start, MAPPED, 2, 0))
    fcntl.ioctl(faults, 0xC018AA06, struct.pack("3Q", matrix.start, MAPPED, 1))
    return faults


def own_userfaultfd():
    matrix = Matrix().keep()
    saved = matrix.a.copy()
    map_at(matrix.start, MAPPED)
    matrix.a[:] = saved
    matrix.a[700, 700] += 100
    faults = protect_by_own_userfaultfd(matrix)
    expect(matrix.times_vector, "cpu", "cpu", "cpu", why="uses userfaultfd itself")
    assert matrix.is_registered()
    os.close(faults)
    matrix.keep()


def shared_and_file():
    with tempfile.TemporaryFile() as file:
        file.truncate(MAPPED)
        for flags, descriptor in [
            (mmap.MAP_SHARED | mmap.MAP_ANONYMOUS, -1),
            (mmap.MAP_SHARED, file.fileno()),
            (mmap.MAP_PRIVATE, file.fileno()),
        ]:
            expect(Matrix(flags, descriptor).times_vector, "cpu", "cpu", why="shared memory or a mapped file")


def pinning():
    matrix = Matrix().keep()
    parameters = ctypes.create_string_buffer(120)
    ring = process.syscall(SYS_IO_URING_SETUP, 1, parameters)
    buffer = (ctypes.c_size_t * 2)(matrix.page(), PAGE)
    if ring < 0 or process.syscall(SYS_IO_URING_REGISTER, ring, 0, buffer, 1) != 0:
        print("io_uring is refused, so nothing was pinned")
        return
    expect(matrix.times_vector, "cpu", "cpu", why="pinned memory")


def pin_for_cuda(start, size):
    if os.environ["ULMS_DEVICES"].startswith("sim"):
        simulator = ctypes.CDLL(f"{os.environ['ULMSTEST_BUILD']}/tests/support/sim/libulms-sim.so")
        adopt = (ctypes.c_void_p * 7).in_dll(simulator, "ulms_sim_control")[6]
        memory_pinned = 2
        ctypes.CFUNCTYPE(None, *[ctypes.c_size_t] * 3)(adopt)(start, size, memory_pinned)
        return
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0 and cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuMemHostRegister_v2(ctypes.c_void_p(start), ctypes.c_size_t(size), 1) == 0


def pinned_for_cuda():
    Matrix().keep()
    matrix = Matrix()
    pin_for_cuda(matrix.start + (5 << 20), 1 << 20)
    expect(matrix.times_vector, "cpu", "cpu", why="pinned")


def promised(why):
    matrix = Matrix()
    expect(matrix.times_vector, "cpu", "cpu", why=why)
    for _ in range(2):
        with ulms.constant(matrix.a):
            with ulms.constant(matrix.a.T, x[:0]):
                matrix.keep()
            expect(matrix.times_vector, "reuse")
            assert not matrix.is_registered()
        matrix.store()
    expect(matrix.times_vector, "cpu", "cpu", why=why)
    assert process.ulms_constant_end(matrix.a.ctypes, ctypes.c_size_t(BYTES)) == -1
    assert process.ulms_constant_begin(None, ctypes.c_size_t(8)) == -1
    assert process.ulms_constant_begin(matrix.a.ctypes, ctypes.c_size_t(-1)) == -1


def bad_promises():
    for array, error in [(x[::2], ValueError), (x[::-1], ValueError), ([1.0], TypeError)]:
        with unittest.TestCase().assertRaises(error), ulms.constant(array):
            pass


def under_mpi():
    with tempfile.TemporaryDirectory() as folder, Path(folder, "libmpi.so.40").open("w+b") as file:
        file.truncate(PAGE)
        map_at(0, PAGE, mmap.MAP_PRIVATE, file.fileno())
        promised("MPI")


def without_userfaultfd():
    """As under Docker's default filter."""
    load_number, jump_if, refuse, allow = 0x20, 0x15, 0x50001, 0x7FFF0000
    steps = [(load_number, 0, 0, 0), (jump_if, 0, 1, SYS_USERFAULTFD), (6, 0, 0, refuse), (6, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    system("prctl", 38, 1, 0, 0, 0)
    system("prctl", 22, 2, ctypes.addressof(program), 0, 0)
    expect(Matrix().times_vector, "cpu", "cpu", why="seccomp")
    assert not any(
        (task / "comm").read_text() == "ulms-engine\n" for task in Path("/proc/self/task").iterdir()
    )
    promised("seccomp")


def broken_promise():
    matrix = Matrix()
    with ulms.constant(matrix.a):
        matrix.keep().a += 1
        expect(matrix.times_vector, "cpu", "cpu", "cpu", why="once found stale")


def eviction():
    """With room for two."""
    first, second, third = Matrix().keep(), Matrix().keep(), Matrix()
    expect(first.times_vector, "reuse")
    third.keep()
    expect(first.times_vector, "reuse")
    expect(third.times_vector, "reuse")
    assert check(second.times_vector).route != "reuse"
    large = rng.random((N + 700, N + 700))
    expect(lambda: np.linalg.slogdet(large)[1], "gpu")
    assert "reuse" not in [check(matrix.times_vector).route for matrix in (first, second, third)]


def split_solve():
    """The right-hand sides do not fit beside the kept factors."""
    from scipy.linalg import lapack

    factors, pivots, _ = lapack.dgetrf(rng.random((N, N)) + N * np.eye(N))

    def solve(b):
        return lapack.dgetrs(factors, pivots, b)[0]

    assert "reuse" in [check(partial(solve, x)).route for _ in range(4)]
    assert check(partial(solve, rng.random((N, 2 * N)))).route != "cpu"


def idling():
    matrix = Matrix().keep()
    deadline = time.monotonic() + 20
    while matrix.is_registered():
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert check(matrix.times_vector).route != "reuse"


def threads():
    matrices, failures = [Matrix() for _ in range(3)], []

    def work(matrix):
        for step in range(24):
            if step % 8 == 7:
                matrix.store()
            if not np.allclose(matrix.times_vector(), np.einsum("ij,j", matrix.a, x), rtol=1e-12):
                failures.append(step)

    process.ulms_reset()
    workers = [threading.Thread(target=work, args=[matrix]) for matrix in matrices]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert not failures and total(report(), "bytes_reused") > 30 * BYTES, (failures, report())


def failing_device():
    matrix, b = Matrix(), rng.random((N, 4))
    outcomes = [check(call) for call in [matrix.times_vector] * 4 + [lambda: matrix.a @ b] * 4]
    assert sum(total(outcome.report, "recovered_calls") for outcome in outcomes) == 1
    assert outcomes[-1].route == "reuse"


def turned_off():
    matrix = Matrix()
    expect(matrix.times_vector, "cpu", "cpu", "cpu")
    expect(lambda: matrix.a @ matrix.a[:4].T, "gpu", "gpu", "gpu")


def routes_of_loop(steps, period, change):
    matrix, routes = Matrix(), []
    for step in range(steps):
        if period and step % period == 0:
            change(matrix)
        routes.append(check(matrix.times_vector).route)
    return routes


def earning():
    """With ULMS_OFFLOAD=auto."""

    def scale(matrix):
        matrix.a *= 1.001

    for period in (1, 5):
        assert set(routes_of_loop(60, period, scale)) == {"cpu"}
    routes = routes_of_loop(60, 0, None)
    assert routes[:6] == ["cpu"] * 6 and routes.count("upload") == 1 and routes[-1] == "reuse", routes


random.seed(int(os.environ.get("ULMSSIM_SEED", "1")))
for name in sys.argv[1:]:
    globals()[name]()
