"""Runs Netlib's BLAS testers from their installed package."""

import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import harness
from fixtures import NETLIB

# PASSED lines by level, for real and complex testers: Fortran, then CBLAS.
PASSES = {2: ((32, 34), (48, 51)), 3: ((12, 18), (18, 27))}


@dataclass
class Tester:
    level: int
    precision: str
    cblas: bool
    calls: dict = field(default_factory=dict)  # by routine, as the last run counted them

    @property
    def name(self):
        return f"x{self.precision}cblat{self.level}" if self.cblas else f"xblat{self.level}{self.precision}"

    @property
    def passes(self):
        return PASSES[self.level][self.cblas][self.precision in "cz"]

    def input(self, sizes):
        if self.level == 1:
            return ""
        name = f"{self.precision}in{self.level}" if self.cblas else f"{self.precision}blat{self.level}.in"
        text = (NETLIB / name).read_text()
        if sizes:
            listed = f"{len(sizes)}\n{' '.join(map(str, sizes))}"
            text, changes = re.subn(r"^\d+ +NUMBER OF VALUES OF N\n.*", listed, text, flags=re.MULTILINE)
            assert changes == 1, f"{name} has an unknown format"
        return text

    def run(self, sizes=None, env=None, **settings):
        """The run, and how many tests passed. Testers exit with 0 whatever happens."""
        with tempfile.TemporaryDirectory() as folder:
            # The CBLAS testers use variables that only the reference library has.
            env = {"LD_LIBRARY_PATH": NETLIB, "OPENBLAS_NUM_THREADS": 1} | (env or {})
            run = harness.run([NETLIB / self.name], stdin=self.input(sizes), cwd=folder, env=env, **settings)
            text = run.stdout + "".join(path.read_text() for path in Path(folder).glob("*.out"))
        assert not re.search(r"FAIL|FATAL|SUSPECT|ABANDONED", text), text
        self.calls = {}
        for routine, calls in re.findall(
            r"(?:cblas_)?(\w+) +PASSED THE.* COMPUTATIONAL TESTS \( *(\d+) CALLS", text
        ):
            self.calls[routine.lower()] = self.calls.get(routine.lower(), 0) + int(calls)
        return run, len(re.findall(r"PASSED|- PASS -", text))


def testers(level):
    return [Tester(level, precision, cblas) for cblas in (False, True) for precision in "sdcz"]
