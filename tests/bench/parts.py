"""The parts of the whole benchmark. Each runs one script, and fills one table of docs/performance.md."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tables


@dataclass(frozen=True)
class Part:
    seconds: int  # on an H100 with 16 cores
    table: Callable[[Any], str]  # of the script's JSON or, if it writes none, of what it printed
    command: str  # a script in this folder, and its arguments
    at_full_size: str
    when_simulated: str


LINES = "lines.py {build} --json {json} --turns 1"
TINY_LINES = "--scale 0.01 --budget 0.001 --pause 0.001 --port-device cpu"
# The third-party scripts hide the environment's settings from the programs.
SIMULATED_BUILD = "{build},ULMS_DEVICES=sim:1,ULMS_OFFLOAD=always"

# fmt: off
PARTS = {
    "programs": Part(430, tables.programs, "third_party/compare.py --json {json} --predict {card} {pack}",
                     "{build}", f"{SIMULATED_BUILD} --small --ranks 2"),
    "lines": Part(190, tables.lines, f"{LINES} --contenders plain,ulms,port", "", TINY_LINES),
    "iterative": Part(70, tables.iterative, f"{LINES} --contenders plain,ulms --lines iterative.*",
                      "--budget 0.5", TINY_LINES),
    "routines": Part(95, tables.routines, "routines.py {build} large", "", "--scale 0.03"),
    "blas": Part(90, tables.blas, "bench.py {build} --json {json}",
                 "all", "dgemm:60x60x60 dsyrk:40x40x90 --peers ulms,openblas --warm 0"),
    "scalapack": Part(35, tables.scalapack, "third_party/distributed.py --json {json} {pack}",
                      "{build}", f"{SIMULATED_BUILD} --scale 0.03 --ranks 2"),
    "lapack": Part(60, tables.lapack, "lapack.py {build} --json {json}", "", "--simulated --scale 0.02"),
    "split": Part(20, tables.split, "split.py {build} --json {json}",
                  "", "--simulated --order 600 --budget 0.002"),
    "sparse": Part(20, tables.sparse, "sparse.py {build} --json {json}", "", "--scale 0.02"),
}
# fmt: on
