#!/usr/bin/env python3
"""Shows where the Python lines of lines.py spend their time under ULMS, once warm. Needs Linux's perf.

The time in BLAS and LAPACK is from ULMS's report. The functions are those of the calling thread.
"""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from line_table import LINES, Line
from lines import SETUP_SECONDS, Worker, matching, worker_parser

RUNS, FUNCTIONS = 3, 7
OPEN_REPORT = "import ctypes, json; ulms = ctypes.CDLL(None); ulms.ulms_report.restype = ctypes.c_char_p"
BLAS_SECONDS = (
    "sum(r['gpu_seconds'] + r['cpu_seconds'] for r in json.loads(ulms.ulms_report())['routines'].values())"
)


@contextlib.contextmanager
def sampling(thread: int, samples: Path) -> Iterator[None]:
    """perf samples for as long as `cat` runs, whose echo shows that it has begun."""
    command = f"perf record -q -e cpu-clock -F 2000 --no-inherit --no-buildid -t {thread} -o".split()
    pipe = subprocess.PIPE
    with subprocess.Popen([*command, samples, "--", "cat"], stdin=pipe, stdout=pipe, bufsize=0) as perf:
        assert perf.stdin and perf.stdout
        perf.stdin.write(b"\n")
        if not perf.stdout.readline():
            sys.exit("perf could not sample the program")
        yield


def busiest_functions(samples: Path) -> list[tuple[float, str]]:
    """Seconds and names, the longest first."""
    command = ["perf", "report", "-q", "--stdio", "-F", "period,sym", "-i", str(samples)]
    rows = [row.split(maxsplit=2) for row in subprocess.check_output(command, text=True).splitlines() if row]
    return sorted(((int(period) / 1e9, name.strip()) for period, _, name in rows), reverse=True)[:FUNCTIONS]


def profile(line: Line, worker: Worker, samples: Path) -> None:
    def run(code: str, answer: str = "0") -> tuple[float, float]:
        worker.send("time", code, answer)
        reply = worker.finish(SETUP_SECONDS)
        return reply["seconds"], reply["answer"][0][0]

    worker.set_up(replace(line, setup=f"{line.setup}; {OPEN_REPORT}"))
    run(line.code)
    with sampling(worker.process.pid, samples):
        run(line.code)  # memory that ULMS kept may have gone back while perf started
        run("ulms.ulms_reset()")
        seconds = sum(run(line.code)[0] for _ in range(RUNS))
    in_blas = run(BLAS_SECONDS, "result")[1]
    print(f"{line.name}: {1000 * seconds / RUNS:.0f} ms, {1000 * in_blas / RUNS:.0f} in BLAS and LAPACK")
    for spent, name in busiest_functions(samples):
        print(f"{1000 * spent / (RUNS + 1):8.0f}  {name[:100]}", flush=True)


def main() -> None:
    parser = worker_parser(__doc__)
    names = [line.name for line in LINES if line.language == "python"]
    parser.add_argument("lines", type=lambda text: matching(names, text), help="such as 'scipy.*,numpy.qr'")
    options = parser.parse_args()
    if not shutil.which("perf"):
        parser.error("perf is not installed")
    worker = Worker("ulms", LINES[0], options)
    try:
        with tempfile.TemporaryDirectory() as folder:
            for line in LINES:
                if line.name in options.lines:
                    profile(line, worker, Path(folder) / line.name)
    finally:
        worker.stop()


if __name__ == "__main__":
    main()
