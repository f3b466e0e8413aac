"""Changes of the process's settings, which threads and coroutines may end in any order."""

import contextlib
import os
import threading
from collections.abc import Iterator

from ulms import _library

# For each changed setting, the value that it had before, and then those of the open blocks, oldest first.
_values: dict[str, dict[object, bytes]] = {}
_BEFORE = object()

# Reentrant, since a signal handler or the garbage collector may end a block at any point.
_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def _begin(name: str, block: object, value: str) -> None:
    before = _library.c.ulms_get(name.encode())
    if "\0" in value or _library.c.ulms_set(name.encode(), value.encode()) != 0:
        raise ValueError(f"{value!r} is not a value of {name}; 'ulms config --help' lists them")
    _values.setdefault(name, {_BEFORE: before})[block] = value.encode()


def _end(name: str, block: object) -> None:
    values = _values[name]
    del values[block]
    _library.c.ulms_set(name.encode(), list(values.values())[-1])
    if len(values) == 1:
        _values.pop(name, None)


@contextlib.contextmanager
def change(name: str, value: str) -> Iterator[None]:
    block = object()
    with _lock:
        _begin(name, block, value)
    try:
        yield
    finally:
        with _lock:
            _end(name, block)
