#!/usr/bin/env python3
"""How good are the automatic choices and the predictions, on shapes that calibration does not measure?

A machine's speed drifts by more than the differences sought. So one process for each setting stays alive,
they take turns at each shape while the others are stopped, and each turn gives the median of its calls.
Whole turns of a threaded BLAS can run slow, so the verdict is given for the best turn and for the median one.
"""

import argparse
import json
import math
import os
import random
import signal
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

CUBES = {
    "dgemm": (70, 100, 140, 200, 270, 350, 480, 650, 900, 1400, 2300),
    "sgemm": (120, 300, 560, 1500),
    "cgemm": (90, 230, 700),
    "zgemm": (75, 130, 190, 330, 1100),
}
# Not reported. They load each routine's kernels.
WARM_UP = [f"{routine}:5120x5120x5120" for routine in (*CUBES, "dsyrk", "dtrsm")]
SHAPES = [f"{routine}:{n}x{n}x{n}" for routine, orders in CUBES.items() for n in orders] + [
    # Rank-k updates
    "dgemm:500x500x40:beta=1",
    "dgemm:1500x1500x24:beta=1",
    "dgemm:1200x1200x192:beta=1",
    "dgemm:3000x3000x48:beta=1",
    "dgemm:3500x3500x300:NT:beta=1",
    "sgemm:2500x2500x100:beta=1",
    "zgemm:1300x1300x50:beta=1",
    # Tall and skinny, or long sums
    "dgemm:10000x8x500",
    "dgemm:20000x30x30",
    "dgemm:12000x60x1200",
    "dgemm:50x9000x700",
    "dgemm:100x100x25000:TN",
    "sgemm:15000x200x200",
    "zgemm:6000x40x300",
    "cgemm:90x90x12000:TN",
    "dsyrk:150x150x150",
    "dsyrk:450x450x450",
    "dsyrk:1700x1700x1700",
    "dsyrk:300x300x14000",
    "dsyrk:3000x3000x90",
    "dtrsm:180x180x180",
    "dtrsm:600x600x600",
    "dtrsm:1800x1800x1800",
    "dtrsm:200x9000x200",
    "dtrsm:3000x40x3000",
]

TURNS: dict[str, Callable[[list[float]], float]] = {"best": min, "median": statistics.median}
# Calls with fewer multiplications are forwarded without a plan.
SMALLEST_PLANNED = 128**3

Predictions = dict[str, dict[str, float]]


def environment(folder: Path, profile: Path | None) -> dict[str, str]:
    hidden = ("OPENBLAS_CORETYPE", "ULMS_PROFILE")
    variables = {name: value for name, value in os.environ.items() if name not in hidden}
    variables["XDG_CONFIG_HOME"] = str(folder / "no-config")
    variables["ULMS_RESIDENT"] = "off"  # every call moves its operands
    return variables | ({"ULMS_PROFILE": str(profile)} if profile else {})


class Contender:
    """A process that times the shape that it is asked for. Offloads are told from its log lines."""

    def __init__(self, name: str, options: argparse.Namespace, profile: Path | None = None) -> None:
        self.name, self.offload = name, name.split()[0]
        self.times: dict[str, list[float]] = defaultdict(list)
        self.offloaded: dict[str, list[float]] = defaultdict(list)  # the part of the calls
        self.problems: list[str] = []
        variables = environment(options.output, profile)
        if self.offload != "plain":
            variables["LD_PRELOAD"] = str(options.build / "libulms.so")
            variables |= {"ULMS_OFFLOAD": self.offload, "ULMS_LOG_LEVEL": "INFO"}
        warm = {"auto": "6", "always": "0.01"}.get(self.offload, "0")
        timing = ["-r", "201", "-b", "0.015", "-s", "0.015", "-w", warm]
        log = options.output / f"{name.replace(' ', '-')}.log"
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [options.build / "tests/bench/bench-program", "-p", *timing, *SHAPES, *WARM_UP],
                env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True,
            )  # fmt: skip
        self.log = log.open()

    def take_turn(self, shape: str) -> None:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print([*SHAPES, *WARM_UP].index(shape), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise ChildProcessError(f"{self.name} ended with {self.process.wait()}; see {self.log.name}")
        self.process.send_signal(signal.SIGSTOP)
        result = json.loads(line)
        self.times[shape].append(result["seconds"])
        self.offloaded[shape].append(self.log.read().count(" m=") / result["calls"])
        if not result["right"]:
            self.problems.append(f"{self.name}: {shape} is WRONG, relative error {result['error']}")
        if self.offload == "always" and self.offloaded[shape][-1] < 1:
            self.problems.append(f"{self.name}: {shape} stayed on the CPU")


def compete(contenders: list[Contender], shapes: list[str], rounds: int, warm_up: list[str]) -> None:
    order = random.Random(0)
    try:
        for contender in contenders:
            for shape in warm_up if contender.offload in ("auto", "always") else shapes[:1]:
                contender.take_turn(shape)
        for shape in shapes * rounds:
            for contender in order.sample(contenders, len(contenders)):
                contender.take_turn(shape)
    finally:
        for contender in contenders:
            contender.process.kill()


def calibrate(options: argparse.Namespace) -> Path:
    folder: Path = options.output
    profile = folder / "profile.txt"
    profile.unlink(missing_ok=True)
    command = [options.build / "tools/calibrate/ulms-calibrate", "--seconds", str(options.seconds)]
    with (folder / "calibration.txt").open("w") as output:
        subprocess.run(
            [*command, "--csv", folder / "timings.csv"],
            env=environment(folder, profile), stdout=output, stderr=output, check=True,
        )  # fmt: skip
    return profile


def predict(options: argparse.Namespace, profile: Path | None, shapes: list[str]) -> Predictions:
    command = [options.build / "tests/bench/bench-planning", *shapes]
    output = subprocess.check_output(command, env=environment(options.output, profile), text=True)
    return {row.pop("case"): row for row in map(json.loads, output.splitlines())}


def report(contenders: dict[str, Contender], profile: str, predictions: Predictions, turn: str) -> None:
    names = ("plain", "plain again", "never", f"always {profile}", f"auto {profile}")
    times = {shape: [TURNS[turn](contenders[name].times[shape]) for name in names] for shape in predictions}
    noise = {shape: max(row[:2]) / min(row[:2]) - 1 for shape, row in times.items()}
    usual_noise = statistics.median(noise.values())
    errors: dict[str, list[float]] = {"chosen": [], "cpu": [], "gpu": []}
    misses = wrong_routes = slower = 0
    print(f"\n{f'{profile}, {turn} turn, ms':29}  plain noise   never  always    auto on GPU  pr.CPU  pr.GPU")
    for shape, (first, second, never, always, auto) in times.items():
        plain, predicted = (first + second) / 2, predictions[shape]
        offloaded = statistics.median(contenders[names[-1]].offloaded[shape])
        missed = auto > 1.1 * min(never, always)
        wrong_route = (always if offloaded > 0.5 else never) > 1.1 * min(never, always)
        # Two runs can agree by luck, so no shape counts as steadier than the median one.
        slow = auto > plain * (1.05 + max(noise[shape], usual_noise))
        misses += missed
        wrong_routes += wrong_route
        slower += slow
        for kind, seconds in (("chosen", auto), ("cpu", never), ("gpu", always)):
            errors[kind].append(abs(predicted[kind] / seconds - 1))
        print(
            f"{shape:29}{1e3 * plain:7.3f} {noise[shape]:5.0%}",
            *(f"{1e3 * seconds:7.3f}" for seconds in (never, always, auto)),
            f"{offloaded:6.0%} {1e3 * predicted['cpu']:7.3f} {1e3 * predicted['gpu']:7.3f}"
            + " miss" * missed
            + " ROUTE" * wrong_route
            + " SLOWER" * slow,
        )
    print(f"time within 10% of the better forced route: {len(times) - misses} of {len(times)}")
    print(f"chose a route whose forced time is within 10%: {len(times) - wrong_routes} of {len(times)}")
    print(f"more than 5% slower than plain OpenBLAS beyond the noise (median {usual_noise:.1%}): {slower}")
    print(
        "median prediction error:",
        ", ".join(f"{kind} {statistics.median(errors[kind]):.1%}" for kind in errors),
    )
    planned = [
        shape for shape in times if math.prod(map(int, shape.split(":")[1].split("x"))) >= SMALLEST_PLANNED
    ]
    shares = [predictions[shape]["planning"] / times[shape][-1] for shape in planned] or [0]
    print(f"a new plan against its call: median {statistics.median(shares):.2%}, worst {max(shares):.2%}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=lambda text: Path(text).resolve(), help="the build folder")
    add("output", type=lambda text: Path(text).resolve(), help="a folder for the profile and raw results")
    add("--profile", type=Path, help="use this profile instead of calibrating")
    add("--seconds", type=float, default=30, help="for calibration; 30 is --quick")
    add("--rounds", type=int, default=7, help="turns of each process at each shape")
    add("--every", type=int, default=1, metavar="N", help="take only every Nth shape and warm-up")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    options.output.mkdir(parents=True, exist_ok=True)
    shapes = SHAPES[:: options.every]
    profiles = {"built-in": None, "calibrated": options.profile or calibrate(options)}
    predictions = {name: predict(options, profile, shapes) for name, profile in profiles.items()}
    contenders = {name: Contender(name, options) for name in ("plain", "plain again", "never")}
    for name, profile in profiles.items():
        for offload in ("always", "auto"):
            contenders[f"{offload} {name}"] = Contender(f"{offload} {name}", options, profile)
    compete([*contenders.values()], shapes, options.rounds, WARM_UP[:: options.every])

    columns = {name: {"seconds": one.times, "offloaded": one.offloaded} for name, one in contenders.items()}
    raw = {"columns": columns, "predictions": predictions}
    (options.output / "choices.json").write_text(json.dumps(raw) + "\n")
    for name in profiles:
        for turn in TURNS:
            report(contenders, name, predictions[name], turn)
    problems = [problem for contender in contenders.values() for problem in contender.problems]
    for problem in problems:
        print("!", problem)
    return bool(problems)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"choices.py: {error}")
