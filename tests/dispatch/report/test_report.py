"""The log and the report, driven by reporter.c."""

import json
import os
import re
import shutil
import subprocess
import unittest

import harness
from common import InFolder, table_calls

REPORTER = harness.build_dir() / "tests/dispatch/report/reporter"


class Report(InFolder):
    def report(self, *steps, **options):
        return self.ulms(*steps, **{"command": REPORTER, "report": "r.json", "check": True, **options})

    def read(self, name="r.json"):
        return json.loads((self.folder / name).read_text())

    def routines_by_file(self):
        return {path.name: list(self.read(path.name)["routines"]) for path in self.folder.glob("r*.json")}

    def test_json_holds_the_totals(self):
        self.assertEqual(self.report("gpu", "gpu", "cpu", "section", "at-exit", "leave").stderr, "")
        report = self.read()
        gemm, syrk = report["routines"]["dgemm"], report["routines"]["dsyrk"]
        expected = {"gpu_calls": 2, "cpu_calls": 0, "hybrid_calls": 2, "gpu_seconds": 1, "saved_seconds": 3}
        expected |= {"predicted_gpu_seconds": 0.75, "bytes_up": 12 * 10**9, "devices": [0, 2]}
        self.assertEqual({key: gemm[key] for key in expected}, expected)
        self.assertEqual((syrk["cpu_seconds"], syrk["reasons"]), (0.5, {'too "small"': 2}))
        self.assertEqual(report["extra"], 1.5)

    def test_table(self):
        table = self.report("cpu", "gpu", "section", report=" STDERR ").stderr
        self.assertEqual((table_calls(table, "dgemm"), table_calls(table, "dsyrk")), ((1, 0), (0, 1)))
        self.assertRegex(table, r'(?s)dgemm.*dsyrk.* 0.250 s  too "small".*wall time.*\n1.5')

    def test_reasons_are_ranked_by_seconds(self):
        table = self.report("reasons", report="stderr").stderr
        lines = table.split("on the CPU:\n")[1].split("[ulms] wall")[0].replace("[ulms]", "").splitlines()
        expected = [
            "70.000 s second (dgels, dgeev)",
            "60.000 s first (dgeev)",
            "20.000 s third (dgeev)",
            "15.000 s fourth (dgeev)",
        ]
        self.assertEqual([" ".join(line.split()) for line in lines], expected)
        self.report("reasons")
        self.assertEqual(self.read()["routines"]["dgeev"]["reasons"]["second"], 2)
        self.assertEqual(self.read()["called"]["dgeev"]["reason_seconds"]["second"], 30)

    def test_rows_that_took_no_time_fold_away(self):
        table = self.report("slight", report="stderr").stderr
        self.assertEqual(
            re.findall(r"^\[ulms\] (d\w+|\d others) +(\d)", table, re.M), [("dgesv", "1"), ("4 others", "4")]
        )
        self.assertEqual(set(re.findall(r"\bd(?:gesv|posv|sysv|trtri|potri)", table)), {"dgesv"})

    def test_a_late_shape_gets_a_place(self):
        self.report("shapes")
        longest = self.read()["shapes"][0]
        self.assertEqual(longest["call"], "dgetrf 7 5")
        self.assertGreater(longest["calls"], 950)

    def test_inner_calls_count_for_the_routine_that_the_program_called(self):
        self.report("nested")
        expected = {
            "gpu_calls": 0,
            "cpu_calls": 1,
            "gpu_seconds": 0.1,
            "cpu_seconds": 0.1,
            "saved_seconds": 1,
        }
        expected |= {"bytes_moved": 0, "reason_seconds": {"the routine is never offloaded": 0.1}}
        self.assertEqual(self.read()["called"], {"zgees": expected})
        self.assertNotIn("zgemm", self.report("nested", report="stderr").stderr)

    def test_the_ceiling_leaves_out_covered_calls_alone(self):
        self.report("nested")
        time = self.read()["time"]
        self.assertAlmostEqual(time["ceiling_seconds"], time["wall_seconds"] - 0.1, 6)
        table = self.report("nested", report="stderr").stderr
        wall, ceiling, gain = map(
            float, re.search(r"(?s)wall time, s +(\S+).*ceiling, s +(\S+) +(\S+) times", table).groups()
        )
        self.assertAlmostEqual(ceiling, wall - 0.1, delta=0.002)
        self.assertAlmostEqual(gain, wall / ceiling, delta=0.03)

    def test_a_failure_gets_its_status_and_no_advice(self):
        for script, last in (
            ("exit 3", "failed with exit status 3"),
            ('"$0" cpu; exit 3', "failed with exit status 3"),
            ("kill -TERM $$", "was ended by signal 15 (Terminated)"),
        ):
            lines = self.ulms("run", "--report", "sh", "-c", script, REPORTER).stderr.splitlines()
            self.assertEqual(lines[-1], f"[ulms] sh {last}")
            self.assertEqual(len(lines) > 2, "cpu" in script, lines)

    def test_wall_time_is_shared_out_once(self):
        self.report("nested")
        report = self.read()
        time = report["time"]
        self.assertAlmostEqual(time["gpu_seconds"], 0.1, 6)
        self.assertAlmostEqual(time["forwarded_seconds"], 0.1, 6)
        self.assertAlmostEqual(time["saved_seconds"], 1, 5)
        self.assertAlmostEqual(time["other_seconds"], time["wall_seconds"] - 0.2, 6)
        self.assertEqual(
            (list(report["routines"]), report["forwarded"]),
            (["zgemm"], {"zgees": {"calls": 1, "seconds": 0.1}}),
        )

    def test_threads_do_not_multiply_the_time_saved(self):
        self.report("together")
        report = self.read()
        time = report["time"]
        self.assertAlmostEqual(report["routines"]["zgemm"]["saved_seconds"], 8, 5)
        self.assertTrue(0.099 < time["gpu_seconds"] < min(0.6, time["wall_seconds"]))
        self.assertAlmostEqual(time["saved_seconds"], 10 * time["gpu_seconds"], 5)

    def test_processes_share_one_wall_time(self):
        script = '"$0" together & "$0" together; wait; sleep 0.1'
        table = self.ulms("run", "--report", "sh", "-c", script, REPORTER, check=True).stderr
        wall, gpu, elsewhere = (
            float(re.search(rf"{label} +([\d.]+)", table)[1])
            for label in ("wall time, s", "the GPU", "elsewhere")
        )
        self.assertEqual(table_calls(table, "zgemm"), (16, 0))
        self.assertTrue(0.099 < gpu < 1.2 and elsewhere >= 0.1)
        self.assertAlmostEqual(gpu + elsewhere, wall, delta=0.002)

    def test_skipped_routines(self):
        self.assertEqual(
            self.report("skipped", skip="DGEEV, *trsm ,d?etrI").stdout.split(), ["dgeev", "ztrsm", "dgetri"]
        )
        self.assertEqual(self.report("skipped", skip="none").stdout, "")

    def test_log_levels(self):
        for level, lines in (("warn", 0), ("info", 1), ("debug", 2)):
            log = self.report("gpu", "cpu", log_level=level).stderr.splitlines()
            self.assertEqual(len(log), lines)
        self.assertIn("[ulms] dgemm m=4 n=5 k=6: GPU 0,2 with the CPU, 500.000 ms", log[0])
        self.assertIn('CPU (too "small")', log[1])

    def test_threads_lose_no_call_and_warn_once(self):
        log = self.report("threads", tile="big").stderr
        self.assertEqual(self.read()["routines"]["dsyrk"]["cpu_calls"], 40000)
        self.assertEqual(log.count("\n"), 1)

    def test_children_keep_their_own_reports(self):
        self.report("gpu", "fork", "exec", "exec")
        reports = self.routines_by_file()
        self.assertEqual(reports.pop("r.json"), ["dgemm"])
        self.assertEqual(list(reports.values()), [["dsyrk"]] * 3)

    def test_a_rerun_replaces_the_report(self):
        self.report("gpu")
        self.report("cpu")
        self.assertEqual(self.routines_by_file(), {"r.json": ["dsyrk"]})

    def test_ranks_and_process_ids(self):
        self.report("gpu", env={"PMI_RANK": 3})
        self.assertEqual(self.routines_by_file(), {"r.rank3.json": ["dgemm"]})
        self.report("cpu", report="%s-%p")
        (path,) = self.folder.glob("%s-*")
        self.assertEqual(path.name, f"%s-{self.read(path.name)['pid']}")

    def test_each_launcher_gives_a_name(self):
        torchrun = {"TORCHELASTIC_RUN_ID": "none", "LOCAL_RANK": 0}
        for env, name in (
            ({"PALS_RANKID": 2, "SLURM_PROCID": 0}, "r.rank2.json"),
            ({"MV2_COMM_WORLD_RANK": 2}, "r.rank2.json"),
            (torchrun | {"RANK": 0}, "r.json"),
            (torchrun | {"RANK": 4}, "r.worker4.json"),
            (torchrun | {"SLURM_PROCID": 0, "RANK": 1}, "r.worker1.json"),
            (torchrun | {"SLURM_PROCID": 1, "RANK": 0}, "r.rank1.json"),
            (torchrun | {"SLURM_PROCID": 1, "RANK": 1}, "r.rank1.worker1.json"),
            ({"SLURM_PROCID": 0, "RANK": 1, "LOCAL_RANK": 1}, "r.worker1.json"),
            ({"SLURM_PROCID": 3, "RANK": 3, "LOCAL_RANK": 1}, "r.rank3.json"),
            ({"RANK": 5}, "r.json"),
        ):
            self.report("gpu", env=env)
            self.assertEqual(self.routines_by_file(), {name: ["dgemm"]}, env)
            (self.folder / name).unlink()

    def test_any_program_name_stays_text(self):
        link = self.folder / os.fsdecode(b'a"\\\n\xff\xc3\xa9')
        link.symlink_to(REPORTER)
        self.report("cpu", command=link)
        self.assertEqual(self.read()["program"], 'a"\\\n\ufffd\xe9')

    def test_trouble_is_a_warning(self):
        self.assertIn(
            "missing/r.json (ULMS_REPORT): No such", self.report("cpu", report="missing/r.json").stderr
        )
        other = self.write("notes", "precious")
        self.assertIn("ULMS_TALLY", self.report("cpu", tally=other).stderr)
        self.assertEqual(other.read_text(), "precious")

    def test_a_closed_stderr_does_not_end_the_program(self):
        reader, writer = os.pipe()
        os.close(reader)
        status = subprocess.run([REPORTER, "gpu"], stderr=writer, env={"ULMS_LOG_LEVEL": "info"}).returncode
        os.close(writer)
        self.assertEqual(status, 0)

    @unittest.skipUnless(os.path.exists("/usr/share/i18n/locales/de_DE"), "needs the package locales")
    def test_a_decimal_comma_changes_nothing(self):
        subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", self.folder / "de"], check=True)
        german = {"LOCPATH": self.folder, "LC_ALL": "de"}
        run = self.report("gpu", "section", "percent", env=german, memory_factor="37.5", log_level="info")
        self.assertEqual(run.stdout, "37,5\n")
        self.assertIn("500.000 ms", run.stderr)
        self.assertEqual((self.read()["routines"]["dgemm"]["gpu_seconds"], self.read()["extra"]), (0.5, 1.5))

    @unittest.skipUnless(os.getuid() == 0, "needs root, to give a file away")
    def test_set_user_id_ignores_the_environment_and_the_config_file(self):
        self.folder.chmod(0o777)
        copy = shutil.copy(REPORTER, self.folder / "privileged")
        witness = shutil.copy(shutil.which("id"), self.folder / "id")
        for program in (copy, witness):
            os.chown(program, 65534, -1)
            program.chmod(0o4700)
        if subprocess.check_output([witness, "-u"]) != b"65534\n":
            self.skipTest("set-user-id has no effect here")
        config = self.write("ulms/config", "memory_factor = 10\nlog_level = debug\n")
        hostile = {"env": {"XDG_CONFIG_HOME": self.folder, "LC_ALL": "C"}, "config": config, "unknown": 1}
        self.assertEqual(self.report("percent", report="", **hostile).stdout, "10.0\n")
        run = self.report("percent", "gpu", command=copy, memory_factor=20, **hostile)
        self.assertEqual((run.stdout, run.stderr, self.routines_by_file()), ("60.0\n", "", {}))


if __name__ == "__main__":
    unittest.main()
