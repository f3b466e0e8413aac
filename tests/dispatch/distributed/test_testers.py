"""ScaLAPACK's own testers pass as many tests with every call gathered as without the shim.

test_testers.py TYPES [mpich | hosts | gpu]

ULMSTEST_SCALAPACK names the folder that holds openmpi-tests and mpich-tests.
"""

import os
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
from launchers import FORCED, LIBRARIES, NO_PRELOAD, launch, require

WAY = sys.argv[2] if sys.argv[2:] else ""
MPI = "mpich" if WAY == "mpich" else "openmpi"
FOLDER = Path(os.environ.get("ULMSTEST_SCALAPACK", LIBRARIES / "scalapack"), f"{MPI}-tests")
# MPICH's ranks never give up their cores, so more ranks than cores would crawl.
RANKS = 2 if MPI == "mpich" else 4
SETTINGS = {"gpu": {"ULMS_OFFLOAD": "always"}, "hosts": FORCED | {"ULMS_ALL_RANKS": "on"}}.get(WAY, FORCED)

# For real and for complex numbers: the tester and the routines that it must have gathered. Then its input.
TESTERS = [
    ("x{}sep syev syevd syevx", "x{}sep heevd heevx", "SEP.dat"),
    ("x{}gsep sygvx", "x{}gsep hegvx", "SEP.dat"),
    ("x{}syevr syevr", "x{}heevr heevr", "SEPR.dat"),
    ("x{}lu getrf getrs", "x{}lu getrf getrs", "LU.dat"),
    ("x{}llt potrf potrs", "x{}llt potrf potrs", "LLT.dat"),
    ("x{}inv getri potri trtri", "x{}inv getri potri trtri", "INV.dat"),
    (
        "PBLAS/{}pb3tst gemm symm syrk syr2k trmm trsm",
        "PBLAS/{}pb3tst gemm symm hemm syrk herk syr2k her2k trmm trsm",
        "PBLAS/P{}BLAS3TST.dat",
    ),
]


def trim(text):
    """Leaves out what takes most of the time: a matrix of order 500, and thousands of refining solves."""
    if RANKS == 2:
        text = re.sub(
            r"^[\d ]+(?=.*NPROW\))", lambda row: re.sub(r"\d", "1", row[0]), text, flags=re.MULTILINE
        )
        text = re.sub(
            r"^[\d ]+(?=.*NPCOL\))", lambda row: re.sub("[3-9]", "2", row[0]), text, flags=re.MULTILINE
        )
    text = re.sub(r"^T(?=.*Iter. Ref.)", "F", text, flags=re.MULTILINE)
    return re.sub(r"'TEST 10 .*?(?='End of tests')", "", text, flags=re.DOTALL)


def verdicts(output):
    """The closing counts, and PBLAS's table of them."""
    pattern = r"^ *\d+ +tests? .*|^Finished .*|^ *\|? *P[SDCZ]\w+(?: +\d+){4} *$"
    return [" ".join(line.split()) for line in re.findall(pattern, output, re.MULTILINE)]


def verdicts_without_shim(program, options):
    """On a grid of three, ScaLAPACK itself sometimes fails a test of xdsep. Such a run is repeated."""
    for _ in range(5):
        found = verdicts(launch([FOLDER / program], [NO_PRELOAD] * RANKS, **options)[0].stdout)
        if not any(re.match(r"[1-9]\d* tests completed and failed", line) for line in found):
            break
    return found


def check(letter, real, complex_, data):
    began = time.monotonic()
    program, *routines = (real if letter in "sd" else complex_).format(letter).split()
    data = FOLDER / data.format(letter.upper())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, data.name).write_text(trim(data.read_text()))
        options = {"mpi": MPI, "two_hosts": WAY == "hosts", "cwd": folder}
        expected = verdicts_without_shim(program, options)
        first = launch([FOLDER / program], [SETTINGS] * RANKS, **options)[0]
    routes = {f"p{letter}{name}": first.routes(f"p{letter}{name}") for name in routines}
    print(f"{program} in {time.monotonic() - began:.0f} s: {expected}; (GPU, CPU) calls {routes}", flush=True)
    assert expected and verdicts(first.stdout) == expected, f"{program}: {first.stdout[-6000:]}"
    assert "[ulms]" not in first.stderr, first.stderr
    # The real routine has the invalid calls, the badly scaled matrices and those with little workspace.
    for routine, (gpu, cpu) in routes.items():
        reasons = first.report["routines"][routine]["reasons"]
        invalid = sum(calls for reason, calls in reasons.items() if re.search("invalid|the grid", reason))
        assert gpu > (cpu - invalid) / 2, (routine, reasons)


def main():
    require(MPI)
    if not (FOLDER / "xdlu").exists():
        harness.skip(f"no ScaLAPACK testers in {FOLDER}")
    if WAY == "gpu":
        harness.require_gpu()
    with ThreadPoolExecutor(4 if WAY == "gpu" else 1) as pool:
        runs = [pool.submit(check, letter, *tester) for letter in sys.argv[1] for tester in TESTERS]
    failures = [run.exception() for run in runs if run.exception()]
    sys.exit("\n".join(f"{type(failure).__name__}: {failure}" for failure in failures) or None)


if __name__ == "__main__":
    main()
