"""Installed trees, moved away from the checkout. The simulated device is copied in to stand for a GPU."""

import os
import re
import shutil
import subprocess
import unittest

import harness
from common import OFFLOADED, ROOT, InFolder, table_calls

# Meson points this at the build folder, whose library would stand in for the installed one.
os.environ.pop("LD_LIBRARY_PATH", None)


def output(*command, **options):
    return subprocess.check_output([str(word) for word in command], text=True, **options)


class Installed(InFolder):
    def move(self, tree, name):
        """Returns the new prefix and its library folder."""
        prefix = next(tree.rglob("bin/ulms")).parent.parent.rename(self.folder / name)
        libdir = next(prefix.rglob("libulms.so")).parent
        shutil.copy(harness.build_dir() / "tests/support/sim/libulms-sim.so", libdir / "ulms")
        return prefix, libdir

    def check_main_job(self, prefix, libdir):
        ulms = prefix / "bin/ulms"
        run = self.ulms(
            "run", "--report", libdir / "ulms/ulms-sample", 90, command=ulms, check=True, **OFFLOADED
        )
        self.assertIn("result correct", run.stdout)
        self.assertEqual(table_calls(run.stderr, "dgemm"), (2, 0))
        self.assertIn(str(libdir), self.ulms("doctor", command=ulms, check=True, devices="sim:1").stdout)
        self.assertIn("ulms-calibrate", self.ulms("calibrate", "--version", command=ulms, check=True).stdout)
        for name in (
            "include/ulms.h",
            "share/bash-completion/completions/ulms",
            "include/ulms_managed.h",
            "share/man/man1/ulms.1*",
            "lib*/**/libulms.so.0",
            "lib*/**/ulms/ulms.jl",
        ):
            self.assertTrue(list(prefix.glob(name)), name)


class MesonInstall(Installed):
    def install(self, name):
        output(
            "meson", "install", "-C", harness.build_dir(), "--no-rebuild", "--destdir", self.folder / "tree"
        )
        return self.move(self.folder / "tree", name)

    def test_a_prefix_with_a_space(self):
        self.check_main_job(*self.install("my prefix"))

    def test_without_the_simulator_nothing_claims_to_be_simulated(self):
        prefix, libdir = self.install("prefix")
        (libdir / "ulms/libulms-sim.so").unlink()
        sample = libdir / "ulms/ulms-sample"
        run = self.ulms("run", "--report", sample, 50, command=prefix / "bin/ulms", check=True, **OFFLOADED)
        self.assertEqual(table_calls(run.stderr, "dgemm"), (0, 2))
        self.assertIn("only in a build tree", run.stderr)
        self.assertNotIn("were simulated", run.stderr)

    def test_the_module_file(self):
        if not shutil.which("modulecmd"):
            self.skipTest("needs the package environment-modules")
        prefix, libdir = self.install("prefix")
        example = (prefix / "share/ulms/modulefile").read_text()
        module = self.write("modules/ulms/1", re.sub("set prefix .*", f"set prefix {prefix}", example))
        self.write("prefix/etc/ulms/config", "devices = sim:1\noffload = always")
        script = 'eval "$(modulecmd bash load ulms)"; ulms run --report "$0" 50; LD_PRELOAD=libulms.so "$0" 5'
        env = {"MODULEPATH": module.parents[1]}
        run = self.ulms("-c", script, libdir / "ulms/ulms-sample", command="bash", env=env, check=True)
        self.assertEqual(table_calls(run.stderr, "dgemm"), (2, 0))
        self.assertEqual(run.stdout.count(f"BLAS: {libdir}/libulms.so"), 2)

    def test_as_the_only_blas(self):
        _, libdir = self.install("prefix")
        variables = {**os.environ, "PKG_CONFIG_PATH": str(libdir / "pkgconfig")}
        flags = output("pkg-config", "--cflags", "--libs", "ulms", env=variables).split()
        program = self.folder / "program"
        source = [
            "-D_GNU_SOURCE",
            "-include",
            "ulms_managed.h",
            "-include",
            "ulms.h",
            ROOT / "tools/sample.c",
        ]
        output("cc", *source, "-o", program, *flags, f"-Wl,-rpath,{libdir}")
        self.assertNotIn("blas", output("readelf", "-d", program))
        for offload, routes in (("always", (2, 0)), ("never", (0, 2))):
            run = harness.run([program, 70], preload=False, cwd=self.folder, devices="sim:1", offload=offload)
            self.assertEqual(run.routes("dgemm"), routes)


class Package(Installed):
    def test_built_from_a_clone(self):
        if not (shutil.which("dpkg-gencontrol") and (ROOT / ".git").exists()):
            harness.skip("needs dpkg-dev and a git checkout")
        clone = self.folder / "clone"
        output("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), clone)
        output(clone / "tools/packaging/make-deb.sh", self.folder)
        shutil.rmtree(clone)
        (package,) = self.folder.glob("ulms_*.deb")
        self.assertIn("libc6", output("dpkg-deb", "--field", package, "Depends"))
        output("dpkg-deb", "--extract", package, self.folder / "tree")
        prefix, libdir = self.move(self.folder / "tree", "usr")
        self.assertTrue((libdir / "ulms/libulms-cuda.so").exists())
        self.check_main_job(prefix, libdir)


if __name__ == "__main__":
    unittest.main()
