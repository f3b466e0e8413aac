"""ulms-calibrate as a user meets it, on simulated devices."""

import csv
import os
import pty
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import harness

CALIBRATE = sys.argv.pop(1)
SAMPLE = (Path(__file__).parents[1] / "perfdb/profile-v1.txt").read_text()
ANYWHERE = SAMPLE.replace("Example CPU, 16 CPUs, Example GPU", "any")


def times(text, routine):
    return [line for line in text.splitlines() if line.startswith(f"time {routine} ")]


class Calibrate(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.profile = self.folder / "my profile.txt"

    def calibrate(self, *words, device="sim:1", **settings):
        command = [CALIBRATE, "--seconds", "1", "--device", device, *words]
        return harness.run(
            command, preload=False, check=False, env={"XDG_CONFIG_HOME": self.folder}, **settings
        )

    def assert_ends(self, run, status, message):
        self.assertEqual(run.returncode, status, run.stderr)
        self.assertIn(message, run.stderr)

    def test_settings_for_programs_do_not_apply(self):
        config = self.folder / "config"
        config.write_text(f"tile = 2\ntrace = {self.folder}/trace.json\n")
        run = self.calibrate("--kernels", "links", "--output", self.profile, config=config)
        self.assertEqual((run.returncode, sorted(self.folder.iterdir())), (0, [config, self.profile]))

    def test_whole_run_on_two_devices(self):
        run = self.calibrate("--csv", self.folder / "raw.csv", device="sim:2")
        self.assert_ends(run, 0, "GPU 1: level-3 routines\n")
        self.assertNotIn("cannot measure", run.stderr)
        self.assertNotIn("not measured", run.stdout)
        self.assertIn("The GPU starts to win at", run.stdout)
        self.assertTrue(all(run.simulator["kernels"][:2]) and run.simulator["bytes_peer"])

        (stored,) = (self.folder / "ulms/profiles").iterdir()
        self.assertIn("simulated", stored.name)
        host, *gpus = stored.read_text().split("\ngpu ")
        self.assertEqual(len(gpus), 2)
        for section in (host, *gpus):
            for routine in (
                "sgemm",
                "dsymm",
                "chemm",
                "zsyrk",
                "zherk",
                "ssyr2k",
                "cher2k",
                "dtrmm",
                "ztrsm",
            ):
                self.assertTrue(times(section, routine), routine)
        with (self.folder / "raw.csv").open() as raw:
            rows = list(csv.DictReader(raw))
        self.assertEqual({row["device"] for row in rows}, {"cpu", "gpu0", "gpu1"})
        self.assertLessEqual(
            {"cold_start", "staged_untouched", "peer_from_gpu1"}, {row["name"] for row in rows}
        )
        self.assertTrue(all(float(row["seconds"]) > 0 for row in rows))
        summary = self.calibrate("--show").stdout.split("\n", 1)[1]
        self.assertTrue(run.stdout.startswith(summary))

    def test_complex_inputs_are_valid_for_each_routine(self):
        for routine in ("zpotrf", "zpotri", "zungqr", "zheevd"):
            with self.subTest(routine):
                run = self.calibrate("--seconds", "30", "-k", routine, "-o", self.profile)
                self.assertNotIn("cannot measure", run.stderr)
                self.assertTrue(times(self.profile.read_text(), routine))

    def test_partial_runs_merge_through_a_link(self):
        self.assert_ends(self.calibrate("-k", "strsm", "-o", self.profile), 0, "CPU")
        before = times(self.profile.read_text(), "strsm")
        self.profile.chmod(0o640)
        link = self.folder / "link"
        link.symlink_to(self.profile)
        self.assert_ends(self.calibrate("-k", "HERK, dsyr*", "-o", link), 0, "CPU")
        text = self.profile.read_text()
        self.assertEqual(times(text, "strsm"), before)
        measured = {line.split()[1] for line in text.splitlines() if line.startswith("time")}
        self.assertEqual(measured, {"strsm", "cherk", "zherk", "dsyrk", "dsyr2k"})
        self.assertEqual(self.profile.stat().st_mode & 0o777, 0o640)
        self.assertEqual(sorted(self.folder.iterdir()), [link, self.profile])
        self.assertTrue(link.is_symlink())

    def test_a_failing_kernel_is_reported_and_the_rest_go_on(self):
        run = self.calibrate("-k", "dsyrk,ssyrk", "-o", self.profile, sim_fail="kernel:1")
        self.assert_ends(run, 0, "gpu0: cannot measure")
        self.assertIn("1 failed", run.stdout)
        self.assertTrue(times(self.profile.read_text().split("\ngpu ")[1], "ssyrk"))

    def test_a_dead_gpu_leaves_the_cpu_figures(self):
        run = self.calibrate("-k", "dsyrk,links", "-o", self.profile, sim_fail="copy:1:lasting")
        self.assert_ends(run, 0, "cannot measure")
        self.assertEqual(
            [bool(times(part, "dsyrk")) for part in self.profile.read_text().split("\ngpu ")], [True, False]
        )

    def test_a_missing_blas_or_gpu_is_named(self):
        self.assert_ends(self.calibrate("-k", "dsyrk", cpu_blas="/missing.so"), 0, "ULMS_CPU_BLAS")
        self.assert_ends(self.calibrate("-o", self.profile, sim_fail="open:1"), 1, "cannot open the GPU")
        self.assertFalse(self.profile.exists())

    def test_interrupt_on_a_terminal_leaves_the_old_profile(self):
        self.profile.write_text(ANYWHERE)
        screen, terminal = pty.openpty()
        command = [CALIBRATE, "-d", "sim:1", "-o", self.profile, "--csv", self.folder / "raw.csv"]
        with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
            os.close(terminal)
            shown = b""
            while b"transfers" not in shown:
                shown += os.read(screen, 4096)
            process.send_signal(signal.SIGINT)
        os.close(screen)
        self.assertIn(b"\r[....", shown)
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertEqual(self.profile.read_text(), ANYWHERE)
        self.assertEqual(list(self.folder.iterdir()), [self.profile])

    def test_only_a_damaged_profile_is_replaced(self):
        for text, cause in (
            ("Chapter 1\n", "not a ULMS profile"),
            ("ulms-profile 2\n", "newer"),
            (SAMPLE, "other hardware"),
        ):
            self.profile.write_text(text)
            self.assert_ends(self.calibrate("-o", self.profile), 1, cause)
            self.assertEqual(self.profile.read_text(), text)
        self.profile.write_text(ANYWHERE[:500])
        self.assert_ends(self.calibrate("-k", "strmm", "-o", self.profile), 0, "cut off")
        self.assertTrue(times(self.profile.read_text(), "strmm"))

    def test_mistakes_end_before_anything_is_measured(self):
        for words, status, message in (
            (["-k", "dgemm,dgem"], 2, 'no kernel matches "dgem"'),
            (["--device", "first"], 2, '"first"'),
            (["--seconds", "0"], 2, "from 1 to 3600"),
            (["--fast"], 2, "--fast"),
            (["dgemm"], 2, "unexpected argument"),
            (["-o", self.folder], 1, "not a regular file"),
            (["--csv", self.folder / "absent/raw.csv"], 1, "absent/raw.csv"),
            (["-o", self.profile, "--csv", f"{self.folder}/./{self.profile.name}"], 1, "the profile itself"),
            (["--show"], 1, "no such profile"),
        ):
            with self.subTest(words):
                run = self.calibrate(*words)
                self.assert_ends(run, status, message)
                self.assertNotIn("starting the GPU", run.stderr)

    def test_show_reads_another_machines_profile(self):
        self.profile.write_text(SAMPLE)
        shown = self.calibrate("--show", "-o", self.profile).stdout
        self.assertRegex(shown, r"dgemm +58 TFLOP/s")
        self.assertRegex(shown, r"dgemm +n = \d{3}\n")
        self.assertIn("would not use this profile", shown)


unittest.main()
