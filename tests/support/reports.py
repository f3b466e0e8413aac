"""Reads the JSON reports that the processes of a job leave in a folder."""

import json
from pathlib import Path
from typing import Any

Report = dict[str, Any]

NAME = "report-%p.json"


def read_all(folder: Path) -> list[Report]:
    return [json.loads(path.read_text()) for path in folder.glob(NAME.replace("%p", "*"))]


def busiest(folder: Path) -> Report | None:
    """That of the process that spent the most time in BLAS and LAPACK."""
    return max(
        read_all(folder),
        key=lambda report: report["time"]["wall_seconds"] - report["time"]["other_seconds"],
        default=None,
    )


def describe(report: Report) -> str:
    """Where the time went."""
    parts = [
        (totals[f"{side}_seconds"], f"{name} {totals[f'{side}_calls']}x {side.upper()}")
        for name, totals in report["routines"].items()
        for side in ("gpu", "cpu")
        if totals[f"{side}_calls"]
    ]
    parts = [(report["time"]["other_seconds"], "outside BLAS and LAPACK"), *sorted(parts, reverse=True)[:5]]
    return ", ".join(f"{label} {seconds:.2f} s" for seconds, label in parts)
