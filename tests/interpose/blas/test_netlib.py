"""Netlib's testers through the shim. Arguments: DEVICES TILE [SIZE...], or none for the CPU route."""

import sys
from concurrent.futures import ThreadPoolExecutor

import harness
import netlib
from fixtures import GEMMT, LEVEL3, NETLIB, ON_GPU


def check_forced(tester, devices, tile, sizes):
    run, passed = tester.run(sizes, offload="always", devices=devices, tile=tile)
    assert passed == tester.passes, f"{tester.name}: {passed} of {tester.passes} passed"
    assert run.stderr == "", run.stderr
    assert {*tester.calls, *GEMMT} == {*(name for name in LEVEL3 if name[0] == tester.precision), *GEMMT}
    for routine, calls in tester.calls.items():
        gpu, cpu = run.routes(routine)
        # The reference's inner calls must not count again.
        assert gpu + cpu == calls, f"{routine}: {gpu} + {cpu} of {calls} calls"
        # Only calls that change nothing stay on the CPU: alpha 0 with beta 1 is a ninth of them, and the
        # installed sizes add empty matrices.
        allowed = calls // 9 if sizes else calls // 2
        assert cpu <= allowed, f"{routine}: {gpu} on the GPU, {cpu} on the CPU"
        assert run.count(routine, "recovered_calls") == 0
    if not ON_GPU:
        count = int(devices.removeprefix("sim:"))
        assert all(run.simulator["kernels"][:count]), f"a device was idle: {run.simulator['kernels']}"
    return (
        f"{tester.name}: {passed} passed, {sum(run.routes(name)[0] for name in tester.calls)} calls offloaded"
    )


def check_forwarded(tester):
    sizes = (0, 1, 3) if tester.level > 1 else None
    run, passed = tester.run(sizes, offload="never" if tester.level == 3 else "always", devices="sim:1")
    expected = tester.run(preload=False)[1] if tester.level == 1 else tester.passes
    assert passed == expected >= 10, f"{tester.name}: {passed} of {expected} passed"
    for routine, calls in tester.calls.items():
        assert run.routes(routine) == (0, calls if tester.level == 3 else 0), routine
    return f"{tester.name}: {passed} passed"


def main():
    if not (NETLIB / "xblat3d").exists():
        harness.skip(f"no testers in {NETLIB}; install libblas-test")
    with ThreadPoolExecutor(4 if ON_GPU else 1) as pool:
        if len(sys.argv) == 1:
            lines = pool.map(check_forwarded, [one for level in (1, 2, 3) for one in netlib.testers(level)])
        else:
            devices, tile, *sizes = sys.argv[1:]
            lines = pool.map(
                lambda one: check_forced(one, devices, tile, list(map(int, sizes))), netlib.testers(3)
            )
        for line in lines:
            print(line, flush=True)


main()
