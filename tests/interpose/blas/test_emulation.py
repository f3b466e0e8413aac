"""ULMS_FP64, on simulated workstation cards or on the GPU."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import netlib
from fixtures import NETLIB, ON_GPU

PYTHON = harness.python_with("numpy")
PROGRAM = Path(__file__).with_name("emulation_program.py")


def products(*sizes, env=None, **settings):
    env = {"OPENBLAS_NUM_THREADS": 1} | (env or {})
    run = harness.run([PYTHON, PROGRAM, *sizes], env=env, offload="always", **settings)
    for routine in ("dgemm", "zgemm"):
        assert run.routes(routine) == (4, 0) and run.count(routine, "recovered_calls") == 0, run
    return run


def simulated(side=260, **settings):
    """The run, and the share of its arithmetic that was emulated."""
    run = products(side, side, side, **{"devices": "sim:1", "sim_emulation": "quick", "tile": 512} | settings)
    return run, run.simulator["emulated_flops"] / run.simulator["flops"]


def command(name, *words, **settings):
    path = harness.build_dir() / "tools" / name
    return harness.run([path, *words], preload=False, **{"devices": "sim:1"} | settings)


def test_only_the_setting_emulates_without_calibration():
    run, share = simulated(40)
    assert share == 0 and run.stderr == ""
    run, share = simulated(40, fp64="emulated", devices="sim:2", tile=16)
    assert share == 1 and run.stderr == ""
    assert "-> run ulms-calibrate, which" in command("ulms", "doctor", sim_emulation="quick").stdout


def test_an_old_blas_is_mentioned_once_and_only_if_it_matters():
    run, share = simulated(40, fp64="emulated", sim_emulation="", devices="sim:2")
    assert share == 0 and run.stderr.count("\n") == 1 and "ULMS_FP64=emulated is ignored" in run.stderr, run


def test_the_workspace_is_part_of_the_budget():
    memory = {"fp64": "emulated", "tile": 100, "gpu_memory_factor": 50}
    run, share = simulated(400, sim_memory="10M", **memory)
    assert share == 1 and 4 << 20 < run.simulator["peak_device_bytes"][0] <= 5 << 20, run
    run, share = simulated(40, sim_memory="6M", **memory)
    assert share == 0 and "ULMS_GPU_MEMORY_FACTOR" in run.stderr, run
    run, share = simulated(40, fp64="emulated", sim_memory="64M", sim_taken="63M")
    assert share == 0 and run.stderr == "", run


def test_calibration_decides():
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile.txt")
        for kind, verdict in (("lossy", "less accurate"), ("slow", "no quicker"), ("quick", "from n = 256")):
            summary = command(
                "calibrate/ulms-calibrate", "--kernels", "fp64", "--output", profile, sim_emulation=kind
            )
            assert verdict in summary.stdout and "\nulms-profile 1\n" in "\n" + profile.read_text(), summary
            assert simulated(profile=profile)[1] == (kind == "quick")
        assert (
            "sides of 256 or more" in command("ulms", "doctor", sim_emulation="quick", profile=profile).stdout
        )
        assert simulated(40, profile=profile)[1] == 0
        assert simulated(profile=profile, fp64="native")[1] == 0
        run, share = simulated(profile=profile, sim_emulation="")
        assert share == 0 and run.stderr == ""


def check_tester(tester):
    run, passed = tester.run([2, 9], offload="always", devices=0, tile=5, fp64="emulated")
    assert passed == tester.passes and run.stderr == "", (tester.name, passed, run.stderr)
    for routine, calls in tester.calls.items():
        assert run.count(routine, "cpu_calls") <= calls // 9 and run.count(routine, "recovered_calls") == 0


def test_on_the_gpu():
    harness.require_gpu()
    doctor = command("ulms", "doctor", devices=0, fp64="emulated", check=False).stdout
    if "older than" in doctor or "on this card" in doctor:
        harness.skip("this card or its cuBLAS cannot emulate")
    assert (NETLIB / "xblat3d").exists(), "install libblas-test"
    few_bits = {"CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT": 15}
    ways = [{"fp64": "native"}, {"fp64": "emulated"}, {"fp64": "emulated", "env": few_bits}]
    with ThreadPoolExecutor(8) as pool:
        testers = pool.map(check_tester, [one for one in netlib.testers(3) if one.precision in "dz"])
        # One tile, which the back end cuts along every side.
        native, emulated, refused = pool.map(
            lambda way: products(2100, 2070, 2090, devices=0, tile=4096, **way), ways
        )
        list(testers)
    # Only the rounding shows which arithmetic ran.
    assert emulated.stderr == "" and not set(emulated.stdout.split()) & set(native.stdout.split()), emulated
    assert refused.stdout == native.stdout and refused.stderr.count("MANTISSA_BIT_COUNT") == 1, refused
    summary = command("calibrate/ulms-calibrate", "--quick", "--kernels", "fp64", devices=0)
    print(summary.stdout, summary.stderr)
    assert "Emulated double precision on GPU" in summary.stdout and "less accurate" not in summary.stdout


if ON_GPU:
    test_on_the_gpu()
else:
    test_only_the_setting_emulates_without_calibration()
    test_an_old_blas_is_mentioned_once_and_only_if_it_matters()
    test_the_workspace_is_part_of_the_budget()
    test_calibration_decides()
