"""Matrices that stay on the GPU between calls. usage: test_resident.py routines|staleness|policy [--gpu]"""

import sys
from pathlib import Path

import harness
from common import ROOT

on_gpu = "--gpu" in sys.argv
if on_gpu:
    harness.require_gpu()
python = harness.python_with("numpy", "scipy")


def run(script, *names, warnings=0, **settings):
    settings = {"devices": "0" if on_gpu else "sim:1", "offload": "always", **settings}
    command = [python, "-W", "ignore::DeprecationWarning", Path(__file__).with_name(script), *names]
    variables = {"PYTHONPATH": ROOT / "tools/python", **({} if on_gpu else {"OPENBLAS_NUM_THREADS": 1})}
    done = harness.run(command, env=variables, timeout=200, **settings)
    assert done.stderr.count("[ulms]") == warnings, (names, done.stderr)
    print(script, *names, done.stdout)
    return done


def scenarios(*names, **settings):
    return run("scenarios.py", *names, **settings)


def require_tracking():
    doctor = harness.run(
        [harness.build_dir() / "tools/ulms", "doctor"], preload=False, check=False, devices="none"
    )
    (line,) = (line for line in doctor.stdout.splitlines() if "on the GPU between calls" in line)
    if "do not stay" in line:
        assert not on_gpu, line
        harness.skip(line)


def routines():
    require_tracking()
    run("routines.py")


def staleness():
    require_tracking()
    scenarios(
        "changes",
        "stale_copy_still_offloads",
        "resizing",
        "own_userfaultfd",
        "shared_and_file",
        "pinned_for_cuda",
    )
    scenarios("freeing", "threads", "interleaving", "pinning")
    if not on_gpu:
        scenarios("closing_descriptors")  # CUDA would lose its own


def policy():
    assert "promised to be constant" in scenarios("broken_promise", warnings=1).stderr
    scenarios("turned_off", "bad_promises", resident="off")
    scenarios("turned_off", reproducible="on")
    require_tracking()
    scenarios("without_userfaultfd")
    scenarios("earning", offload="auto")
    scenarios("idling", "under_mpi")
    scenarios("eviction", sim_memory="80M")
    scenarios("split_solve", sim_memory="56M")
    for fault in ("copy:3", "copy:12", "copy:13", "copy:14", "extension:1", "extension:3", "kernel:2"):
        scenarios("failing_device", sim_fail=fault, warnings=1)


globals()[sys.argv[1]]()
