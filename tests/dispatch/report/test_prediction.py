"""ULMS_PREDICT in real time, on calls whose real routines only sleep. test_rehearsal.c checks the rules."""

import re
import shutil
import unittest
from pathlib import Path

import harness
from common import ROOT, SAMPLE, InFolder, table_calls

SLEEPER = harness.build_dir() / "tests/dispatch/report/sleeper"
PROFILE = ROOT / "tests/perfdb/profile-v1.txt"
WOULD_TAKE = "ULMS_PREDICT is set; the card would take it"
START = 0.38
HAS_DRIVER = any(
    Path(path).exists() for path in ("/dev/nvidiactl", "/proc/driver/nvidia/version", "/dev/dxg")
)

# Any CPU is expected to take so long over it that the call waits for the start.
VAST_PRODUCT = "gemm 30000 {} 1 1"


def predict(*steps, **settings):
    return harness.run(
        [SLEEPER, *steps], preload=False, **{"predict": "h100", "threads": 16, **settings}
    ).report


def predicted_in_calls(report):
    """The predicted wall time, less what was spent outside covered calls."""
    return report["prediction"]["wall_seconds"] - report["time"]["ceiling_seconds"]


def in_table(table, label):
    return float(re.search(rf"\] {label}, s +([\d.]+)", table)[1])


class Prediction(InFolder):
    def test_a_call_takes_the_start_and_the_cards_time(self):
        report = predict(VAST_PRODUCT.format(0.05))
        prediction = report["prediction"]
        self.assertEqual((prediction["card"], prediction["starts"], prediction["gpu_calls"]), ("h100", 1, 1))
        # 54 TFLOP, at no more than the card's 67 a second.
        self.assertTrue(START + 0.8 < prediction["gpu_seconds"] < START + 2, prediction)
        self.assertAlmostEqual(predicted_in_calls(report), prediction["gpu_seconds"], delta=0.03)
        self.assertEqual(report["routines"]["dgemm"]["reasons"], {WOULD_TAKE: 1})

    def test_cards_differ_and_a_profile_gives_its_own(self):
        shutil.copy(PROFILE, self.folder / "node.txt")
        reports = [
            predict(VAST_PRODUCT.format(0), predict=card, cwd=self.folder, offload="always")
            for card in ("H100", "a100", "rtx4090", "node.txt")
        ]
        names = [report["prediction"]["card"] for report in reports]
        self.assertEqual(names, ["h100", "a100", "rtx4090", str(self.folder / "node.txt")])
        h100, a100, rtx4090, profiled = map(predicted_in_calls, reports)
        self.assertTrue(2 * h100 < a100 < rtx4090 / 5, (h100, a100, rtx4090))
        slow_start = self.write("slow.txt", PROFILE.read_text().replace("cold_start 0.6", "cold_start 7.6"))
        slower = predicted_in_calls(predict(VAST_PRODUCT.format(0), predict=slow_start, offload="always"))
        self.assertAlmostEqual(slower - profiled, 7, delta=0.3)

    def test_no_device_is_used_whatever_the_other_settings(self):
        for settings in (
            {"offload": "never"},
            {"devices": "none"},
            {"devices": "sim:1", "offload": "always"},
        ):
            report = predict(VAST_PRODUCT.format(0), **settings)
            self.assertEqual(
                (report["prediction"]["gpu_calls"], report["routines"]["dgemm"]["gpu_calls"]), (1, 0)
            )

    def test_a_short_program_is_left_as_it_is(self):
        report = predict("gemm 300 0.002 10 1")
        expected = {"wall_seconds": report["time"]["wall_seconds"], "starts": 0, "gpu_calls": 0}
        self.assertEqual({key: report["prediction"][key] for key in expected}, expected)

    def test_the_steps_of_an_offloaded_routine_are_not_counted_again(self):
        report = predict("syevd 12000 0.05 2 1")
        self.assertEqual((list(report["called"]), report["prediction"]["gpu_calls"]), (["dsyevd"], 2))
        self.assertEqual(
            report["routines"]["dgemm"]["reasons"], {"it is a step of a call that the card would take": 2}
        )
        self.assertGreater(report["called"]["dsyevd"]["cpu_seconds"], 0.1)
        self.assertLess(
            report["routines"]["dsyevd"]["cpu_seconds"], report["routines"]["dgemm"]["cpu_seconds"]
        )

    def test_a_matrix_is_kept_only_while_it_is_unchanged(self):
        if "do not stay" in self.ulms("doctor", devices="none").stdout:
            self.skipTest("this kernel cannot track writes")
        report = predict("gemv 3000 0.02 80 1")
        self.assertGreater(report["prediction"]["gpu_calls"], 30)
        self.assertTrue(2 * START - 0.1 < predicted_in_calls(report) < 3 * START + 0.2, report)
        self.assertNotIn("resident", report)
        self.assertEqual(predict("new-gemv 3000 0.02 30 1")["prediction"]["starts"], 0)

    def test_threads_share_one_card(self):
        alone, team = (
            predicted_in_calls(predict(f"gemm 30000 0.5 1 {threads}", offload="always")) for threads in (1, 4)
        )
        self.assertTrue(2.5 < (team - START) / (alone - START) < 4.5, (alone, team))

    def test_processes_add_up_only_if_one_follows_the_other(self):
        def change(script):
            command = [
                "run",
                "--predict=h100",
                "--threads=16",
                "sh",
                "-c",
                script,
                SLEEPER,
                "gemm 6000 1 1 1",
            ]
            table = self.ulms(*command, offload="always", check=True).stderr
            return in_table(table, "wall time") - in_table(table, "predicted wall time")

        one = change('"$0" "$1"')
        self.assertTrue(0.4 < one < 1.1 - START, one)
        self.assertAlmostEqual(change('"$0" "$1"; "$0" "$1"'), 2 * one, delta=0.15)
        self.assertAlmostEqual(change('"$0" "$1" & "$0" "$1"; wait'), one, delta=0.15)

    def test_a_real_program_gets_its_answer_and_one_table(self):
        for run in (
            self.ulms("run", "--report", "--predict=h100", SAMPLE, 300, check=True),
            harness.run([SAMPLE, 300], predict="h100", report=""),
        ):
            self.assertIn("result correct", run.stdout)
            self.assertEqual(table_calls(run.stderr, "dgemm")[0], 0)
            self.assertEqual(len(re.findall(r"predicted wall time.* with h100", run.stderr)), 1)
            self.assertNotIn("--predict", run.stderr)

    @unittest.skipIf(HAS_DRIVER, "needs a machine without NVIDIA's driver")
    def test_without_a_driver_the_report_points_to_it(self):
        self.assertIn("--predict=h100", self.ulms("run", "--report", SAMPLE, 300).stderr)
        self.assertNotIn(
            "--predict", self.ulms("run", "--report", "sh", "-c", '"$0" 300; false', SAMPLE).stderr
        )
        self.assertNotIn("prediction", harness.run([SAMPLE, 300]).report)

    def test_a_bad_card_is_named_with_the_cause(self):
        self.write("notes.txt", "precious\n")
        self.write("cpu.txt", PROFILE.read_text().split("\ngpu ")[0] + "\nend\n")
        for card, cause in (
            ("h1000", "expected h100, h200, a100"),
            ("./missing", "No such file"),
            ("notes.txt", "not a ULMS profile"),
            ("cpu.txt", "holds no GPU"),
        ):
            run = self.ulms("run", "--report", f"--predict={card}", "echo", "ran")
            self.assertEqual((run.returncode, run.stdout), (2, ""))
            self.assertRegex(run.stderr, f'"{card}".*{cause}')
            run = harness.run([SAMPLE, 20], predict=card, cwd=self.folder)
            self.assertRegex(run.stderr, f'ULMS_PREDICT="{card}" is ignored.*{cause}')
            self.assertNotIn("prediction", run.report)


if __name__ == "__main__":
    unittest.main()
