"""What libulms.so exports, needs and costs."""

import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import harness
from fixtures import CBLAS_SPELLINGS, FORTRAN_SPELLINGS, LEVEL3, NETLIB, SHIM, fixture, needed


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def exports(library):
    return {line.split()[-1] for line in output("nm", "-D", "--defined-only", library).splitlines()}


class Binary(unittest.TestCase):
    def test_exports_every_spelling_of_level_3(self):
        wanted = {
            spelling.format(name) for name in LEVEL3 for spelling in FORTRAN_SPELLINGS + CBLAS_SPELLINGS
        }
        self.assertEqual((len(wanted), wanted - exports(SHIM)), (304, set()))

    def test_exports_all_of_the_reference_blas(self):
        routines = {
            name
            for name in exports(needed(NETLIB / "libblas.so.3"))
            if re.fullmatch(r"(cblas_)?[sdczi]\w+", name)
        }
        # Error handlers belong to the program; the rest are the reference's own helpers and newer extensions.
        others = re.compile(r"xerbla|[a-z0-9]sub_$|axpby")
        standard = {name for name in routines if not others.search(name)}
        self.assertGreater(len(standard), 290)
        self.assertEqual(standard - exports(SHIM), set())

    def test_exports_every_released_symbol(self):
        released = set(Path(__file__).with_name("released-symbols.txt").read_text().split("\n", 1)[1].split())
        self.assertEqual((len(released), released - exports(SHIM)), (833, set()))

    def test_exports_nothing_else(self):
        intended = re.compile(
            r"(scipy_)?(cblas_i?[sdcz]\w+|i?[sdcz][a-z0-9]+(_batch(_strided)?)?_(64_)?)"
            r"|p[sdcz][a-z0-9]+_|pilaenv_|sl_init_|blacs_grid(init|map)_|Cblacs_grid(init|map)"
            r"|mkl_sparse_\w+|cu(da|dnn)?[A-Z]\w+|__cuda\w+|dl(close|sym)|ulms_\w+"
            r"|(m|c|re|aligned_)alloc|(posix_)?memalign|free|malloc_trim|__gmon_start__"
        )
        self.assertEqual([name for name in exports(SHIM) if not intended.fullmatch(name)], [])

    def test_needs_only_the_c_library(self):
        libraries = re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "-d", SHIM))
        glibc = re.compile(r"lib(c|dl|pthread|[a-z]+san)\.so|ld-linux")
        self.assertEqual([name for name in libraries if not glibc.match(name)], [])

    def test_fork_handlers_are_registered_in_one_place(self):
        calls = re.findall(
            r"(?:call|jmp|bl?)\s+\w+ <_*pthread_atfork(?:@plt)?>", output("objdump", "-d", SHIM)
        )
        self.assertEqual(len(calls), 1)

    def test_stack_is_not_executable(self):
        self.assertRegex(output("readelf", "-lW", SHIM), r"GNU_STACK.* RW ")

    def test_idle_preload_does_nothing(self):
        if not shutil.which("strace"):
            self.skipTest("needs strace")
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "log")
            command = [
                "strace",
                "-o",
                log,
                "-e",
                "trace=%file,%process,write",
                "-E",
                f"LD_PRELOAD={SHIM}",
                "true",
            ]
            run = harness.run(["env", "-u", "LD_LIBRARY_PATH", *command], preload=False, log_level="DEBUG")
            calls = log.read_text().splitlines()
        self.assertTrue(any(str(SHIM) in call for call in calls))
        loading = re.compile(r"execve|exit_group|\+\+\+|.*(\.so|AT_EMPTY_PATH)")
        self.assertEqual(([call for call in calls if not loading.match(call)], run.stderr), ([], ""))

    def test_small_call_is_cheap(self):
        # A report would have every call counted.
        run = harness.run(["env", "-u", "ULMS_REPORT", fixture("count-steps")], devices="sim:1")
        print(run.stdout)
        self.assertEqual(len(run.stdout.splitlines()), 10)
        for name, in_shim, in_libc, atomic in map(str.split, run.stdout.splitlines()):
            with self.subTest(name):
                self.assertTrue(0 < int(in_shim) <= (100 if name.strip("_").split("_")[-1] in LEVEL3 else 25))
                self.assertEqual((in_libc, atomic), ("0", "0"))


if __name__ == "__main__":
    unittest.main()
