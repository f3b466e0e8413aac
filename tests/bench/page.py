#!/usr/bin/env python3
"""Writes the results of measure_all.py into docs/performance.md and its chart. Needs no GPU.

Simulated results go to a page and a chart beside the file of results instead.
"""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

import chart
from parts import PARTS

Record = dict[str, Any]  # a part's data, and what it was measured on
Results = dict[str, dict[str, Record]]  # "finished" and "failed", by part

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGE, CHART = DOCS / "performance.md", DOCS / "speed.svg"


def load(path: Path) -> Results:
    try:
        results = json.loads(path.read_text())
        return {outcome: results[outcome] for outcome in ("finished", "failed")}
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} does not hold results of measure_all.py") from error


def fill(page: str, name: str, text: str) -> str:
    marked = rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
    page, found = re.subn(marked, lambda _: f"{text}\n", page, flags=re.DOTALL)
    if found != 1:
        raise ValueError(f"{PAGE} must mark one place for {name}")
    return page


def origin(records: dict[str, Record]) -> str:
    if len(records) < len(PARTS) or len({(each["build"], each["host"]) for each in records.values()}) > 1:
        return "The tables are from several builds or hosts, so compare only within one."
    return f"All tables are from one build of ULMS {records['programs']['version']} on one host."


def publish(results: Path) -> None:
    records, text = load(results)["finished"], PAGE.read_text(encoding="utf-8")
    if not records:
        raise ValueError(f"{results} holds no finished part")
    page, svg = PAGE, CHART
    if any(record["simulated"] for record in records.values()):
        page, svg = results.with_suffix(".simulated.md"), results.with_suffix(".simulated.svg")
    for name, record in records.items():
        table = PARTS[name].table(record["data"]).replace("| OpenBLAS", f"| {record['openblas']}", 1)
        text = fill(text, name, f"{table}\n\n*{record['hardware']}.*")
    page.write_text(fill(text, "origin", origin(records)), encoding="utf-8")
    if lines := records.get("lines"):
        chart.write(lines["data"]["lines"], lines["hardware"], svg)
    print(f"Wrote {', '.join(records)} into {page}. {origin(records)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the file that measure_all.py wrote")
    try:
        publish(parser.parse_args().results)
    except (OSError, ValueError) as error:
        sys.exit(f"page.py: {error}")
