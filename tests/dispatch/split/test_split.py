"""Runs client.py, and checks which calls were split and who had the pieces: test_split.py CASE [gpu]."""

import json
import re
import sys
from collections import Counter
from ctypes.util import find_library
from pathlib import Path

import harness

ON_GPU = sys.argv[2:] == ["gpu"]
SUMMARY = r"(\w+): split into (\d+) panels \((\d+) on the CPU\).* (\d+) updates \((\d+) on the CPU\)"


class Client:
    def __init__(self, *arguments, **settings):
        if not find_library("openblas"):
            harness.skip("no OpenBLAS")
        command = [harness.python_with("numpy"), Path(__file__).with_name("client.py"), *arguments]
        defaults = {"offload": "always", "devices": "0" if ON_GPU else "sim:1", "skip": harness.SKIP_LEVEL3}
        self.run = harness.run(
            command, env={"OPENBLAS_NUM_THREADS": 1}, log_level="debug", **defaults | settings
        )
        calls = json.loads(self.run.stdout)
        self.calls = {routine: count for routine, count in calls.items() if not routine.endswith("potri")}
        found = re.findall(SUMMARY, self.run.stderr)
        self.splits = Counter(routine for routine, *_ in found)
        self.panels, self.cpu_panels, self.updates, self.cpu_updates = (
            sum(int(line[field]) for line in found) for field in range(1, 5)
        )

    def total(self, field):
        return sum(self.run.count(routine, field) for routine in self.calls)

    def expect_all_split(self):
        """Each call is counted once, under its own name."""
        assert self.splits == self.calls, (self.splits, self.calls)
        for routine, count in self.calls.items():
            assert self.run.routes(routine) == (count, 0), (routine, self.run.report["routines"][routine])
        assert not [name for name in self.run.report["routines"] if name.endswith(("trsm", "herk"))]
        return self

    def expect_all_on_gpus(self):
        self.expect_all_split()
        assert self.cpu_panels == self.cpu_updates == self.total("hybrid_calls") == 0, self.run.stderr[-2000:]
        return self


def forced():
    for devices, letters in [("0", "sz"), ("0,0", "dc")] if ON_GPU else [("sim:1", "sdcz"), ("sim:3", "dz")]:
        order, tile = (150, 64) if ON_GPU else (37, 8)
        client = Client("solved", letters, order, tile=tile, devices=devices).expect_all_on_gpus()
        assert devices != "sim:3" or all(client.run.simulator["kernels"][:3]), client.run.simulator
    if not ON_GPU:
        assert not Client("drivers", "d", 37).splits
        client = Client("unsuitable", "d", 37, tile=8)
        assert not client.splits and client.total("gpu_calls") == 0


def small_memory():
    if ON_GPU:
        Client("drivers", "d", 1500, gpu_memory_factor="0.008%").expect_all_split()
        return
    for devices in ("sim:1", "sim:3"):
        client = Client("solved", "d", 200, sim_memory="400K", devices=devices).expect_all_on_gpus()
        assert max(client.run.simulator["peak_device_bytes"]) <= 0.6 * 400 * 1024


def crowded_card():
    """The allowance would hold the matrix, but the free memory does not."""
    Client("drivers", "d", 200, sim_memory="4M", sim_taken="3800K").expect_all_on_gpus()


def wide_integers():
    if not (library := find_library("openblas64")):
        harness.skip("no 64-bit OpenBLAS")
    Client("solved", "d", 21, library, tile=8).expect_all_on_gpus()
    assert Client("breakdowns", "z", 21, library, tile=8).cpu_panels


def breakdowns():
    client = Client("breakdowns", "dc", 40, tile=10)
    assert client.splits == client.calls and 0 < client.cpu_panels < client.panels, client.run.stderr[-2000:]
    assert client.total("recovered_calls") == 0


def hard_matrices():
    """Cholesky is left out: on a semidefinite matrix its info depends on the order of the roundings."""
    script, order = Path(__file__).parents[1] / "lapack/hard_matrices.py", 300 if ON_GPU else 48
    done = harness.run(
        [harness.python_with("numpy", "scipy"), script, "sz", order, "lu"],
        env={"OPENBLAS_NUM_THREADS": 1},
        devices="0" if ON_GPU else "sim:1",
        skip=harness.SKIP_LEVEL3,
        tile=order // 3,
        log_level="debug",
    )
    assert done.stderr.count("gesv: split into") > 80


def inner_calls():
    """What the library calls in turn for a panel is part of the one call, and is not reported."""
    if not (library := next(Path("/usr/lib").glob("*/lapack/liblapack.so.3"), None)):
        harness.skip("no reference LAPACK")
    client = Client("singular_system", "d", 200, library, tile=100, skip="none")
    assert client.cpu_panels == 1 and list(client.run.report["routines"]) == ["dgesv"], client.run.report


def wrong_results():
    """The simulated solver errs and reports success. Each such panel is caught, and factored again."""
    for wrong, check in [("matrix", "drivers"), ("pivot", "general_system")]:
        client = Client(check, "d", 64, tile=16, sim_wrong=wrong).expect_all_split()
        assert client.cpu_panels == client.panels == client.run.stderr.count("the check found")
        assert client.cpu_updates == 0 and client.total("hybrid_calls") == sum(client.calls.values())


def faults():
    for letter, devices in [("d", "sim:1"), ("z", "sim:2")]:
        client = Client("faults", letter, 8, tile=4, devices=devices)
        assert "kept failing" not in client.run.stderr
        struck = sum(map(int, re.findall(r"sweep (\d+)", client.run.stderr)))
        print(f"{struck} calls had a fault, and {client.total('recovered_calls')} were recovered")
        # A failure to tell or to allocate free memory only makes the pieces smaller.
        assert client.cpu_panels and client.total("recovered_calls") > 0.9 * struck


def lost_gpu():
    """The GPU is given up in the middle of a call, and the CPU goes on from there."""
    client = Client("general_system", "d", 64, tile=4, sim_fail="kernel:60:lasting")
    assert 0 < client.cpu_panels < client.panels and client.total("recovered_calls") == 1
    assert 0 < client.cpu_updates < client.updates
    assert "kept failing" in client.run.stderr


def by_the_model():
    """Unforced, a matrix that does not fit is split where that wins, and left whole to the CPU elsewhere."""
    client = Client("large_system", "d", 1500, sim_memory="24M", offload="auto").expect_all_split()
    backup = int(re.search(r"unforked (\d+)", client.run.stderr)[1])
    backup -= client.run.simulator["peak_pinned_bytes"]
    assert 0 < backup < 8 * 1500**2 / 4, backup
    client = Client("large_system", "d", 200, sim_memory="100K", offload="auto")
    assert not client.splits and client.run.routes("dgesv") == (0, 1)


if __name__ == "__main__":
    if ON_GPU:
        harness.require_gpu()
    globals()[sys.argv[1]]()
