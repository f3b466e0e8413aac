"""oversubscription.py BUILD: a loop larger than the card, with plain managed memory and with
ULMS_MANAGED=on. Needs a build with -Dmanaged_hardware_tests=true, and 1.5 times the card in host memory."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

import harness
import workloads

os.environ["ULMSTEST_BUILD"] = str(Path(sys.argv[1]).resolve())
program = workloads.program(harness.build_dir(), "oversubscribe")
if not program.exists():
    sys.exit("this benchmark allocates managed memory: configure with -Dmanaged_hardware_tests=true")


def seconds(*words: object, **settings: object) -> str:
    run = harness.run([program, *words], check=False, timeout=3600, **settings)
    sys.stderr.write(run.stderr)
    return "failed" if run.returncode else workloads.values(run.stdout, "seconds")[0]


print(f"{'% of card':>10}{'faults, s/pass':>18}{'ULMS, s/pass':>18}")
for percent in (50, 90, 120, 150):
    print(
        f"{percent:>10}{seconds(percent, 'managed', preload=False):>18}{seconds(percent, managed='on'):>18}"
    )
