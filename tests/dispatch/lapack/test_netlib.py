"""LAPACK's own testers pass as many tests with every call offloaded as without the shim.

test_netlib.py TYPES [gpu]
"""

import os
import re
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness

NETLIB = Path(os.environ.get("ULMSTEST_NETLIB", f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"))
ON_GPU = sys.argv[2:] == ["gpu"]
PATHS = ("GE", "PO", "PP", "TR", "SY", "QR", "QP", "LS", "EP", "VD", "SG")
LINEAR = (
    "getrf getrs gesv getri gecon potrf potrs posv potri pocon trtrs trtri trcon sytrf sytrs sysv sycon geqrf"
    " gels gelsd gelss gelsy geqp3 pptrf pptrs ppsv pptri"
)

# Tester, input, the routines that it must offload in real and in complex arithmetic.
TESTERS = [
    ("xlintst{}", "{}test.in", f"{LINEAR} orgqr ormqr", f"{LINEAR} ungqr unmqr"),
    (
        "xeigtst{}",
        "sep.in",
        "syev syevd syevr syevx spev spevd spevx",
        "heev heevd heevr heevx hpev hpevd hpevx",
    ),
    ("xeigtst{}", "{}sg.in", "sygv sygvd sygvx spgv spgvd spgvx", "hegv hegvd hegvx hpgv hpgvd hpgvx"),
    # Its matrices are smaller than any that geev offloads.
    ("xeigtst{}", "{}ed.in", "", ""),
    ("xeigtst{}", "svd.in", "gesvd gesdd", "gesvd gesdd"),
]


# A real GPU takes much longer over a tiny call, so it gets these of the sizes, by how many an input has.
GPU_SIZES = {7: [0, 1, 3, 4, 6], 6: [0, 1, 4, 5], 19: [1, 4, 5, 9, 12, 17, 18]}


def trim(text):
    """Keeps the paths that reach our routines, and the first block size, which a GPU does not use."""
    lines = []
    for line in text.splitlines():
        numbers = re.match(r"[\d ]*", line)[0].split()
        if re.search("Number of (values of NB|values of NRHS|parameter values)", line):
            line = "1"
        elif "Values of NRHS (" in line:
            line = "2"
        elif ON_GPU and re.search(r"Number of values of [MN]\b", line):
            line = str(len(GPU_SIZES[int(numbers[0])]))
        elif ON_GPU and re.search(r"Values of [MN]\b", line):
            line = " ".join(numbers[index] for index in GPU_SIZES[len(numbers)])
        elif re.match("[SDCZ][A-Z][A-Z0-9]( |$)", line) and line[1:3] not in PATHS:
            continue
        lines.append(line)
    return "\n".join(lines) + "\n"


def verdicts(output):
    return [line.strip() for line in output.splitlines() if re.search("passed|failed|error|FAIL", line)]


def check(letter, program, name, real_routines, complex_routines):
    folder = NETLIB / "lapack"
    options = {
        "stdin": (trim if real_routines else str)((folder / name.format(letter)).read_text()),
        "env": {"LD_LIBRARY_PATH": f"{folder}:{NETLIB / 'blas'}:{NETLIB}", "OPENBLAS_NUM_THREADS": 1},
    }
    command = [folder / program.format(letter)]
    expected = verdicts(harness.run(command, preload=False, **options).stdout)
    # A real GPU would spend minutes on the testers' own tiny products.
    settings = {"skip": harness.SKIP_LEVEL3} if ON_GPU or name in ("{}sg.in", "{}ed.in") else {}
    done = harness.run(
        command, offload="always", **options, **settings, **({} if ON_GPU else {"devices": "sim:1"})
    )
    routes = {
        letter + routine: done.routes(letter + routine)
        for routine in (real_routines if letter in "sd" else complex_routines).split()
    }
    tests = sum(map(int, re.findall(r"(\d+) tests run", done.stdout)))
    print(f"{letter} {name.format(letter)}: {tests} tests passed; (GPU, CPU) calls {routes}", flush=True)
    print("  offloaded in all:", sum(done.routes(routine)[0] for routine in done.report["routines"]))
    assert tests and verdicts(done.stdout) == expected, "\n".join(expected) + done.stdout[-3000:]
    assert "[ulms]" not in done.stderr, done.stderr
    # The CPU has the empty, singular and badly scaled matrices.
    for routine, (gpu, cpu) in routes.items():
        # Half of the least-squares tester's few shapes are empty.
        empty = (
            done.report["routines"][routine]["reasons"]["there is nothing to compute"]
            if "gels" in routine
            else 0
        )
        assert gpu > (cpu - empty) / 4, (routine, done.report["routines"][routine])


def main():
    if not (NETLIB / "lapack/xlintstd").exists():
        harness.skip(f"no LAPACK testers in {NETLIB}")
    if ON_GPU:
        harness.require_gpu()
    with ThreadPoolExecutor(6 if ON_GPU else 1) as pool:
        runs = [pool.submit(check, letter, *tester) for letter in sys.argv[1] for tester in TESTERS]
    failures = [run.exception() for run in runs if run.exception()]
    sys.exit("\n".join(f"{type(failure).__name__}: {failure}" for failure in failures) or None)


if __name__ == "__main__":
    main()
