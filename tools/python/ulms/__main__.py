"""Usage: python -m ulms [--report] [--SETTING=VALUE...] SCRIPT | -m MODULE | -c CODE [ARGUMENT...]

Starts this Python again through 'ulms run', whose options it takes; see 'ulms run --help'.
"""

import os
import sys

from _ulms_commands import execute

from ulms import _library

# The settings that need no value.
SWITCHES = ("report", "all_ranks", "reproducible", "sync")


def is_value(option: str, word: str) -> bool:
    name = option.removeprefix("--").lower().replace("-", "_").removeprefix("ulms_")
    if name in SWITCHES:
        return name != "report" and word in ("on", "off")
    return _library.c.ulms_get(os.fsencode(name)) is not None and word not in ("--", "-c", "-m")


def main(arguments: list[str]) -> None:
    options, program = [], list(arguments)
    while program and program[0].startswith("--") and program[0] != "--":
        option = program.pop(0)
        options.append(f"{option}={program.pop(0)}" if program and is_value(option, program[0]) else option)
    if program[:1] == ["--"]:
        del program[0]
    if "--help" in options or program == ["-h"]:
        print(__doc__, end="")
    elif "--version" in options:
        execute("ulms", ["--version"])
    elif not program:
        print(__doc__, end="", file=sys.stderr)
        sys.exit(2)
    else:
        execute("ulms", ["run", *options, "--", sys.executable, *program])


if __name__ == "__main__":
    main(sys.argv[1:])
