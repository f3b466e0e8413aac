"""Runs the large linear algebra of NumPy, SciPy, scikit-learn and PyTorch on NVIDIA GPUs.

Import it before them:

    import ulms
    import numpy as np

    a = np.random.rand(8000, 8000)
    a @ a
    print(ulms.report())
"""

import contextlib
import json
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from ulms import _changes, _extent, _library
from ulms._report import Report

__all__ = ["Report", "constant", "report", "reset", "settings"]
__version__ = _library.version

_CHANGEABLE = ("offload", "skip", "log_level")

_imported_first = " and ".join(name for name in ("numpy", "torch") if name in sys.modules)
# Under a preload their calls reach ULMS, which counts them only once a report is wanted.
_missed_calls = bool(_imported_first) and _library.was_loaded and not _library.report_json()


def report() -> Report:
    """The totals since the import or the last reset(), with the keys of the JSON report."""
    if _missed_calls:
        warnings.warn(
            f"ulms was imported after {_imported_first}, and any calls before that are not in this report. "
            "Import ulms first, or call ulms.reset() where the report should begin.",
            RuntimeWarning,
            stacklevel=2,
        )
    text = _library.report_json()
    if not text:
        raise MemoryError("no memory for the report")
    totals = Report(json.loads(text))
    totals._table = _library.report_text().rstrip()
    return totals


def reset() -> None:
    """Clears the totals."""
    global _missed_calls
    _missed_calls = False
    _library.c.ulms_reset()


@contextlib.contextmanager
def settings(**values: str) -> Iterator[None]:
    """Changes offload, skip or log_level, for all threads, until the `with` block ends.

    Where blocks overlap, the latest to begin holds until it ends.
    """
    with contextlib.ExitStack() as changes:
        for name, value in values.items():
            if name not in _CHANGEABLE:
                raise TypeError(
                    f"only {', '.join(_CHANGEABLE)} can change while a program runs, not {name}; "
                    "set the others in the environment before importing ulms"
                )
            if not isinstance(value, str):
                raise TypeError(f"{name} takes a string, not {value!r}")
            changes.enter_context(_changes.change(name, value))
        yield


@contextlib.contextmanager
def constant(*arrays: Any) -> Iterator[None]:
    """Promises that these NumPy arrays or CPU tensors do not change until the `with` block ends.

    They may then stay on the GPU even where ULMS could not see a change, as under MPI or in Docker.
    """
    with contextlib.ExitStack() as promises:
        for start, size in filter(None, map(_extent.of, arrays)):
            if _library.c.ulms_constant_begin(start, size) != 0:
                raise MemoryError("no memory for the promise")
            promises.callback(_library.c.ulms_constant_end, start, size)
        yield


def load_ipython_extension(shell: Any) -> None:
    """Defines the cell magic %%ulms."""
    from ulms import _magic

    _magic.register(shell)


if _imported_first and not _library.was_loaded:
    warnings.warn(
        f"ulms was imported after {_imported_first}, whose calls will stay on the CPU. Import ulms "
        "first, or start Python with 'python -m ulms SCRIPT'. In a notebook, restart the kernel, or use "
        "the one that 'ulms kernel' registers.",
        RuntimeWarning,
        stacklevel=2,
    )

# With ULMS_REPORT, counting began earlier.
if not _library.report_json():
    _library.c.ulms_reset()

if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
