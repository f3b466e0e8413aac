"""The ways in whose downloads are too large for every run: `.ci/run ways_in` runs these."""

import re
import unittest
from pathlib import Path

from common import ROOT, table_calls
from environments import SCRATCH, InEnvironment, call, conda_forge, wheel

HERE = Path(__file__).resolve().parent


class FromGit(InEnvironment):
    def test_main_job(self):
        self.install(f"git+{ROOT.as_uri()}")
        self.assertTrue((self.packages / "ulms/lib/ulms/libulms-cuda.so").exists())
        self.check_main_job()


class OldestPython(InEnvironment):
    def test_main_job(self):
        self.install(wheel(), base=conda_forge("python", "python=3.9") / "bin/python")
        self.check_main_job()
        self.assertIn("<table>", self.python("import ulms; print(ulms.report()._repr_html_())").stdout)


class Cuda12(InEnvironment):
    """Without a GPU, this goes as far as opening the libraries and finding every routine in them."""

    major = 12

    def test_the_extra_brings_all_that_the_back_end_asks_for(self):
        self.install(f"{wheel()}[cu{self.major}]")
        loader = self.folder / "load"
        call("cc", f"-I{ROOT}", HERE / "load_libraries.c", "-o", loader, "-ldl")
        run = self.execute(loader, self.packages / f"ulms/lib/ulms/libulms-cuda{self.major}.so")
        files = set(map(Path, re.findall(r"/.*/lib(?:cublas|cusolver|cusparse|nvJitLink).*", run.stdout)))
        self.assertLessEqual(
            {"libcublas", "libcusolver", "libcusparse"}, {f.name.split(".")[0] for f in files}
        )
        self.assertEqual([file for file in files if not file.is_relative_to(self.packages)], [])


class Cuda13(Cuda12):
    major = 13


class Julia(InEnvironment):
    @classmethod
    def setUpClass(cls):
        cls.install(wheel())
        cls.julia = conda_forge("julia", "julia") / "bin/julia"
        cls.options = {"env": {"JULIA_DEPOT_PATH": f"{SCRATCH}/depot:"}}

    def test_products_and_solves(self):
        run = self.execute("ulms", "run", "--report", self.julia, "-t2", HERE / "matrices.jl", **self.options)
        self.assertEqual(run.stdout, "correct\n")
        for routine in ("dgemm", "zgemm", "dsyrk", "dgetrf", "zgetrs", "dpotrf"):
            self.assertEqual(table_calls(run.stderr, routine), (1, 0), routine)

    def test_from_a_running_julia(self):
        multiply = "@assert ones(50, 50) * ones(50, 50) == fill(50.0, 50, 50)"
        steps = ["", "include(ARGS[1])", "ULMS.disable()", "ULMS.enable()", ""]
        file = self.packages / "ulms/lib/ulms/ulms.jl"
        for offload, routes in (("always", (2, 0)), ("never", (0, 2))):
            code = f"\n{multiply}\n".join(steps)
            run = self.execute(self.julia, "-e", code, file, report="stderr", offload=offload, **self.options)
            self.assertEqual(table_calls(run.stderr, "dgemm"), routes)


if __name__ == "__main__":
    unittest.main()
