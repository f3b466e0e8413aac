"""Virtual environments and conda-forge's programs, made outside the checkout."""

import atexit
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
from common import OFFLOADED, ROOT, InFolder, table_calls

# Meson points these at the build folder and the tests.
for name in ("LD_LIBRARY_PATH", "PYTHONPATH"):
    os.environ.pop(name, None)

SCRATCH = Path(tempfile.mkdtemp()).resolve()
atexit.register(shutil.rmtree, SCRATCH)

JOB = """
import numpy as np
a = np.arange(6400.0).reshape(80, 80) % 7 + 500 * np.eye(80)
product = a @ a
assert (product == np.einsum("ik,kj", a, a)).all()
assert np.allclose(np.linalg.solve(a, product), a, rtol=0, atol=1e-10)
"""


def call(*command):
    subprocess.run([str(word) for word in command], check=True, cwd=SCRATCH)


def need_micromamba():
    return shutil.which("micromamba") or harness.skip("micromamba is not installed")


def conda_forge(name, *packages):
    options = ["--yes", "--quiet", "--override-channels", "--channel=conda-forge"]
    call(need_micromamba(), "create", *options, "--prefix", SCRATCH / name, *packages)
    return SCRATCH / name


@functools.cache
def wheel():
    """ULMSTEST_WHEEL, or a new one."""
    if "ULMSTEST_WHEEL" in os.environ:
        return Path(os.environ["ULMSTEST_WHEEL"]).resolve()
    need_micromamba()
    call(ROOT / "tools/packaging/make-wheel.sh", SCRATCH, "-Dwerror=true")
    (made,) = SCRATCH.glob("*.whl")
    return made


class InEnvironment(InFolder):
    """The simulated device is copied in to stand for a GPU."""

    @classmethod
    def install(cls, *requirements, base=sys.executable):
        prefix = SCRATCH / f"{cls.__name__} environment"
        call(base, "-m", "venv", prefix)
        cls.bin = prefix / "bin"
        call(cls.bin / "pip", "install", "-q", "--disable-pip-version-check", "--no-compile", *requirements)
        (cls.packages,) = prefix.glob("lib/*/site-packages")
        shutil.copy(harness.build_dir() / "tests/support/sim/libulms-sim.so", cls.packages / "ulms/lib/ulms")

    def execute(self, command, *arguments, **options):
        return self.ulms(*arguments, command=self.bin / command, **{"check": True, **OFFLOADED, **options})

    def python(self, code, **options):
        return self.execute("python", "-c", code, **options)

    def check_main_job(self):
        script = self.write("job.py", JOB)
        for run in (
            self.execute("ulms", "run", "--report", self.bin / "python", script),
            self.execute("python", "-m", "ulms", "--report", script),
            self.python("import ulms" + JOB, report="stderr"),
        ):
            self.assertEqual([table_calls(run.stderr, name) for name in ("dgemm", "dgesv")], [(1, 0)] * 2)
