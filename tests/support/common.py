"""What the tests of the installed commands share."""

import shutil
import tempfile
import unittest
from pathlib import Path

import harness

ROOT = Path(__file__).resolve().parents[2]
ULMS = harness.build_dir() / "tools/ulms"
SAMPLE = harness.build_dir() / "tools/ulms-sample"
OFFLOADED = {"devices": "sim:2", "offload": "always"}


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def ulms(self, *arguments, command=ULMS, **options):
        options = {"preload": False, "check": False, "cwd": self.folder, "report": "", **options}
        return harness.run([command, *arguments], **options)


def table_calls(text, routine):
    """(GPU calls, CPU calls) in a report's table."""
    (row,) = [line.split() for line in text.splitlines() if line.startswith(f"[ulms] {routine} ")]
    return int(row[4]), int(row[2])
