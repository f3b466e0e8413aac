"""Draws the speed-ups of everyday lines as an SVG chart. Needs Matplotlib."""

import statistics
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

Line = dict[str, Any]  # as lines.py records it

SERIES = {"ulms": ("unchanged, with ULMS", "#0b6bcb"), "port": ("rewritten for CUDA tensors", "#b5b5b5")}
SHOWN = 9


def gain(line: Line, contender: str = "ulms") -> float:
    return float(line["seconds"]["plain"] / line["seconds"][contender])


def choose(lines: list[Line]) -> list[Line]:
    """The best, the worst and evenly spaced ranks between them, so that the chart flatters nobody."""
    ranked = sorted(lines, key=gain, reverse=True)
    ranks = {round(step * (len(ranked) - 1) / (SHOWN - 1)) for step in range(SHOWN)}
    return [ranked[rank] for rank in sorted(ranks)]


def draw(lines: list[Line], hardware: str) -> Figure:
    shown = choose(lines)
    contenders = [name for name in SERIES if any(name in line["seconds"] for line in shown)]
    height = 0.8 / len(contenders)
    figure = Figure(figsize=(7.5, 1.3 + 0.3 * len(shown)), layout="constrained")
    axes = figure.subplots()
    for place, contender in enumerate(contenders):
        label, colour = SERIES[contender]
        gains = {
            row - 0.4 + (place + 0.5) * height: gain(line, contender)
            for row, line in enumerate(shown)
            if contender in line["seconds"]
        }
        bars = axes.barh(list(gains), list(gains.values()), height=height, color=colour, label=label)
        axes.bar_label(bars, fmt="%.1f×", padding=3, fontsize=7)
    axes.axvline(1, color="black", linewidth=0.6, linestyle=":")
    axes.set_yticks(range(len(shown)), [f"{line['name']} {line['order']}" for line in shown], fontsize=8)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.margins(x=0.08)
    axes.set_xlabel("Speed-up over the CPU (longer is faster)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(contenders), frameon=False)
    figure.supxlabel(
        f"The best, the worst and evenly spaced ranks of {len(lines)} lines, whose geometric mean"
        f" with ULMS is {statistics.geometric_mean(map(gain, lines)):.1f}×.\n{hardware}.",
        fontsize=8,
    )
    return figure


def write(lines: list[Line], hardware: str, svg: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ulms", "text.parse_math": False})
    draw(lines, hardware).savefig(svg, metadata={"Date": None})
