"""HPL's input and output, for xhpl and for the HPC Challenge program that contains it."""

import math
import os
import re
from pathlib import Path


def write_input(folder: Path, order: int, block: int, ranks: int) -> None:
    rows = max(rows for rows in range(1, math.isqrt(ranks) + 1) if ranks % rows == 0)
    lines = [
        "HPLinpack input",
        "",
        "HPL.out",
        "6 to standard output",
        *("1 problem", f"{order} N", "1 block size", f"{block} NB"),
        *("0 row-major ranks", "1 grid", f"{rows} P", f"{ranks // rows} Q"),
        "16.0 residual threshold",
        *("1 panel factorisation", "2 right-looking", "1 stopping size", "4 columns"),
        *("1 recursion", "2 parts", "1 recursive factorisation", "1 Crout"),
        *("1 broadcast", "1 modified ring", "1 look-ahead", "1 panel"),
        *("2 mixed swapping", "64 swapping threshold"),
        *("0 L1 transposed", "0 U transposed", "1 equilibration", "8 alignment"),
        "##### for PTRANS #####",
        *("0 further problems", "0", "0 further block sizes", "0"),
    ]
    for name in ("HPL.dat", "hpccinf.txt"):
        (folder / name).write_text("\n".join(lines) + "\n")


def placement(ranks: int) -> list[str]:
    """Open MPI's options for unbound ranks on this machine."""
    return ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np", str(ranks)]


def command(program: Path, ranks: int) -> list[str]:
    """For Open MPI, with the cores dealt evenly to the ranks."""
    threads = max(len(os.sched_getaffinity(0)) // ranks, 1)
    return ["mpirun", *placement(ranks), "-x", f"OMP_NUM_THREADS={threads}", str(program)]


def solve_seconds(folder: Path, printed: str) -> float | None:
    """The time that HPL gives for the solve; None unless its residual check passed."""
    output = folder / "hpccoutf.txt"
    text = printed + (output.read_text() if output.exists() else "")
    result = re.search(r"^W[RC]\S+(?:\s+\d+){4}\s+(\S+)", text, re.MULTILINE)
    passed = re.search(r"^\|\|Ax-b\|\|.*PASSED", text, re.MULTILINE)
    return float(result[1]) if result and passed else None
