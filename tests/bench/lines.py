#!/usr/bin/env python3
"""Times everyday lines of NumPy, SciPy, scikit-learn, PyTorch and R in warm processes that take turns.

The contenders: plain; ulms; untuned, which is ULMS with ULMS_HOST_TUNING=off; port, the line rewritten for
CUDA tensors with its copies; and other, which is ULMS from the build folder in --other. Every answer is
compared with the first contender's.
"""

import argparse
import fnmatch
import json
import os
import select
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from line_table import LINES, LOOPS, Line

CONTENDERS = ("plain", "ulms", "untuned", "port", "other")
# A turn has at least this many runs, and more of a line so short that two would be mostly noise.
RUNS_PER_TURN, TURN_SECONDS = 2, 0.05
SETUP_SECONDS = 300

# On a quick CPU the first run only earns the GPU's start, and the second loads its libraries.
WARM_UP_RUNS = 2
WARM_UPS = {
    "python": Line(
        "warm-up", 6000, "a = general(n, n)", "np.linalg.solve(a, a @ a)", "torch.linalg.solve(a, a @ a)"
    ),
    "R": Line("R.warm-up", 6000, "a <- general(n, n)", "solve(a, a %*% a)"),
}


class WorkerError(Exception):
    pass


class Worker:
    def __init__(self, contender: str, line: Line, options: argparse.Namespace) -> None:
        language = line.language
        variables = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
        if contender not in ("plain", "port"):
            build = options.other if contender == "other" else options.build
            variables["LD_PRELOAD"] = str(build.resolve() / "libulms.so")
            variables["ULMS_HOST_TUNING"] = "off" if contender == "untuned" else "auto"
            if line not in LOOPS:
                variables["ULMS_RESIDENT"] = "off"  # or a line would gain from being timed again and again
        script = Path(__file__).with_name("line_worker." + ("R" if language == "R" else "py"))
        command = [options.rscript if language == "R" else options.python, script]
        self.contender, self.scale, self.unread = contender, options.scale, 0
        self.process = subprocess.Popen(
            [*command, options.port_device] if contender == "port" else command,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        if contender != "plain":
            self.set_up(WARM_UPS[language])
            for _ in range(WARM_UP_RUNS):
                self.start(WARM_UPS[language])

    def send(self, *fields: str) -> None:
        assert self.process.stdin
        self.process.stdin.write("\t".join(fields).encode() + b"\n")
        self.unread += 1

    def set_up(self, line: Line) -> None:
        self.send("setup", f"n = {scaled(line, self.scale)}; {line.setup}")

    def start(self, line: Line) -> None:
        self.send("time", line.port if self.contender == "port" else line.code, line.answer)

    def finish(self, seconds: float) -> Any:
        """The reply to the last request."""
        assert self.process.stdout
        reply = b""
        while self.unread:
            if not select.select([self.process.stdout], [], [], seconds)[0]:
                raise TimeoutError
            if not (reply := self.process.stdout.readline()):
                raise WorkerError(f"its process ended with status {self.process.wait()}")
            self.unread -= 1
        return json.loads(reply)

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()


@dataclass
class Result:
    runs: list[float] = field(default_factory=list)  # seconds
    failure: str = ""
    checked: bool = False  # against another contender's answer
    report: dict[str, Any] | None = None  # ULMS's, of a further run

    def wants_run(self, budget: float, free_runs: int) -> bool:
        return not self.failure and sum(self.runs[free_runs:]) < budget


def scaled(line: Line, scale: float) -> int:
    return max(int(line.order * scale), 200)


def agrees(answer: list[list[float]], expected: list[list[float]], tolerance: float) -> bool:
    return len(answer) == len(expected) and all(
        abs(value - wanted) <= tolerance * max(wanted_part)
        for part, wanted_part in zip(answer, expected, strict=True)
        for value, wanted in zip(part, wanted_part, strict=True)
    )


class Contest:
    """One line among the workers, of which it stops and removes any that fail."""

    def __init__(self, line: Line, workers: dict[str, Worker], options: argparse.Namespace) -> None:
        self.line, self.workers, self.options = line, workers, options
        self.results = {name: Result() for name in options.contenders if name != "port" or line.port}
        self.answers: dict[str, list[list[float]]] = {}

    def reply(self, name: str, seconds: float) -> Any:
        result = self.results[name]
        try:
            return self.workers[name].finish(seconds)
        except TimeoutError:
            result.failure = f"stopped after {seconds:g} s"
        except WorkerError as error:
            result.failure = str(error)
        self.workers.pop(name).stop()
        return None

    def run_once(self, name: str) -> None:
        self.workers[name].start(self.line)
        if not (reply := self.reply(name, self.options.timeout)):
            return
        self.results[name].runs.append(reply["seconds"])
        self.answers.setdefault(name, reply["answer"])
        first, expected = next(iter(self.answers.items()))
        if not agrees(reply["answer"], expected, self.line.tolerance):
            self.results[name].failure = f"WRONG: the answer is not that of {first}"
        self.results[name].checked = name != first

    def take_turn(self, name: str) -> None:
        time.sleep(self.options.pause)
        result = self.results[name]
        first = len(result.runs)
        # A first run may load or compile kernels, and must not be the only one. A loop on the CPU does not.
        free_runs = 0 if name == "plain" and self.line in LOOPS else 1
        while result.wants_run(self.options.budget, free_runs) and (
            len(result.runs) < first + RUNS_PER_TURN or sum(result.runs[first:]) < TURN_SECONDS
        ):
            self.run_once(name)

    def run(self) -> dict[str, Result]:
        for name in self.results:
            if name not in self.workers:
                self.workers[name] = Worker(name, self.line, self.options)
            self.workers[name].set_up(self.line)
        for name in self.results:
            self.reply(name, SETUP_SECONDS)
        for _ in range(self.options.turns):
            for name in self.results:
                self.take_turn(name)
        if self.options.explain and "ulms" in self.workers and self.line.language == "python":
            self.workers["ulms"].send("explain", self.line.code)
            self.results["ulms"].report = self.reply("ulms", self.options.timeout)
        return self.results


def record_of(line: Line, results: dict[str, Result], scale: float) -> dict[str, Any]:
    return {
        "name": line.name,
        "order": scaled(line, scale),
        "code": line.code,
        "seconds": {name: min(result.runs) for name, result in results.items() if not result.failure},
        "first_seconds": {name: result.runs[0] for name, result in results.items() if not result.failure},
        "contenders": {name: asdict(result) for name, result in results.items()},
    }


def first_run_gain(record: dict[str, Any]) -> float | None:
    """Of a loop, whose later runs find the matrix on the GPU already."""
    first = record["first_seconds"]
    is_loop = any(line.name == record["name"] for line in LOOPS)
    return first["plain"] / first["ulms"] if is_loop and {"plain", "ulms"} <= first.keys() else None


def print_record(record: dict[str, Any], contenders: list[str]) -> None:
    seconds, cells, failures = record["seconds"], "", ""
    for name in contenders:
        result = record["contenders"].get(name, {})
        shown = f"{1000 * seconds[name]:.0f}" if name in seconds else "-"
        gain = f"{seconds['plain'] / seconds[name]:.1f}x" if {name, "plain"} <= seconds.keys() else ""
        cells += f"{shown:>8} {gain:>6}"
        failures += f"  {name}: {result['failure']}" if result.get("failure") else ""
    if gain_at_first := first_run_gain(record):
        cells += f"  first run {gain_at_first:.1f}x"
    print(f"{record['name']:22}{record['order']:6}{cells}{failures}", flush=True)
    if (ulms := record["contenders"].get("ulms", {})).get("report"):
        print_explanation(ulms["runs"], ulms["report"])


def print_explanation(runs: list[float], report: dict[str, Any]) -> None:
    shown, times = " ".join(f"{1000 * seconds:.0f}" for seconds in runs[:8]), report["time"]
    print(f"    ulms took {shown} ms; then {1000 * times['other_seconds']:.0f} ms outside BLAS and LAPACK")
    for name, totals in report["routines"].items():
        if totals["gpu_seconds"] + totals["cpu_seconds"] > 0.02 * times["wall_seconds"]:
            sides = ", ".join(
                f"{totals[f'{side}_calls']}x {side} {1000 * totals[f'{side}_seconds']:.0f} ms"
                for side in ("gpu", "cpu")
            )
            print(f"    {name}: {sides}, {totals['bytes_reused'] / 1e9:.1f} GB reused", totals["reasons"])
    print(f"    resident: {report.get('resident', 'nothing to report')}", flush=True)


def mean_speed_ups(records: list[dict[str, Any]]) -> dict[str, float]:
    """Geometric means, each over the lines that both contenders ran, but for those that cannot gain."""
    means = {}
    records = [record for record in records if not record["name"].startswith("changing.")]
    for name, base in [*((name, "plain") for name in CONTENDERS[1:]), ("ulms", "port"), ("ulms", "other")]:
        times = [record["seconds"] for record in records if {name, base} <= record["seconds"].keys()]
        if times:
            means[f"{name} over {base}"] = statistics.geometric_mean(t[base] / t[name] for t in times)
    if gains := list(filter(None, map(first_run_gain, records))):
        means["ulms over plain in the loops' first runs"] = statistics.geometric_mean(gains)
    return means


def matching(names: list[str], text: str) -> list[str]:
    patterns = text.split(",")
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise argparse.ArgumentTypeError(f"{pattern} matches none of {', '.join(names)}")
    return [name for name in names if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)]


def positive(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number below a million")
    return float(text)


def build_folder(text: str) -> Path:
    if not Path(text, "libulms.so").exists():
        raise argparse.ArgumentTypeError(f"{text} holds no libulms.so")
    return Path(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names, usual = [line.name for line in LINES + LOOPS], [line.name for line in LINES]
    add = parser.add_argument
    add("build", type=build_folder, help="the build folder")
    add("--scale", type=positive, default=1, help="multiplies every order")
    add("--python", default=os.environ.get("ULMSTEST_PYTHON", sys.executable))
    add(
        "--lines",
        type=lambda text: matching(names, text),
        default=usual,
        help="such as 'numpy.*,R.solve'; 'iterative.*' and 'changing.*' run only if named",
    )
    add("--explain", action="store_true", help="shows ULMS's report of a further run")
    add("--contenders", type=lambda text: matching([*CONTENDERS], text), default=[*CONTENDERS])
    add("--other", type=build_folder, help="without it, that contender is left out")
    add(
        "--turns", type=int, choices=range(1, 100), metavar="N", default=2, help="each is of two runs or more"
    )
    add("--budget", type=positive, default=1, help="seconds for a contender on a line, besides its first run")
    add(
        "--pause",
        type=positive,
        default=0.15,
        help="seconds between turns, for BLAS threads to stop spinning",
    )
    add("--timeout", type=positive, default=30, help="seconds after which a run is stopped")
    add("--json", type=Path, help="where to write the results, anew after each line")
    add("--rscript", default=shutil.which("Rscript"), help="without one, the R lines are left out")
    add("--port-device", default="cuda", help="cpu checks the ports' answers without a GPU")
    options = parser.parse_args()
    options.contenders = [name for name in options.contenders if name != "other" or options.other]
    return options


def run_lines(lines: list[Line], options: argparse.Namespace, records: list[dict[str, Any]]) -> None:
    workers: dict[str, Worker] = {}
    try:
        for line in lines:
            if line.name in options.lines:
                records.append(record_of(line, Contest(line, workers, options).run(), options.scale))
                print_record(records[-1], options.contenders)
                if options.json:
                    options.json.write_text(
                        json.dumps({"lines": records, "means": mean_speed_ups(records)}, indent=1)
                    )
    finally:
        for worker in workers.values():
            worker.stop()


def main() -> int:
    options = parse_options()
    records: list[dict[str, Any]] = []
    print(f"{'best run, in ms':22}{'order':>6}" + "".join(f"{name:>8}{'':7}" for name in options.contenders))
    run_lines([line for line in LINES if line.language == "python"], options, records)
    run_lines(LOOPS, options, records)
    if options.rscript:
        run_lines([line for line in LINES if line.language == "R"], options, records)
    else:
        print("The R lines are left out: there is no Rscript.")
    for label, mean in mean_speed_ups(records).items():
        print(f"geometric mean, {label}: {mean:.2f}x")
    return any(result["failure"] for record in records for result in record["contenders"].values())


if __name__ == "__main__":
    sys.exit(main())
