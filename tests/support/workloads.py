"""The CUDA programs that the tests and the overhead benchmark share."""

import os
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "interpose/cuda/gpu"
NAMES = ("launch", "cusparse", "cupy", "torch")


def program(build: Path, name: str) -> Path:
    return Path(build, "tests/interpose/cuda/gpu", name)


def command(build: Path, name: str) -> list[Path | str]:
    if name == "launch":
        return [program(build, "kernels_static"), "launch"]
    if name == "cusparse":
        return [program(build, "sparse_loop")]
    return [os.environ.get("ULMSTEST_PYTHON", "python3"), SOURCES / f"{name}_loop.py"]


def values(output: str, word: str) -> list[str]:
    """What follows `word` on the lines that begin with it."""
    return [line[len(word) + 1 :] for line in output.splitlines() if line.startswith(word + " ")]
