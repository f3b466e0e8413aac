"""The LAPACK routines that are only timed."""

import re
import subprocess
import unittest
from pathlib import Path

import harness
from common import ROOT

CALLER = harness.build_dir() / "tests/interpose/timed/timed-caller"
ROWS = re.findall(r'X\((\w*), (\w+), "(.*?)"\)', (ROOT / "dispatch/lapack/job/routines.h").read_text())


def count_and_lwork(row, field):
    words = [word.removeprefix(field + ":") for word in row.split()]
    names = [
        name
        for word in words
        if ":" not in word
        for name in (["_"] * int(word) if word.isdigit() else [word])
    ]
    return len(names), names.index("lwork") + 1 if "lwork" in names else 0


ROUTINES = {
    letter + name: count_and_lwork(row, field)
    for real, complex_name, row in ROWS
    for name, field, letters in ((real, "r", "sd"), (complex_name, "c", "cz"))
    for letter in letters
    if name
}

SCIPY = """
import hashlib, numpy as np, scipy.linalg as la
random = np.random.default_rng(1)
for kind in "fdFD":
    a, b = (random.standard_normal((2, 40, 40, 2)) @ [1, 1j if kind in "FD" else 0]).astype(kind)
    for result in la.schur(a, sort="lhp")[:2] + la.qz(a, b) + la.eig(a, b):
        print(hashlib.sha1(result.tobytes()).hexdigest())
"""


def calls(run):
    return {name: totals["calls"] for name, totals in run.report["forwarded"].items()}


class Timed(unittest.TestCase):
    def test_the_table_agrees_with_lapacks_header(self):
        header = Path("/usr/include/lapack.h")
        if not header.exists():
            self.skipTest("needs the package liblapacke-dev")
        declared = dict(re.findall(r"^void LAPACK_(\w+?)(?:_base)?\(([^;#]*)", header.read_text(), re.M))
        self.assertGreater(len(ROUTINES), 150)
        for routine, row in ROUTINES.items():
            names = re.findall(r"(\w+)\s*(?:[,)]|$)", declared[routine])
            self.assertEqual(row, (len(names), names.index("lwork") + 1 if "lwork" in names else 0), routine)
            self.assertLessEqual(len(names) + declared[routine].count("char"), 33, routine)

    def test_every_spelling_is_exported(self):
        exports = subprocess.check_output(
            ["nm", "-D", "--defined-only", harness.build_dir() / "libulms.so"], text=True
        )
        wanted = {
            f"{prefix}{name}_{suffix}"
            for name in ROUTINES
            for prefix in ("", "scipy_")
            for suffix in ("", "64_")
        }
        self.assertEqual(wanted - set(exports.split()), set())

    def test_arguments_and_state_pass_through(self):
        self.assertEqual(calls(harness.run([CALLER, "many"])), {"dggevx": 1})
        self.assertEqual(harness.run([CALLER, "many", "many"], report="").stderr, "")

    def test_nested_calls_count_once(self):
        run = harness.run([CALLER, "schur"])
        self.assertEqual((calls(run), run.routes("dgetrf")), ({"dgees": 1}, (0, 1)))
        time = run.report["time"]
        own, nested = run.report["forwarded"]["dgees"]["seconds"], run.count("dgetrf", "cpu_seconds")
        self.assertGreaterEqual(min(own, nested), 0.05)
        self.assertAlmostEqual(time["forwarded_seconds"], own, delta=0.001)
        self.assertAlmostEqual(time["cpu_seconds"], nested, delta=0.001)

    def test_a_longjmp_leaves_no_mark(self):
        self.assertEqual(calls(harness.run([CALLER, "jump", "schur", "many"])), {"dgees": 1, "dggevx": 1})

    def test_workspace_queries_are_not_counted(self):
        self.assertNotIn("dgees", calls(harness.run([CALLER, "query"])))

    def test_the_table_names_them(self):
        table = harness.run([CALLER, "schur"], report="stderr").stderr
        self.assertRegex(table, r"(?s)\] dgees +1 .*never offloaded  \(dgees\).*never offloaded .*%")

    def test_scipy_gets_the_same_bits(self):
        command = [harness.python_with("scipy"), "-c", SCIPY]
        run = harness.run(command)
        self.assertEqual(run.stdout, harness.run(command, preload=False).stdout)
        self.assertEqual(
            calls(run), {letter + name: 1 for letter in "sdcz" for name in ("gees", "gges", "ggev")}
        )


if __name__ == "__main__":
    unittest.main()
