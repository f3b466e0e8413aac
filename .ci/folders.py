#!/usr/bin/env python3
"""Checks the includes of the C files named: a folder uses only those below it, without cycles."""

import graphlib
import itertools
import re
import sys
from collections import defaultdict
from pathlib import Path

KINDS = "dispatch/(level3|lapack|sparse|vector)"
TOP_DOWN = ["tools", "interpose", "microbench", "dispatch/distributed", KINDS, "dispatch", "perfdb", "devmem"]


def depth(path: Path) -> int:
    return next(index for index, folder in enumerate(TOP_DOWN) if re.match(f"{folder}/", str(path)))


def main() -> str | None:
    uses: dict[Path, dict[Path, str]] = defaultdict(dict)
    for source in map(Path, sys.argv[1:]):
        for header in map(Path, re.findall(r'^#include "(\w+/[^"]+)"', source.read_text(), re.MULTILINE)):
            use = f"{source} includes {header}"
            if depth(header) < depth(source):
                return f"{use}, which is above it"
            if header.parent != source.parent:
                uses[source.parent][header.parent] = use
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        return "\n  ".join(["Folders use each other:", *(uses[b][a] for a, b in itertools.pairwise(cycle))])
    return None


sys.exit(main())
