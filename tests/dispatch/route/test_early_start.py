"""ULMS_START=early starts the GPUs when a BLAS is loaded, before any call."""

import tempfile
import unittest

import harness

PYTHON = harness.python_with("numpy")
THREADS = "print(any(p.read_text() == 'ulms-engine\\n' for p in tasks.glob('*/comm')))"
PRELUDE = "import os, pathlib, time; tasks = pathlib.Path('/proc/self/task')"
# A new thread takes a moment to name itself.
LOOK = f"time.sleep(0.3); {THREADS}"
EARLY = {"devices": "sim:1", "start": "early"}


def python(*statements, **settings):
    return harness.run([PYTHON, "-c", "\n".join([PRELUDE, *statements])], **settings)


class EarlyStart(unittest.TestCase):
    def test_it_waits_for_a_blas(self):
        run = python("import json, ctypes", LOOK, "import numpy", LOOK, **EARLY)
        self.assertEqual((run.stdout.split(), run.stderr), (["False", "True"], ""))

    def test_a_blas_that_is_loaded_with_the_program_counts(self):
        preload = {"LD_PRELOAD": f"{harness.build_dir() / 'libulms.so'} libopenblas.so.0"}
        self.assertEqual(python(LOOK, env=preload, **EARLY).stdout, "True\n")

    def test_the_config_file_is_heeded_at_the_first_product(self):
        with tempfile.NamedTemporaryFile("w") as config:
            print("ULMS_START=early", file=config, flush=True)
            product = "numpy.ones((9, 9)) @ numpy.ones((9, 9))"
            run = python("import numpy", LOOK, product, LOOK, devices="sim:1", config=config.name)
        self.assertEqual((run.stdout.split(), run.stderr), (["False", "True"], ""))

    def test_other_settings_start_nothing(self):
        for settings in ({"start": "lazy"}, {"offload": "never"}):
            with self.subTest(settings):
                self.assertEqual(python("import numpy", LOOK, **EARLY | settings).stdout, "False\n")

    def test_a_program_may_end_or_fork_at_once(self):
        product = "assert (numpy.ones((200, 200)) @ numpy.ones((200, 200)) == 200).all()"
        forking = [
            "child = os.fork()",
            product,
            "os._exit(0) if child == 0 else None",
            "assert os.wait()[1] == 0",
        ]
        self.assertEqual(python("import numpy", **EARLY).stderr, "")
        self.assertEqual(python("import numpy", *forking, offload="always", **EARLY).routes("dgemm"), (1, 0))


if __name__ == "__main__":
    unittest.main()
