"""The report, and how a notebook shows it."""

import html
from typing import Any

HEADINGS = ["routine", "GPU calls", "GPU s", "CPU calls", "CPU s", "saved s (estimate)", "why on the CPU"]
PARTS = {
    "gpu_seconds": "offloaded",
    "cpu_seconds": "covered but on the CPU",
    "forwarded_seconds": "never offloaded",
    "other_seconds": "elsewhere",
}


def _row(tag: str, cells: list[Any]) -> str:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else html.escape(str(cell)) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"


class Report(dict[str, Any]):
    """A dict with the keys of the JSON report, which prints as the library's table."""

    _table = ""

    def __str__(self) -> str:
        return self._table or repr(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _rows(self) -> list[list[Any]]:
        covered = [
            [
                name,
                totals["gpu_calls"],
                float(totals["gpu_seconds"]),
                totals["cpu_calls"],
                float(totals["cpu_seconds"]),
                float(totals["saved_seconds"]),
                "; ".join(f"{reason} ({count})" for reason, count in totals["reasons"].items()),
            ]
            for name, totals in self["routines"].items()
        ]
        forwarded = [
            [name, 0, 0.0, totals["calls"], float(totals["seconds"]), 0.0, "never offloaded"]
            for name, totals in self["forwarded"].items()
        ]
        return sorted(covered + forwarded, key=lambda row: -(row[2] + row[4]))

    def _repr_html_(self) -> str:
        body = "".join(_row("td", cells) for cells in self._rows())
        parts = ", ".join(f"{self['time'][key]:.2f} s {words}" for key, words in PARTS.items())
        simulated = " The GPUs are simulated on the CPU." if self["simulated"] else ""
        return (
            f"<table><thead>{_row('th', HEADINGS)}</thead><tbody>{body}</tbody></table>"
            f"<p>Of {self['time']['wall_seconds']:.2f} s: {parts}.{simulated}</p>"
        )
