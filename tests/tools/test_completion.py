"""Bash completion."""

import subprocess
import unittest

from common import ROOT, ULMS


def offers(line, command=ULMS):
    """The line is split into words as Bash would, and the last one is being typed."""
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ulms "$1"; echo "${COMPREPLY[@]}"'
    words = ["bash", "-c", script, ROOT / "tools/packaging/ulms.bash", command, *line.split(" ")]
    return subprocess.check_output(words, text=True, stderr=subprocess.STDOUT).split()


class Completion(unittest.TestCase):
    def test_commands_options_and_values(self):
        for line, expected in (
            ("c", "config calibrate"),
            ("run --off", "--offload="),
            ("run --report --host", "--host-tuning="),
            ("run --offload =", "auto always never"),
            ("run --tile = 8 --log-level = d", "debug"),
            ("run --trace = ", ""),
            ("run true --off", ""),
            ("bench --se", "--seconds"),
            ("explain --dev", "--devices="),
            ("calibrate --q", "--quick"),
        ):
            self.assertEqual(offers(line), expected.split(), line)
        self.assertEqual(offers("--q", ULMS.parent / "ulms-calibrate"), ["--quick"])

    def test_programs(self):
        for line in ("run printen", "run --offload = never -- printen", "doctor printen"):
            self.assertIn("printenv", offers(line), line)


if __name__ == "__main__":
    unittest.main()
