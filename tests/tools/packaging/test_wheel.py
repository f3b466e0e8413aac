"""The wheel, built and then installed in a clean virtual environment."""

import json
import shutil
import signal
import unittest
import zipfile
from pathlib import Path

from environments import JOB, InEnvironment, call, wheel

ROUTES = """
def routes():
    gemm = ulms.report()["routines"]["dgemm"]
    return gemm["gpu_calls"], gemm["cpu_calls"]
"""
EXECUTE_NOTEBOOK = """
import json, sys, nbclient, nbformat.v4 as v4
notebook = v4.new_notebook(cells=[v4.new_code_cell(code) for code in sys.argv[1:]])
nbclient.execute(notebook, kernel_name="ulms", extra_arguments=["--HistoryManager.enabled=False"])
print(json.dumps(notebook.cells[-1].outputs[-1].data))
"""


class Wheel(InEnvironment):
    @classmethod
    def setUpClass(cls):
        cls.install(wheel(), "ipykernel", "nbclient")

    def test_it_is_for_glibc_2_28_and_brings_no_foreign_library(self):
        self.assertRegex(wheel().name, r"^ulms-[\d.]+-py3-none-manylinux_2_28_\w+\.whl$")
        names = [Path(name).name for name in zipfile.ZipFile(wheel()).namelist()]
        libraries = {name for name in names if ".so" in name}
        self.assertEqual(libraries, {"libulms.so", "libulms-cuda12.so", "libulms-cuda13.so"})

    def test_main_job(self):
        self.check_main_job()

    def test_commands(self):
        doctor = self.execute("ulms", "doctor").stdout
        self.assertRegex(doctor, "(?s)ok +CPU BLAS +that of NumPy.*correct on the simulated GPU")
        self.assertIn("simulated GPU, 2 of 2 calls", self.execute("ulms", "bench", "--seconds=0", 60).stdout)
        version = self.python("import ulms; print(ulms.__version__)").stdout
        self.assertEqual(self.execute("ulms-calibrate", "--version").stdout, f"ulms-calibrate {version}")
        self.assertIn(f"-{version.strip()}-", wheel().name)
        piped = self.execute("ulms", "run", "sh", "-c", "kill -PIPE $$", check=False)
        self.assertEqual(piped.returncode, -signal.SIGPIPE)

    def test_the_module_passes_arguments_and_status(self):
        code = "import sys; print(sys.argv[1:]); sys.exit(7)"
        run = self.execute("python", "-m", "ulms", "--tile=8", "-c", code, "--help", "a b", check=False)
        self.assertEqual((run.returncode, run.stdout), (7, "['--help', 'a b']\n"))
        self.assertEqual(self.execute("python", "-m", "ulms", check=False).returncode, 2)

    def test_importing_too_late_warns_unless_preloaded(self):
        self.assertIn("Import ulms first", self.python("import numpy, ulms").stderr)
        self.assertEqual(self.execute("python", "-m", "ulms", "-c", "import numpy, ulms").stderr, "")

    def test_report_reset_and_settings(self):
        code = f"""import ulms{JOB}{ROUTES}
with ulms.settings(offload="never"):
    a @ a
    with ulms.settings(offload="always"):
        a @ a
    a @ a
print(routes())
ulms.reset()
for bad in ({{"skip": "*", "offload": "soon"}}, {{"devices": "0"}}, {{"offload": None}}):
    try:
        with ulms.settings(**bad):
            pass
    except (TypeError, ValueError) as error:
        print(type(error).__name__)
a @ a
print(routes(), *ulms.report())
"""
        run = self.python(code, report=self.folder / "report.json")
        keys = " ".join(json.loads((self.folder / "report.json").read_text()))
        self.assertEqual(run.stdout, f"(2, 2)\nValueError\nTypeError\nTypeError\n(1, 0) {keys}\n")

    def test_the_table_keeps_text_as_text(self):
        code = f"""import ulms{JOB}
report = ulms.report()
report["routines"]["dgemm"]["reasons"] = {{"<b>&": 1}}
print(report._repr_html_())
"""
        self.assertIn("<td>&lt;b&gt;&amp; (1)</td>", self.python(code).stdout)

    def test_a_notebook_runs_through_the_kernel(self):
        env = {"HOME": self.folder, "JUPYTER_DATA_DIR": self.folder / "jupyter"}
        options = {"env": env, "devices": "", "offload": ""}
        self.execute("ulms", "kernel", "--devices=sim:1", "--offload=always", **options)
        preloaded = "import os; assert 'libulms' in os.environ['LD_PRELOAD']"
        cells = [JOB, preloaded, "import ulms; ulms.report()"]
        shown = json.loads(self.execute("python", "-c", EXECUTE_NOTEBOOK, *cells, **options).stdout)
        self.assertRegex(shown["text/html"], r"<td>dgemm</td><td>1</td><td>[\d.]+</td><td>0</td>.*simulated")
        cells = [JOB, "%%ulms offload=never\nb = a @ a", "%%ulms\nb = a @ b"]
        for count, calls in ((2, "0</td><td>[\\d.]+</td><td>1"), (3, "1</td><td>[\\d.]+</td><td>0")):
            table = self.execute("python", "-c", EXECUTE_NOTEBOOK, *cells[:count], **options).stdout
            self.assertRegex(table, f"<td>dgemm</td><td>{calls}</td>")
        for bad in ("--offload=soon", "--name=../x"):
            run = self.execute("ulms", "kernel", bad, check=False, **options)
            self.assertRegex(run.stderr, "^ulms: ")
            self.assertNotEqual(run.returncode, 0)

    def test_the_import_defines_the_magic_which_passes_on_values_and_errors(self):
        code = """from IPython import InteractiveShell
run = InteractiveShell.instance().run_cell
run("import ulms")
results = [run("%%ulms" + cell) for cell in ("\\nx = 6\\nx * 7", "\\n1 / 0", " never\\nx")]
print([result.result or type(result.error_in_exec).__name__ for result in results])
"""
        shown = self.python(code, env={"IPYTHONDIR": self.folder}).stdout
        self.assertIn("[42, 'ZeroDivisionError', 'UsageError']", shown)

    def test_the_back_end_suits_the_driver_the_cards_and_the_libraries(self):
        call(
            "cc",
            "-shared",
            "-fPIC",
            Path(__file__).resolve().with_name("driver.c"),
            "-o",
            self.folder / "libcuda.so.1",
        )
        says = "int puts(const char *); __attribute__((constructor)) static void f(void) { puts(NAME); }"
        places = {12: "nvidia/cublas/lib/libcublas.so.12", 13: "nvidia/cu13/lib/libcublas.so.13"}
        for major in places:
            flags = ["-shared", "-fPIC", f'-DNAME="opened {major}"', "-o", self.folder / f"{major}.so"]
            call("cc", *flags, self.write("says.c", says))
        for driver, cards, installed, chosen in (
            (13000, "90", (12, 13), 13),
            (14000, "75", (12, 13), 13),
            (12040, "90", (12, 13), 12),
            (13000, "90 70", (12, 13), 12),
            (13000, "90", (12,), 12),
            (13000, "90", (13,), 13),
        ):
            for major in installed:
                (self.packages / places[major]).parent.mkdir(parents=True)
                shutil.copy(self.folder / f"{major}.so", self.packages / places[major])
            env = {"LD_LIBRARY_PATH": self.folder, "ULMSTEST_DRIVER": driver, "ULMSTEST_CARDS": cards}
            run = self.execute("ulms", "explain", "dgemm", 9, 9, 9, env=env, devices="all", check=False)
            shutil.rmtree(self.packages / "nvidia")
            opened = [line for line in run.stdout.splitlines() if line.startswith("opened")]
            self.assertEqual(opened, [f"opened {chosen}"], (driver, cards, installed))

    def test_without_a_gpu_the_cpu_answers(self):
        code = f"import ulms{JOB}{ROUTES}print(routes())"
        run = self.python(code, devices="all", env={"CUDA_VISIBLE_DEVICES": ""})
        self.assertEqual(run.stdout, "(0, 1)\n")


if __name__ == "__main__":
    unittest.main()
