"""Toolkits whose libraries share a name. Arguments: open-libraries, the back end and its CUDA's version."""

import subprocess
import sys
import unittest

from common import InFolder

PROGRAM, BACK_END, OURS = sys.argv.pop(1), sys.argv.pop(1), int(sys.argv.pop(1))
CUSPARSE, CUSOLVER = "libcusparse.so.12", f"libcusolver.so.{OURS - 1}"
SAYS_NAME = "int puts(const char *); __attribute__((constructor)) static void say(void) { puts(NAME); }"


class Libraries(InFolder):
    def library(self, path, *needed, name=None):
        """With a name, it prints that as it is loaded."""
        path = self.write(path, "")
        source = self.write("library.c", SAYS_NAME if name else "")
        flags = [
            f'-DNAME="{name}"',
            f"-Wl,-soname,{path.name},--no-as-needed,--enable-new-dtags,-rpath,$ORIGIN",
        ]
        subprocess.run(["cc", "-shared", "-fPIC", "-o", path, source, *flags, *needed], check=True)
        return path

    def toolkit(self, folder, major):
        """Returns its cuSPARSE."""
        linker = self.library(f"{folder}/libnvJitLink.so.{major}")
        blas = self.library(f"{folder}/libcublas.so.{major}")
        sparse = self.library(f"{folder}/{CUSPARSE}", linker, name=f"sparse{major}")
        self.library(f"{folder}/{CUSOLVER}", blas, sparse, name=f"solver{major}")
        return sparse

    def opened(self, part, *loaded, **env):
        env = {"CONDA_PREFIX": "", "CUDA_HOME": self.folder / "home", **env}
        return self.ulms(BACK_END, part, *loaded, command=PROGRAM, env=env, check=True).stdout.split()

    def test_wheels_of_several_toolkits(self):
        for folder, major in (("a", OURS + 1), ("b", OURS - 1), ("c", OURS)):
            self.toolkit(f"site-packages/nvidia/{folder}/lib", major)
        extension = self.library("site-packages/extension.so")
        self.assertEqual(self.opened("sparse", extension), [f"sparse{OURS}"])
        self.assertEqual(self.opened("solver", extension), [f"sparse{OURS}", f"solver{OURS}"])

    def test_the_programs_own_serves_only_if_it_is_of_our_toolkit(self):
        self.toolkit("home/lib", OURS)
        self.assertEqual(self.opened("sparse", self.toolkit("own", OURS)), [f"sparse{OURS}"])
        other = self.toolkit("other", OURS + 1)
        self.assertEqual(self.opened("sparse", other), [f"sparse{OURS + 1}", f"sparse{OURS}"])

    def test_the_loaders_path_gives_cusolver_no_other_cusparse(self):
        self.toolkit("home/lib", OURS)
        other = self.toolkit("other", OURS + 1).parent
        self.assertEqual(self.opened("solver", LD_LIBRARY_PATH=other), [f"sparse{OURS}", f"solver{OURS}"])


unittest.main()
