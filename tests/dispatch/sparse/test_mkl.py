"""mkl_sparse_?_mm against the real MKL, on the simulated device or with --gpu on a real one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import harness

CLIENT = Path(__file__).with_name("mkl_client.py")
FIND_LIBRARY = """
import glob, importlib.util, sys
torch = importlib.util.find_spec("torch")
found = glob.glob(sys.prefix + "/lib/libmkl_rt.so*")
print(found[0] if found else torch.submodule_search_locations[0] + "/lib/libtorch_cpu.so" if torch else "")
"""

on_gpu = "--gpu" in sys.argv
if on_gpu:
    harness.require_gpu()
python = harness.python_with("numpy")
library = (
    os.environ.get("ULMSTEST_MKL") or subprocess.check_output([python, "-c", FIND_LIBRARY], text=True).strip()
)
if not library or os.uname().machine != "x86_64":
    harness.skip("needs x86-64 and the mkl or the torch wheel")


def total(run, field):
    return sum(run.count(f"mkl_sparse_{letter}_mm", field) for letter in "sdcz")


def client(scenario, interface="lp64", **settings):
    environment = {
        "MKL_THREADING_LAYER": "SEQUENTIAL",
        "MKL_INTERFACE_LAYER": "ILP64" if interface == "ilp64" else "LP64",
        "OPENBLAS_NUM_THREADS": 1,
    }
    settings = {"offload": "always", "devices": "0" if on_gpu else "sim:1", **settings}
    return harness.run([python, CLIENT, library, interface, scenario], env=environment, **settings)


def check_routes(scenario, interface="lp64", **settings):
    run = client(scenario, interface, **settings)
    routes = {route: total(run, f"{route}_calls") for route in ("gpu", "cpu")}
    assert routes == json.loads(run.stdout) and "[ulms]" not in run.stderr, (
        scenario,
        routes,
        run.stdout,
        run.stderr,
    )
    print(scenario, interface, routes)
    return run


def check_failures():
    small = {"sim_memory": "4M", "threads": 1}
    run = check_routes("panels", **small)
    assert total(run, "bytes_down") == 2 * 600 * 600 * 8
    assert run.simulator["operations"]["extension"] > 4, "each product should take several panels"
    # Every second copy of the first product, so that some fail in the middle of a download.
    copies = [f"copy:{nth}" for nth in range(1, run.simulator["operations"]["copy"] // 2, 2)]
    for fault in [
        *copies,
        "copy:9:deferred",
        "copy:9:deferred:lasting",
        "extension:2",
        "extension:2:deferred",
        "extension:3",
    ]:
        run = client("panels", sim_fail=fault, **small)
        assert total(run, "recovered_calls") >= 1 and run.stderr.count("[ulms]") >= 1, (
            fault,
            run.report,
            run.stderr,
        )
    run = client("panels", sim_fail="extension:1")
    assert total(run, "cpu_calls") == 2 and run.stderr.count("sparse products stay on the CPU") == 1, (
        run.stderr
    )
    run = client("panels", sim_memory="64M", sim_taken="64M")
    assert total(run, "cpu_calls") == 2, run.report


for interface in ("lp64", "ilp64", "suffixed") if "mkl_rt" in library else ("lp64",):
    check_routes("everything", interface)
check_routes("reproducible", reproducible="on")
if not on_gpu:
    assert total(client("panels", offload="auto"), "gpu_calls") == 0
    check_failures()
