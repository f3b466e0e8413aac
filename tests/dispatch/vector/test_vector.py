"""Vector routines on operands in GPU memory. usage: test_vector.py CLIENT [--gpu]"""

import json
import os
import sys
import sysconfig
from pathlib import Path

import harness

client, on_gpu = sys.argv[1], "--gpu" in sys.argv
if on_gpu:
    harness.require_gpu()


def total(run, field):
    return sum(run.count(routine, field) for routine in run.report["routines"])


def run_client(library, calls, *flags, **settings):
    """None if the library is not installed."""
    settings = {"devices": "0" if on_gpu else "sim:2", **settings}
    environment = {"OPENBLAS_NUM_THREADS": 1, "MKL_THREADING_LAYER": "SEQUENTIAL"}
    run = harness.run(
        [client, library, calls, *flags], env=environment, preload=on_gpu, check=False, **settings
    )
    assert run.returncode in (0, harness.SKIPPED), (library, settings, run.returncode, run.stderr)
    return None if run.returncode else run


def check_routes(library, calls, *flags, **settings):
    run = run_client(library, calls, *flags, **settings)
    if run:
        routes = {route: total(run, f"{route}_calls") for route in ("gpu", "cpu")}
        assert routes == json.loads(run.stdout) and not run.stderr, (library, routes, run.stdout, run.stderr)
    print(library, settings, routes if run else "not installed")
    return run


triplet = sysconfig.get_config_var("MULTIARCH")
reference = Path(os.environ.get("ULMSTEST_NETLIB", f"/usr/lib/{triplet}"), "blas/libblas.so.3")
if not check_routes(reference, 2000):
    harness.skip("needs the reference BLAS")
if not on_gpu:
    check_routes(f"/usr/lib/{triplet}/blas64/libblas64.so.3", 300, sim_seed=2)
    if "ULMSTEST_MKL" in os.environ:
        check_routes(os.environ["ULMSTEST_MKL"], 600, "hidden-result")

    full = run_client(reference, 300, sim_memory="64M", sim_taken="64M")
    assert 0 < total(full, "gpu_calls") < json.loads(full.stdout)["gpu"], full.report
    for fault in [f"{kind}:{nth}" for kind in ("extension", "copy") for nth in range(1, 25, 2)]:
        run = run_client(reference, 40, sim_fail=fault)
        assert total(run, "recovered_calls") == 1 and run.stderr.count("[ulms]") == 1, (fault, run.stderr)
