"""What whole runs of a BLAS program record, and where ranks put their work. Argument: bench-program."""

import json
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

import harness

PROGRAM = sys.argv.pop(1)


def multiply(**settings):
    """Two calls of 3 x 3 x 3 tiles."""
    run = harness.run([PROGRAM, "-r", "1", "dgemm:96x96x96"], offload="always", tile=32, **settings)
    assert run.routes("dgemm") == (2, 0)
    return run


class Trace(unittest.TestCase):
    def test_records_every_transfer_and_kernel_in_a_possible_order(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "trace.json")
            multiply(devices="sim:1", trace=path)
            events = [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]
        self.assertEqual(
            Counter(event["cat"] for event in events), {"upload": 36, "kernel": 54, "download": 18}
        )
        finished = {}
        for event in events:
            tile = event["name"].partition(" k ")[0]
            self.assertGreaterEqual(event["dur"], 0)
            if event["cat"] == "kernel":
                finished[tile] = event["ts"] + event["dur"]
            elif event["cat"] == "download":
                self.assertGreaterEqual(event["ts"] + event["dur"], finished[tile])

    def test_unwritable_path_gets_one_warning(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "missing", "trace.json")
            run = multiply(devices="sim:1", trace=path)
        self.assertEqual(run.stderr.count(f"cannot write {path}"), 1)


class Ranks(unittest.TestCase):
    def cards_of(self, rank, ranks, cards):
        launcher = {"OMPI_COMM_WORLD_LOCAL_RANK": rank, "OMPI_COMM_WORLD_LOCAL_SIZE": ranks}
        kernels = multiply(devices=f"sim:{cards}", env=launcher).simulator["kernels"]
        return [card for card, count in enumerate(kernels) if count]

    def test_fewer_ranks_than_cards_take_disjoint_sets(self):
        self.assertEqual([self.cards_of(rank, 2, 4) for rank in range(2)], [[0, 2], [1, 3]])

    def test_more_ranks_than_cards_take_turns(self):
        self.assertEqual([self.cards_of(rank, 3, 2) for rank in range(3)], [[0], [1], [0]])


unittest.main()
