"""Shows that a wheel offloads NumPy with NVIDIA's wheels alone. Needs a GPU, but no network.

Run it with a Python that has NumPy and NVIDIA's wheels; ULMS is installed in a scratch folder.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

JOB = """
import json, re, ulms
import numpy as np
a, b = np.random.default_rng(0).integers(-4, 5, (2, 1500, 1500)).astype(float)
a += 9000 * np.eye(1500)
product = a @ b
assert np.array_equal(product @ b[0], a @ (b @ b[0]))
assert np.allclose(np.linalg.solve(a, product), b, rtol=0, atol=1e-9)
maps = open("/proc/self/maps").read()
files = set(re.findall(r"/.*/lib(?:ulms|cublas|cusolver|cusparse|nvJitLink).*", maps))
print(json.dumps({"report": ulms.report(), "files": sorted(files)}))
"""


def install(wheel, folder):
    if importlib.util.find_spec("pip"):
        options = ["--quiet", "--no-index", "--no-deps", "--disable-pip-version-check", "--target", folder]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, wheel], check=True)
        return
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            os.chmod(archive.extract(member, folder), member.external_attr >> 16 & 0o777)


def faults(result, folders):
    report, files = result["report"], result["files"]
    if report["simulated"]:
        yield "the device was simulated"
    for routine in ("dgemm", "dgesv"):
        totals = report["routines"][routine]
        print(f"  {routine}: {totals['gpu_calls']} on the GPU, {totals['cpu_calls']} on the CPU")
        if (totals["gpu_calls"], totals["cpu_calls"], totals["recovered_calls"]) != (1, 0, 0):
            yield f"{routine} was not offloaded: {totals['reasons']}"
    for file in files:
        print(f"  {file}")
        if not any(Path(file).is_relative_to(folder) for folder in folders):
            yield f"{file} is from no wheel"
    for library in ("libulms-cuda", "libcublas.", "libcusolver."):
        if not any(library in file for file in files):
            yield f"{library} was not loaded"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    wheel = parser.parse_args().wheel.resolve()
    nvidia = importlib.util.find_spec("nvidia") or sys.exit(f"{sys.executable} lacks NVIDIA's wheels")
    hints = ("LD_LIBRARY_PATH", "LD_PRELOAD", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")
    env = {name: value for name, value in os.environ.items() if name not in hints}
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        install(wheel, scratch)
        env |= {"PYTHONPATH": scratch, "ULMS_OFFLOAD": "always", "ULMS_CONFIG": "none"}
        folders = [Path(folder).resolve() for folder in (scratch, *nvidia.submodule_search_locations)]
        for way, options in (("import ulms", []), ("python -m ulms", ["-m", "ulms"])):
            print(way, flush=True)
            output = subprocess.check_output([sys.executable, *options, "-c", JOB], env=env, cwd=scratch)
            found += faults(json.loads(output), folders)
    sys.exit("\n".join(found) or print("NumPy was offloaded with NVIDIA's wheels alone."))


if __name__ == "__main__":
    main()
