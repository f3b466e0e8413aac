"""The cell magic of IPython and Jupyter."""

import ast
import shlex
from typing import Any

from IPython.core.error import UsageError
from IPython.display import display

import ulms


def _read_settings(line: str) -> dict[str, str]:
    values = {}
    for word in shlex.split(line):
        name, equals, value = word.removeprefix("--").partition("=")
        if not equals:
            raise UsageError(f"%%ulms takes settings as NAME=VALUE, such as offload=never, not {word!r}")
        values[name.replace("-", "_")] = value
    return values


def _run(shell: Any, cell: str) -> Any:
    """Gives the last expression's value. The shell's run_cell would hide an error from the notebook."""
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source)
    tree = ast.parse(source, name)
    last = tree.body[-1] if tree.body else None
    if not isinstance(last, ast.Expr):
        return shell.ex(compile(tree, name, "exec"))
    tree.body.pop()
    shell.ex(compile(tree, name, "exec"))
    return shell.ev(compile(ast.Expression(last.value), name, "eval"))


def register(shell: Any) -> None:
    def report_cell(line: str, cell: str) -> Any:
        """%%ulms [NAME=VALUE...]

        Clears ULMS's totals, runs the cell with these settings, and shows its report.
        """
        with ulms.settings(**_read_settings(line)):
            ulms.reset()
            value = _run(shell, cell)
        display(ulms.report())
        return value

    shell.register_magic_function(report_cell, "cell", "ulms")
