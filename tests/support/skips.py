"""Says why tests were skipped, which Meson does not. The arguments are its JSON logs."""

import json
import re
import sys
import textwrap
from collections import defaultdict
from pathlib import Path

skipped = defaultdict(list)
for log in sys.argv[1:]:
    for test in map(json.loads, Path(log).read_text().splitlines()):
        name, whole = test["name"].split(" / ")[-1], test["result"] == "SKIP"
        reasons = re.findall(r"skipped: (.+)", test.get("stdout", "") + test.get("stderr", ""))
        for reason in set(reasons or ["no reason given"] * whole):
            skipped[reason].append(name if whole else f"part of {name}")

for reason, names in sorted(skipped.items()):
    print(textwrap.fill(f"Skipped ({reason}): {', '.join(sorted(names))}", 100, subsequent_indent="    "))
