#!/usr/bin/env python3
"""Draws the results of `lines.py --json` as an SVG chart of speed-ups. Needs Matplotlib."""

import argparse
import fnmatch
import json
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

SERIES = {"ulms": ("unchanged, with ULMS", "#0b6bcb"), "port": ("rewritten for CUDA tensors", "#b5b5b5")}
BAR_HEIGHT = 0.4


def draw(lines: list[dict[str, Any]]) -> Figure:
    if not lines:
        raise ValueError("no line matches")
    figure = Figure(figsize=(7.5, 0.9 + 0.3 * len(lines)), layout="constrained")
    axes = figure.subplots()
    for offset, (contender, (label, colour)) in enumerate(SERIES.items()):
        gains = {
            row + (offset - 0.5) * BAR_HEIGHT: line["seconds"]["plain"] / line["seconds"][contender]
            for row, line in enumerate(lines)
            if {"plain", contender} <= line["seconds"].keys()
        }
        bars = axes.barh(list(gains), list(gains.values()), height=BAR_HEIGHT, color=colour, label=label)
        axes.bar_label(bars, fmt="%.1f\N{MULTIPLICATION SIGN}", padding=3, fontsize=7)
    axes.axvline(1, color="black", linewidth=0.6, linestyle=":")
    axes.set_yticks(range(len(lines)), [f"{line['name']} {line['order']}" for line in lines], fontsize=8)
    axes.set_ylim(len(lines) - 0.4, -0.6)
    axes.margins(x=0.08)
    axes.set_xlabel("Speed-up over the CPU (longer is faster)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(SERIES), frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("svg", type=Path)
    parser.add_argument("lines", nargs="*", default=["*"], help="such as 'numpy.*'; default: all")
    options = parser.parse_args()
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ulms", "text.parse_math": False})
    try:
        lines = json.loads(options.json.read_text())["lines"]
        chosen = [line for line in lines if any(fnmatch.fnmatch(line["name"], p) for p in options.lines)]
        draw(chosen).savefig(options.svg, metadata={"Date": None})
    except KeyError as error:
        parser.error(f"{options.json} is not from lines.py: it has no {error}")
    except (OSError, ValueError) as error:
        parser.error(f"{options.json}: {error}")


if __name__ == "__main__":
    main()
