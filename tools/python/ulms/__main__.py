"""Usage: python -m ulms [--report] [--SETTING=VALUE...] SCRIPT | -m MODULE | -c CODE [ARGUMENT...]

Starts this Python again through 'ulms run', whose options it takes; see 'ulms run --help'.
"""

import itertools
import sys

from _ulms_commands import execute


def main(arguments: list[str]) -> None:
    options = list(itertools.takewhile(lambda word: word.startswith("--") and word != "--", arguments))
    program = arguments[len(options) :]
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
