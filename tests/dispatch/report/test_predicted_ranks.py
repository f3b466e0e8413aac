"""ULMS_PREDICT on ScaLAPACK calls that the card would have gathered."""

import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "distributed"))
import test_ranks

PREDICTED = {"ULMS_PREDICT": "h100", "ULMS_OFFLOAD": "always"}


class PredictedRanks(unittest.TestCase):
    def test_every_rank_counts_the_leaders_time(self):
        reports = [run.report for run in test_ranks.client("few", [PREDICTED] * 2)]
        for report in reports:
            for routine in test_ranks.FEW:
                self.assertEqual(report["called"][routine]["gpu_calls"], 0)
                self.assertIn("the card would take it", " ".join(report["called"][routine]["reason_seconds"]))
            in_calls = report["prediction"]["wall_seconds"] - report["time"]["ceiling_seconds"]
            self.assertGreater(in_calls, 0.38, "the start")
        leader, follower = (report["prediction"] for report in reports)
        self.assertEqual((leader["starts"], follower["starts"], follower["gpu_calls"]), (1, 0, 0))
        self.assertGreaterEqual(leader["gpu_calls"], len(test_ranks.FEW))


if __name__ == "__main__":
    unittest.main()
