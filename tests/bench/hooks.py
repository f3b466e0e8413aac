"""hooks.py BUILD [dgemm|launch|cusparse|cupy|torch ...]: what the hooks cost on a real GPU.

Processes differ from each other by more than the hooks do, and the machine drifts. So several processes
of each kind stay alive and take turns at short slices of work. Each slice is divided by its round's
median, a process is the median of its slices, and the margin is twice the standard error between processes.
"""

import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

import workloads

PROCESSES = {"plain": 5, "off": 5, "observe": 2}
WARM_UPS, ROUNDS, PATIENCE_SECONDS = 2, 16, 90


def environment(build: Path, mode: str, report: Path) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if not name.startswith("ULMS_")}
    if mode != "plain":
        variables.update(LD_PRELOAD=str(build / "libulms.so"), ULMS_MANAGED=mode, ULMS_REPORT=str(report))
    return variables


class Worker:
    def __init__(self, build: Path, name: str, mode: str, report: Path) -> None:
        self.mode, self.report = mode, report
        self.shares: list[float] = []
        self.process = subprocess.Popen(
            workloads.command(build, name), env=environment(build, mode, report),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1,
        )  # fmt: skip
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout

    def begin_slice(self) -> None:
        self.input.write("\n")

    def end_slice(self) -> float:
        for line in self.output:
            if line.startswith("seconds "):
                return float(line.split()[1])
        raise RuntimeError(f"a process ({self.mode}) ended with {self.process.wait()}")

    def confine(self, cores: list[int]) -> None:
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), cores)


def take_turns(workers: list[Worker]) -> float:
    """Returns the typical seconds of a slice."""
    for _ in range(WARM_UPS):
        for worker in workers:
            worker.begin_slice()
        for worker in workers:
            worker.end_slice()
    for worker in workers:
        worker.confine(sorted(os.sched_getaffinity(0))[-4:])
    order, typical = random.Random(0), []
    for _ in range(ROUNDS):
        times = {}
        for worker in order.sample(workers, len(workers)):
            worker.begin_slice()
            times[worker] = worker.end_slice()
        typical.append(statistics.median(times.values()))
        for worker, seconds in times.items():
            worker.shares.append(seconds / typical[-1])
    return statistics.median(typical)


def overhead(workers: list[Worker], mode: str) -> tuple[float, float]:
    """As a fraction of a slice, with its margin."""
    groups = {kind: [statistics.median(w.shares) for w in workers if w.mode == kind] for kind in PROCESSES}
    spread = math.sqrt(statistics.mean(statistics.variance(groups[kind]) for kind in ("plain", "off")))
    margin = 2 * spread * math.sqrt(1 / len(groups[mode]) + 1 / len(groups["plain"]))
    return statistics.mean(groups[mode]) / statistics.mean(groups["plain"]) - 1, margin


def measure(build: Path, name: str, folder: str) -> None:
    modes = [mode for mode, count in PROCESSES.items() for _ in range(count)]
    workers = [Worker(build, name, mode, Path(folder, f"{name}{i}.json")) for i, mode in enumerate(modes)]

    def stop() -> None:
        for worker in workers:
            worker.process.kill()

    watchdog = threading.Timer(PATIENCE_SECONDS, stop)
    watchdog.start()
    try:
        seconds = take_turns(workers)
        for worker in workers:
            worker.input.close()
        results = {tuple(workloads.values(worker.output.read(), "result")) for worker in workers}
        workers[-1].process.wait()
    finally:
        watchdog.cancel()
        stop()
    found = json.loads(workers[-1].report.read_text())["cuda"]["cards"][0]["prefetcher"]
    launch_microseconds = seconds * 1e6 * (WARM_UPS + ROUNDS) / found["launches"]
    off, observe = overhead(workers, "off"), overhead(workers, "observe")
    print(
        f"{name:9} slice {seconds * 1e3:5.1f} ms | off {off[0]:+.2%} ± {off[1]:.2%} | observe "
        f"{observe[0] * launch_microseconds:+.2f} ± {observe[1] * launch_microseconds:.2f} µs/launch, "
        f"{found['hit_rate']:.1%} predicted | results {'equal' if len(results) == 1 else 'DIFFER'}"
    )


def compare_dgemm(build: Path, folder: str) -> None:
    report = Path(folder, "dgemm.json")
    output = subprocess.run(
        [workloads.program(build, "pointers"), "speed"], env=environment(build, "off", report),
        stdout=subprocess.PIPE, text=True, check=True, timeout=PATIENCE_SECONDS,
    ).stdout  # fmt: skip
    pairs = [map(float, pair.split()) for pair in workloads.values(output, "pair")]
    cublas, ours = map(statistics.median, zip(*pairs, strict=True))
    routes = json.loads(report.read_text())["routines"]["dgemm"]
    print(
        f"dgemm 4096 on cudaMalloc pointers: cuBLAS {cublas * 1e3:.3f} ms, dgemm_ {ours * 1e3:.3f} ms, "
        f"{cublas / ours:.1%} of cuBLAS ({routes['gpu_calls']} GPU calls, {routes['cpu_calls']} CPU)"
    )


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[2:] or ("dgemm", *workloads.NAMES):
            try:
                if name == "dgemm":
                    compare_dgemm(build, folder)
                else:
                    measure(build, name, folder)
            except (OSError, RuntimeError, LookupError, ValueError, subprocess.SubprocessError) as error:
                print(f"{name} failed: {error!r}")
            sys.stdout.flush()


if __name__ == "__main__":
    main()
