"""The entry code and the argument translation on their own, for both architectures."""

import platform
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import harness
import netlib
from fixtures import NETLIB, needed

ROOT = Path(__file__).resolve().parents[3]
FIXTURES = ROOT / "tests/interpose/blas/fixtures"


def build_echo(compiler, architecture, folder):
    """The shim over echo_dispatch.c."""
    sources = [path for part in ("entry", "resolve", "blas") for path in ROOT.glob(f"interpose/{part}/*.c")]
    sources = [path for path in sources if not path.name.startswith("batch")]
    sources += [ROOT / f"interpose/entry/entry_{architecture}.S", FIXTURES / "echo_dispatch.c"]
    process = ("forks", "last_thread", "lifetime", "loader_locks", "threads")
    sources += [ROOT / "devmem/types/call.c", *(ROOT / f"devmem/process/{name}.c" for name in process)]
    flags = [
        "-O1",
        "-fPIC",
        "-D_GNU_SOURCE",
        '-DULMS_VERSION=""',
        "-fvisibility=hidden",
        f"-I{ROOT}",
        "-pthread",
    ]
    for command in (
        ["-shared", "-Wl,-z,defs", "-o", "libecho.so", *sources, "-ldl"],
        ["-shared", "-o", "libwitness.so", FIXTURES / "witness.c"],
        ["-o", "forwarding", FIXTURES / "forwarding.c", "-L.", "-lwitness", f"-Wl,-rpath,{folder}"],
    ):
        subprocess.run([compiler, *flags, *command], cwd=folder, check=True)
    return Path(folder, "libecho.so"), Path(folder, "forwarding")


class Native(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.echo, cls.program = build_echo("cc", platform.machine(), folder.name)

    def test_registers_and_stack(self):
        self.assertEqual(harness.run([self.program], env={"LD_PRELOAD": self.echo}).stderr, "")

    def test_every_routine_survives_decoding_and_encoding(self):
        needed(NETLIB / "xblat3d")
        for tester in netlib.testers(3):
            with self.subTest(tester.name):
                _, passed = tester.run(sizes=(0, 3, 5), env={"LD_PRELOAD": self.echo})
                self.assertEqual(passed, tester.passes)


class Emulated(unittest.TestCase):
    def test_registers_and_stack_on_aarch64(self):
        compiler, emulator = "aarch64-linux-gnu-gcc", "qemu-aarch64"
        if not shutil.which(compiler) or not shutil.which(emulator):
            self.skipTest(f"needs {compiler} and {emulator}")
        with tempfile.TemporaryDirectory() as folder:
            echo, program = build_echo(compiler, "aarch64", folder)
            command = [emulator, "-L", "/usr/aarch64-linux-gnu", "-E", f"LD_PRELOAD={echo}", program]
            self.assertEqual(harness.run(command, preload=False).stderr, "")


if __name__ == "__main__":
    unittest.main()
