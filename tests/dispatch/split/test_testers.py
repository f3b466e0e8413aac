"""LAPACK's own testers pass with the split forced: test_testers.py TYPES DEVICES."""

import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "lapack"))

import harness
from test_netlib import NETLIB, verdicts

TYPES, DEVICES = sys.argv[1:]
ON_GPU = not DEVICES.startswith("sim")
# The path, its number of matrix types, and the routines that it must split.
PATHS = [("GE", 11, "getrf getrs gesv"), ("PO", 9, "potrf potrs posv"), ("TR", 18, "trtrs")]
OTHERS = "*getri,*gecon,*potri,*pocon,*trtri,*trcon"


def tester_input(letter, path, types):
    """Dimensions M and N; right-hand sides; block sizes and crossovers; ranks; the usual threshold."""
    sizes = "1\n13" if ON_GPU else "2\n7 19"
    return f"Split\n{sizes}\n{sizes}\n1\n2\n1\n1\n0\n1\n50\n30.0\nT\nT\nT\n{letter.upper()}{path} {types}\n"


def check(letter, path, types, routines):
    folder = NETLIB / "lapack"
    command = [folder / f"xlintst{letter}"]
    options = {
        "stdin": tester_input(letter, path, types),
        "env": {"LD_LIBRARY_PATH": f"{folder}:{NETLIB / 'blas'}:{NETLIB}", "OPENBLAS_NUM_THREADS": 1},
    }
    expected = verdicts(harness.run(command, preload=False, **options).stdout)
    done = harness.run(
        command,
        offload="always",
        devices=DEVICES,
        tile=6 if ON_GPU else 5,
        skip=f"{harness.SKIP_LEVEL3},{OTHERS}",
        log_level="debug",
        sim_memory="64K",
        **options,
    )
    tests = sum(map(int, re.findall(r"(\d+) tests run", done.stdout)))
    splits = Counter(re.findall(r"(\w+): split into", done.stderr))
    print(f"{letter} {path}: {tests} tests passed; split calls {dict(splits)}", flush=True)
    assert tests and verdicts(done.stdout) == expected, "\n".join(expected) + done.stdout[-3000:]
    assert "the GPU failed" not in done.stderr
    for routine in (letter + name for name in routines.split()):
        gpu, cpu = done.routes(routine)
        assert splits[routine] >= gpu > cpu / 4, (routine, splits[routine], gpu, cpu)


def main():
    if not (NETLIB / "lapack/xlintstd").exists():
        harness.skip(f"no LAPACK testers in {NETLIB}")
    if ON_GPU:
        harness.require_gpu()
    with ThreadPoolExecutor(3 if ON_GPU else 1) as pool:
        for run in [pool.submit(check, letter, *path) for letter in TYPES for path in PATHS]:
            run.result()


if __name__ == "__main__":
    main()
