"""The wheel's commands, which hand over to the real ones. Outside the package, whose import loads ULMS."""

import os
import signal
import sys
from typing import NoReturn


def execute(command: str, arguments: list[str]) -> NoReturn:
    path = os.path.join(os.path.dirname(__file__), "ulms", "bin", command)
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if arguments[:1] != ["run"]:
        os.environ["PYTHON"] = sys.executable  # for the sample program and the kernel
    os.execv(path, [path, *arguments])


def ulms() -> NoReturn:
    execute("ulms", sys.argv[1:])


def calibrate() -> NoReturn:
    execute("ulms-calibrate", sys.argv[1:])
