"""ULMS_MANAGED=on and managed operands on a real GPU. Only for a card of your own."""

import harness
import workloads

harness.require_gpu()
build = harness.build_dir()

for runtime in ("static", "shared"):
    command = [workloads.program(build, f"kernels_{runtime}"), "touch"]
    plain, converted = harness.run(command, preload=False), harness.run(command, managed="on")
    assert workloads.values(converted.stdout, "result") == workloads.values(plain.stdout, "result")
    assert converted.stderr == "", converted.stderr
    card = converted.report["cuda"]["cards"][0]
    assert (card["converted_allocations"], card["prefetcher"]["prefetches"]) == (6, 4), card

command = workloads.command(build, "cusparse")
plain, converted = (harness.run(command, stdin="\n", managed=mode) for mode in ("off", "on"))
assert workloads.values(converted.stdout, "result") == workloads.values(plain.stdout, "result")
assert converted.report["cuda"]["cards"][0]["prefetcher"]["prefetches"] > 0

for mode in ("off", "on"):
    run = harness.run([workloads.program(build, "pointers_managed"), "mix"], managed=mode, offload="always")
    assert run.count("dgemm", "gpu_calls") > 0

run = harness.run([workloads.program(build, "oversubscribe"), 120], managed="on", timeout=1500)
found = run.report["cuda"]["cards"][0]["prefetcher"]
assert found["bytes_evicted"] > 0 and found["bytes_prefetched_ahead"] > 0 and run.stderr == "", found
