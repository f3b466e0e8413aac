"""What tools/setup.sh and tools/test.sh say, in a copy of the tree whose Meson and Ninja do nothing."""

import json
import os
import shutil
import sys
import unittest

import harness
from common import ROOT, InFolder

BUILD = harness.build_dir()
TESTS = """import unittest, harness
class Some(unittest.TestCase):
    @unittest.skip("needs a telescope")
    def test(self): pass
unittest.main()
"""


class Scripts(InFolder):
    def setUp(self):
        super().setUp()
        for name in ("tools/setup.sh", "tools/test.sh", "tests/support/skips.py"):
            self.copy(ROOT / name, name)
        self.write(
            "tools/packages.sh", "need_build_tools() { :; }; need_build_folder() { :; }; need_debian() { :; }"
        )
        self.write("build/build.ninja", "")
        self.write("bin/ninja", "#!/bin/sh").chmod(0o755)

    def copy(self, file, name):
        shutil.copy(file, self.write(name, ""))

    def script(self, name, **options):
        env = {
            "PATH": f"{self.folder}/bin:{os.environ['PATH']}",
            "CUDA_VISIBLE_DEVICES": "",
            "ULMSTEST_PYTHON": "any",
        }
        return self.ulms(command=self.folder / "tools" / name, env=env, **options)

    def test_a_build_without_cuda_is_not_said_to_work(self):
        for name in ("libulms.so", "tools/ulms", "tools/ulms-sample", "tests/support/sim/libulms-sim.so"):
            self.copy(BUILD / name, f"build/{name}")
        finder = f'#!/bin/sh\nexec "{ROOT}/devmem/cuda/toolkit/find.sh" /nowhere'
        self.write("devmem/cuda/toolkit/find.sh", finder).chmod(0o755)
        said = self.script("setup.sh", check=True).stdout
        self.assertRegex(said, "(?s)PROBLEM +back end .*WITHOUT its CUDA back end.*pip install")
        self.assertNotRegex(said, "works|NVIDIA driver")

    def test_skips_are_explained_and_the_status_is_kept(self):
        partly = harness.run([sys.executable, "-c", TESTS], preload=False)
        tests = [
            {"name": "ulms:gpu / far", "result": "SKIP", "stdout": "skipped: no GPU\n"},
            {"name": "ulms:gpu / wide", "result": "SKIP", "stdout": "skipped: no GPU\n"},
            {"name": "ulms / stars", "result": "OK", "stdout": partly.stdout},
            {"name": "ulms / plain", "result": "OK"},
        ]
        self.write("log", "\n".join(map(json.dumps, tests)))
        self.write("build/meson-logs/old.json", json.dumps({"name": "old", "result": "SKIP"}))
        for name, moment in (("meson-logs/old.json", 1), ("build.ninja", 2)):
            os.utime(self.folder / "build" / name, (moment, moment))
        meson = '#!/bin/sh\n[ "$1" != test ] || { cp log build/meson-logs/testlog.json; exit 3; }'
        self.write("bin/meson", meson).chmod(0o755)
        run = self.script("test.sh")
        expected = "Skipped (needs a telescope): part of stars\nSkipped (no GPU): far, wide\n"
        self.assertEqual((run.returncode, run.stdout), (3, expected))


if __name__ == "__main__":
    unittest.main()
