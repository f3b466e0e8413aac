#!/usr/bin/env python3
"""Checks the includes of the C files named: a folder uses only those below it, without cycles."""

import graphlib
import itertools
import re
import sys
from collections import defaultdict
from pathlib import Path

TOP_DOWN = ["tools", "interpose", "microbench", "dispatch", "perfdb", "devmem"]


def main() -> str | None:
    uses: dict[Path, dict[Path, str]] = defaultdict(dict)
    for source in map(Path, sys.argv[1:]):
        for header in map(Path, re.findall(r'^#include "(\w+/[^"]+)"', source.read_text(), re.MULTILINE)):
            use = f"{source} includes {header}"
            if TOP_DOWN.index(header.parts[0]) < TOP_DOWN.index(source.parts[0]):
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
