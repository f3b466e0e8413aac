"""test_gpu.py CHECK: the hooks on a real GPU, with ULMS_MANAGED off and observe only."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import harness
import workloads


def run_all_ways(command, stdin=None, **observe_settings):
    """Plain, off and observe, side by side. Their results must agree."""
    ways = [{"preload": False}, {"managed": "off"}, {"managed": "observe", **observe_settings}]
    with ThreadPoolExecutor() as pool:
        runs = list(
            pool.map(lambda way: harness.run(command, stdin=stdin, check=False, timeout=90, **way), ways)
        )
    for way, run in zip(ways, runs, strict=True):
        print(way, "exit", run.returncode, workloads.values(run.stdout, "result"))
        print(json.dumps(run.report.get("cuda")), run.stderr[-1200:] if run.returncode else "", sep="\n")
    assert [run.returncode for run in runs] == [0, 0, 0]
    plain, off, observed = runs
    results = [workloads.values(run.stdout, "result") for run in runs]
    assert results[0] and results[0] == results[1] == results[2]
    assert "[ulms]" not in off.stderr, off.stderr
    assert "prefetcher" not in off.report["cuda"]["cards"][0]
    for run in (off, observed):
        card = run.report["cuda"]["cards"][0]
        assert card["device_allocations"] > 0 and card["events_recorded"] > 0
        assert card["converted_allocations"] == card["managed_allocations"] == 0
    return off, observed


def check_kernels(runtime):
    program = workloads.program(harness.build_dir(), f"kernels_{runtime}")
    off, observed = run_all_ways([program, "touch"], log_level="debug")
    blocks = [int(address, 16) for address in workloads.values(observed.stdout, "block")]
    used = [set() for _ in range(5)]
    for launch, start in re.findall(r"launch ([1-5]) on card \d+ uses (\w+)\+", observed.stderr):
        used[int(launch) - 1].add(blocks.index(int(start, 16)))
    print("blocks of the first launches:", used, "\nhooked:", *re.findall(r"hooked (\w+)", observed.stderr))
    assert used == [set(), {0}, {1, 2}, {3}, {1}]

    card = observed.report["cuda"]["cards"][0]
    assert observed.report["cuda"]["working_set_bytes"] == 4 << 20  # the fifth block is never used
    assert (card["prefetcher"]["launches"], card["captured_launches"]) == (405, 2)
    assert card["prefetcher"]["hit_rate"] > 0.95
    expected = {
        "device_allocations": 6, "stream_ordered_allocations": 1, "pinned_allocations": 1, "frees": 8,
        "events_created": 2, "events_recorded": 2, "events_synchronized": 1, "events_destroyed": 2,
    }  # fmt: skip
    assert {key: off.report["cuda"]["cards"][0][key] for key in expected} == expected


def check_workload(name):
    if name != "cusparse":
        harness.python_with(name)
    _, observed = run_all_ways(workloads.command(harness.build_dir(), name), stdin="\n" * 16)
    found = observed.report["cuda"]["cards"][0]["prefetcher"]
    assert found["launches"] >= 3200 and found["blocks_per_launch"] >= 1
    assert found["hit_rate"] > 0.95


def check_pointers():
    program = workloads.program(harness.build_dir(), "pointers")
    for offload in ("auto", "always"):
        run = harness.run([program, "mix"], offload=offload, managed="observe", check=False, timeout=90)
        print(
            offload,
            "exit",
            run.returncode,
            run.stdout[:3000],
            run.stderr[-2000:],
            run.report.get("cuda"),
            sep="\n",
        )
        assert run.returncode == 0
        for routine, calls in map(str.split, workloads.values(run.stdout, "on_device")):
            print(routine, run.report["routines"][routine])
            assert run.count(routine, "gpu_calls") >= int(calls) > 0
        # The library's own allocations, events and launches are not the program's.
        card = run.report["cuda"]["cards"][0]
        assert (card["device_allocations"], card["events_created"]) == (9, 0) and "prefetcher" not in card


def check_context():
    run = harness.run(
        [workloads.program(harness.build_dir(), "pointers"), "context"], offload="always", timeout=60
    )
    counts = workloads.values(run.stdout, "on_device")
    assert len(counts) == 4 and run.stderr == "", run
    for routine, calls in map(str.split, counts):
        assert run.count(routine, "gpu_calls") >= int(calls) > 0
        assert run.count(routine, "cpu_calls") == run.count(routine, "recovered_calls") == 0, run.report


if __name__ == "__main__":
    harness.require_gpu()
    check, *arguments = sys.argv[1:]
    checks = {
        "kernels": check_kernels,
        "workload": check_workload,
        "pointers": check_pointers,
        "context": check_context,
    }
    checks[check](*arguments)
