"""What the library must not trust."""

import os
import shutil
import subprocess
import unittest

import harness
from common import ROOT, SAMPLE, InFolder

BAIT = "#include <unistd.h>\n__attribute__((constructor)) static void loaded(void) { _exit(99); }"


class Trust(InFolder):
    def test_the_environment_is_read_only_by_secure_getenv(self):
        imports = subprocess.check_output(["nm", "-Du", harness.build_dir() / "libulms.so"], text=True)
        self.assertIn(" secure_getenv@", imports)
        self.assertNotIn(" getenv@", imports)

    def bait(self):
        library = self.folder / "bait.so"
        subprocess.run(["cc", "-shared", "-fPIC", self.write("bait.c", BAIT), "-o", library], check=True)
        return library

    @unittest.skipUnless(os.getuid() == 0, "needs root, to give a file away")
    def test_a_set_user_id_program_loads_and_writes_nothing_that_the_environment_names(self):
        if os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("set-user-id has no effect here")
        self.folder.chmod(0o777)
        library = shutil.copy(harness.build_dir() / "libulms.so", self.folder / "libulms.so.0")
        program, report = self.folder / "program", self.folder / "report.json"
        link = [library, f"-Wl,-rpath,{self.folder}"]
        subprocess.run(["cc", "-D_GNU_SOURCE", ROOT / "tools/sample.c", "-o", program, *link], check=True)
        options = {"preload": False, "check": False, "cpu_blas": self.bait(), "report": report}
        self.assertEqual(harness.run([program, 40], **options).returncode, 99)
        os.chown(program, 65534, -1)
        program.chmod(0o4700)
        run = harness.run([program, 40], log_level="debug", **options)
        self.assertEqual((run.returncode, run.stderr, report.exists()), (0, "", False))

    def test_nothing_is_loaded_from_the_working_directory(self):
        bait = self.bait()
        self.write("build.ninja", "")
        names = ["libulms-sim.so", "libulms-cuda.so", "libopenblas.so.0", "libcuda.so.1"]
        for folder in (".", "ulms", "lib", "tests/support/sim", "devmem/cuda"):
            for name in [*names, "libcublas.so.12", "libcublas.so.13"]:
                self.write(f"{folder}/{name}", bait.read_bytes())
        relative = {"CUDA_HOME": ".", "CONDA_PREFIX": "."}
        options = {"cwd": self.folder, "offload": "always", "cpu_blas": "libopenblas.so.0"}
        self.assertEqual(harness.run([SAMPLE, 40], devices="sim:1", **options).routes("dgemm"), (2, 0))
        self.assertEqual(sum(harness.run([SAMPLE, 40], env=relative, **options).routes("dgemm")), 2)
        # The bait does bite when the user asks for it.
        asked = harness.run([SAMPLE, 40], cwd=self.folder, cpu_blas="./bait.so", check=False)
        self.assertEqual(asked.returncode, 99)


if __name__ == "__main__":
    unittest.main()
