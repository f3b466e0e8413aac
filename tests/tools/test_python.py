"""The Python package, from the checkout and under a preload. packaging/test_wheel.py tries it installed."""

import re
import sys
import unittest

import harness
from common import OFFLOADED, ROOT, InFolder, table_calls

PYTHON = harness.python_with("numpy")
PRODUCT = "import numpy; a = numpy.ones((9, 9)); a @ a"


class Package(InFolder):
    def python(self, *arguments, command=PYTHON):
        env = {"PYTHONPATH": ROOT / "tools/python"}
        return self.ulms(*arguments, command=command, env=env, preload=True, check=True, **OFFLOADED)

    def test_the_report_is_a_dict_that_prints_the_table_of_its_moment(self):
        code = f"""import ast, json, pickle, ulms; {PRODUCT}
report = ulms.report()
a @ a
assert json.loads(json.dumps(report)) == ast.literal_eval(repr(report)) == report
print(pickle.loads(pickle.dumps(report)))"""
        self.assertEqual(table_calls(self.python("-c", code).stdout, "dgemm"), (1, 0))

    def test_a_report_that_may_lack_calls_says_so(self):
        warned = self.python("-c", f"{PRODUCT}; import ulms; ulms.report()").stderr
        self.assertIn("not in this report", warned)
        for code in (f"import ulms; {PRODUCT}", f"{PRODUCT}; import ulms; ulms.reset(); a @ a"):
            run = self.python("-c", f"{code}; print(ulms.report()['routines']['dgemm']['gpu_calls'])")
            self.assertEqual((run.stdout, run.stderr), ("1\n", ""))

    def test_the_module_tells_a_settings_value_from_the_script(self):
        switches = re.findall(r"ULMS_(\w+): on or off", self.ulms("config", "--help").stdout)
        cases = {
            "--offload always --tile=8 a.py --tile 4": "--offload=always --tile=8 -- PYTHON a.py --tile 4",
            "--devices -1 --sync off -m a": "--devices=-1 --sync=off -- PYTHON -m a",
            "--report -- --a": "--report -- PYTHON --a",
            **{f"--{name} a": f"--{name} -- PYTHON a" for name in ("report", *switches)},
        }
        code = """import sys, ulms.__main__ as module
module.execute = lambda command, words: print(*words[1:])
sys.executable = "PYTHON"
for line in sys.argv[1:]: module.main(line.split())"""
        run = self.python("-c", code, *cases, command=sys.executable)
        self.assertEqual(run.stdout.splitlines(), list(cases.values()))


if __name__ == "__main__":
    unittest.main()
