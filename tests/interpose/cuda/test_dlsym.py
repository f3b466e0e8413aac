"""A program that never touches CUDA does not notice the dlsym wrapper."""

import shutil
import sys
import tempfile
import unittest

import harness

PROGRAM, PLUGIN = sys.argv[1:3]


class Dlsym(unittest.TestCase):
    def compare(self, without, within, until="\0"):
        plain, shimmed = (
            harness.run([PROGRAM, PLUGIN], env={"LD_PRELOAD": " ".join(map(str, preloads))})
            for preloads in (without, within)
        )
        self.assertEqual(shimmed.stdout.split(until)[0], plain.stdout.split(until)[0])
        self.assertEqual(shimmed.stderr, "")
        self.assertNotIn("cuda", shimmed.report)
        return shimmed.stdout

    def test_look_ups_keep_their_meaning(self):
        found = self.compare([], [harness.build_dir() / "libulms.so"])
        self.assertIn("default from the plugin: /libdlsym_plugin.so, no error", found)
        self.assertIn("a hooked name by default: /nothing, an error", found)

    def test_beside_a_malloc_wrapper(self):
        shim = harness.build_dir() / "libulms.so"
        self.compare([PLUGIN], [shim, PLUGIN])
        self.compare([PLUGIN], [PLUGIN, shim])

    def test_two_copies_of_the_shim(self):
        shim = harness.build_dir() / "libulms.so"
        with tempfile.TemporaryDirectory() as folder:
            # Each copy takes the other's exports for a driver's.
            self.compare([], [shim, shutil.copy(shim, folder)], until="a hooked name")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
