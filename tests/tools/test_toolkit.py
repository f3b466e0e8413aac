"""Finding CUDA in each way that it is laid out, with empty files for its parts."""

import re
import subprocess
import unittest

import harness
from common import ROOT, InFolder

PARTS = {
    "cuda_runtime": ["include/cuda_runtime_api.h", "include/cuda.h", "lib/libcudart_static.a"],
    "cuda_nvcc": ["include/crt/host_defines.h"],
    "cublas": ["include/cublas_v2.h", "lib/libcublas.so.{major}"],
    "cusolver": ["include/cusolverDn.h"],
    "cusparse": ["include/cusparse.h"],
}
WHEELS = "lib/python3.12/site-packages/nvidia"


class Toolkit(InFolder):
    def lay_out(self, layout, major):
        for part, files in PARTS.items():
            for file in files:
                self.write(
                    f"{layout}/{file}".format(part=part, major=major), f"#define CUDART_VERSION {major}040"
                )

    def find(self, *folder, **options):
        return self.ulms(*folder, command=ROOT / "devmem/cuda/toolkit/find.sh", **options)

    def test_layouts(self):
        for name, layout, major in (
            ("system one", "", 13),
            ("conda", "/targets/x86_64-linux", 12),
            ("wheels13", f"/{WHEELS}/cu13", 13),
            ("wheels12", f"/{WHEELS}/{{part}}", 12),
        ):
            self.lay_out(name + layout, major)
            _, version, cublas, *_ = self.find(name, check=True).stdout.splitlines()
            self.assertEqual(version, f"{major}.4")
            self.assertEqual(cublas, f"{self.folder}/{name}{layout.format(part='cublas')}/lib")

    def test_an_active_conda_environment_is_searched(self):
        self.lay_out("conda", 13)
        run = self.find(env={"CUDA_HOME": "", "CUDA_PATH": "", "CONDA_PREFIX": self.folder / "conda"})
        self.assertEqual(run.stdout.splitlines()[0], str(self.folder / "conda"))

    def test_a_portable_build_needs_no_cublas(self):
        self.lay_out("headers", 12)
        (self.folder / "headers/lib/libcublas.so.12").unlink()
        self.assertIn("lacks libcublas.so.12", self.find("headers").stderr)
        self.assertEqual(
            self.find("--portable", "headers", check=True).stdout.splitlines()[1:3], ["12.4", ""]
        )

    def test_the_set_up_installs_a_version_that_the_driver_and_the_cards_can_run(self):
        self.write("devmem/cuda/toolkit/find.sh", "#!/bin/sh\nexit 1").chmod(0o755)
        script = (
            'source "$0"; need_build_tools() { :; }; meson() { :; }; need_wheels() { echo "$@"; }; '
            'nvidia-smi() { if (($#)); then printf "%s\\n" $CARDS; else echo "CUDA Version: $DRIVER"; fi; }; '
            "need_build_folder"
        )
        for driver, cards, major in (
            (13.0, "9.0 12.0", 13),
            (13.0, "7.5", 13),
            (13.0, "9.0 7.0", 12),
            (12.4, "9.0", 12),
        ):
            env = {"DRIVER": driver, "CARDS": cards}
            run = self.ulms("-c", script, ROOT / "tools/packages.sh", command="bash", env=env, check=True)
            self.assertIn(f"]=={major}.", run.stdout)

    def test_cublas_comes_from_beside_the_programs_cublaslt(self):
        backend = harness.build_dir() / "devmem/cuda/libulms-cuda.so"
        if not backend.exists():
            self.skipTest("built without CUDA")
        soname = re.search(rb"libcublas\.so\.\d+", backend.read_bytes())[0].decode()
        source = "int puts(const char *); __attribute__((constructor)) static void f(void) { puts(NAME); }"
        preloads = []
        for folder, version in (("own", soname), ("older", "libcublas.so.11")):
            for name in (soname, version.replace("cublas", "cublasLt")):
                output = self.write(f"{folder}/{name}", "")
                command = ["cc", "-shared", "-fPIC", f'-DNAME="{folder}/{name}"', "-o", output]
                subprocess.run([*command, self.write("say.c", source)], check=True)
            preloads.append(str(output))
        run = self.ulms("explain", "dgemm", 9, 9, 9, env={"LD_PRELOAD": ":".join(preloads)})
        self.assertEqual(re.findall(rf"(\w+)/{soname}", run.stdout), ["own"])

    def test_the_build_says_what_is_missing_and_how_to_get_it(self):
        self.lay_out("old", 11)
        (self.folder / "old/include/cublas_v2.h").unlink()
        run = self.ulms("setup", "build", ROOT, f"-Dtoolkit={self.folder}/old", command="meson")
        self.assertNotEqual(run.returncode, 0)
        self.assertRegex(run.stdout, "(?s)lacks version 12 or later, cublas_v2.h.*pip install")


if __name__ == "__main__":
    unittest.main()
