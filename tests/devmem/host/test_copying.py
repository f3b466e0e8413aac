"""Strided copies reach the threads from real programs, and only once a call has been offloaded."""

import os
import unittest
from pathlib import Path

import harness

PYTHON = harness.python_with("numpy")
PROGRAM = Path(__file__).with_name("copying.py")


@unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
class Copying(unittest.TestCase):
    def is_spread(self, *arguments, **settings):
        settings = {"devices": "sim:1", "offload": "always", "threads": 2, **settings}
        before, after = harness.run([PYTHON, PROGRAM, *arguments], **settings).stdout.splitlines()
        self.assertNotIn("ulms-stride", before)
        return "ulms-stride" in after

    def test_every_interface(self):
        for spelling in ("{}_", "cblas_{}", "scipy_{}_64_", "scipy_cblas_{}64_"):
            with self.subTest(spelling):
                self.assertTrue(self.is_spread(spelling))

    def test_numpy_itself(self):
        self.assertTrue(self.is_spread("{}_", "numpy"))

    def test_settings_that_rule_it_out(self):
        for settings in ({"host_tuning": "off"}, {"threads": 1}, {"offload": "never"}):
            with self.subTest(settings):
                self.assertFalse(self.is_spread("{}_", **settings))


if __name__ == "__main__":
    unittest.main()
