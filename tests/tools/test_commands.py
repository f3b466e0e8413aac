"""ulms run, doctor and bench."""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
import unittest
import venv

import harness
from common import OFFLOADED, ROOT, SAMPLE, ULMS, InFolder, table_calls

MODES = ([], ["--report"])


class Usage(InFolder):
    def test_help_has_examples(self):
        for command in ([], ["run"], ["doctor"], ["config"], ["bench"], ["kernel"]):
            run = self.ulms(*command, "--help")
            self.assertEqual((run.returncode, run.stderr), (0, ""))
            self.assertIn("Examples:", run.stdout)

    def test_version(self):
        self.assertRegex(self.ulms("--version").stdout, r"^ulms \d+\.\d+\.\d+\n$")

    def test_calibrate_is_a_command_too(self):
        self.assertIn("Usage: ulms-calibrate", self.ulms("calibrate", "--help", check=True).stdout)
        self.assertEqual(self.ulms("calibrate", "--fast").returncode, 2)
        self.assertIn("Usage: ", self.ulms("--help", command=ULMS.with_name("ulms-calibrate")).stdout)

    def test_mistakes_are_named(self):
        for words, named in (
            ("", "Usage"),
            ("walk", "'walk'"),
            ("run --report", "no program"),
            ("run --fast true", "'--fast'"),
            ("run --tile -- true", "--tile"),
            ("run --memory-factor=0.6 true", "percent"),
            ("run --report r.json -- true", "--report=r.json"),
            ("run --trace=1 true", "a path"),
            ("doctor -x", "'-x'"),
            ("config all", "'all'"),
            ("bench 1.5", "'1.5'"),
            ("bench --seconds", "--seconds"),
            ("rnu true", "did you mean run?"),
            ("--doctor", "did you mean doctor?"),
            ("--verison", "did you mean --version?"),
            ("python3 fit.py", "ulms run python3"),
            ("--offload always run true", "after the command"),
            ("run --reprot true", "did you mean --report?"),
            ("run --ofload=always true", "did you mean --offload?"),
            ("run --memory-facter=9 true", "did you mean --memory-factor?"),
            ("run --offload --report true", "write --offload=VALUE, where VALUE is auto, always or never"),
            ("bench --secnds 1", "did you mean --seconds?"),
            ("bench --report 9", "--report=VALUE"),
            ("doctor --device=0", "did you mean --devices?"),
            ("explain --jsno dgemm 1 1 1", "did you mean --json?"),
            ("kernel --sys-prefx", "did you mean --sys-prefix?"),
            ("config --markdwn", "did you mean --markdown?"),
            ("calibrate --qick", "did you mean --quick?"),
        ):
            run = self.ulms(*words.split())
            self.assertEqual((run.returncode, run.stdout), (2, ""), words)
            self.assertIn(named, run.stderr)

    def test_every_command_takes_settings_in_both_forms(self):
        for devices in (["--devices=sim:2"], ["--devices", "sim:2"]):
            for words, shown in (
                ("explain dgemm 9 * 9 --offload always 9", "(?s)Route +gpu.*forced"),
                ("bench --seconds=0 * --offload always 9", "simulated GPU, 2 of 2"),
                ("doctor --report * -- true", "(?s)ok +GPU +1: .*program +true"),
                ("kernel * --sync off", f"{' '.join(devices)} --sync off\n"),
            ):
                arguments = words.replace("*", " ".join(devices)).split()
                self.assertRegex(self.ulms(*arguments, env={"PYTHON": "echo"}, check=True).stdout, shown)


class Run(InFolder):
    def test_the_status_passes_through(self):
        for mode in MODES:
            for command, status in (
                (["sh", "-c", "exit 42"], 42),
                (["sh", "-c", "kill -USR1 $$"], -signal.SIGUSR1),
                (["./missing"], 127),
                ([self.write("text", "")], 126),
            ):
                self.assertEqual(self.ulms("run", *mode, "--", *command).returncode, status)

    def test_a_program_that_cannot_start_gets_a_hint_and_no_report(self):
        self.write("fit.py", "")
        self.write("solver", "").chmod(0o755)
        for program, hint in (
            ("fit.py", "interpreter"),
            ("./fit.py", "interpreter"),
            ("solver", "./solver"),
            ("python3 fit.py", "separate words"),
        ):
            run = self.ulms("run", "--report", program)
            self.assertIn(hint, run.stderr)
            self.assertNotIn("report", run.stderr)

    def test_a_switch_needs_no_value(self):
        for words, value in (
            ("--sync", "on"),
            ("--sync --", "on"),
            ("--sync off", "off"),
            ("--sync=off", "off"),
            ("--sync yes", "yes"),
        ):
            self.assertEqual(self.ulms("run", *words.split(), "printenv", "ULMS_SYNC").stdout, value + "\n")

    def test_signals_pass_through(self):
        for mode, number in itertools.product(
            MODES, map(int, (signal.SIGTERM, signal.SIGXCPU, signal.SIGRTMIN))
        ):
            program = f"import signal as s; n = [{number}]; s.pthread_sigmask(0, n); print(flush=True); "
            program += "s.sigwait(n); exit(9)"
            command = [ULMS, "run", *mode, sys.executable, "-c", program]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
                process.stdout.readline()
                process.send_signal(number)
                self.assertEqual(process.wait(60), 9)

    def test_a_signal_arrives_once_however_it_is_addressed(self):
        """Real-time signals queue, so none can hide behind another. The higher one ends the count."""
        program = (
            "import os, signal as s, sys; n = [s.SIGRTMIN, s.SIGRTMIN + 1]; s.pthread_sigmask(0, n)\n"
            "if sys.argv[1] == 'leaves': os.setpgid(0, 0)\n"
            "print(flush=True); count = 0\n"
            "while s.sigwait(n) == n[0]: count += 1\n"
            "exit(count)"
        )
        for group in ("stays", "leaves"):
            command = [ULMS, "run", "--report", sys.executable, "-c", program, group]
            options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "start_new_session": True}
            with subprocess.Popen(command, **options) as process:
                process.stdout.readline()
                for send in (os.killpg, os.killpg, os.kill):
                    send(process.pid, signal.SIGRTMIN)
                process.send_signal(signal.SIGRTMIN + 1)
                self.assertEqual(process.wait(60), 3)

    def test_a_program_built_with_address_sanitizer(self):
        program = self.folder / "sanitized"
        build = ["cc", "-D_GNU_SOURCE", "-fsanitize=address", ROOT / "tools/sample.c", "-lopenblas"]
        subprocess.run([*build, "-o", program], check=True)
        env = {"ASAN_OPTIONS": "detect_leaks=0"}
        for settings, routes in ((OFFLOADED, (2, 0)), ({"cpu_blas": "libopenblas.so.0"}, (0, 2))):
            run = self.ulms("run", "--report", "setarch", "-R", program, 40, env=env, check=True, **settings)
            self.assertEqual(table_calls(run.stderr, "dgemm"), routes)

    def test_a_log_is_only_added_to(self):
        (self.folder / "link").symlink_to("/dev/stderr")
        for setting, (path, redirection) in itertools.product(
            ("report", "trace"),
            (
                ("/dev/stderr", "2>>log"),
                ("link", "2>log"),
                ("/dev/fd/7", "7>>log 2>&7"),
                ("log", "5>log 2>&5"),
            ),
        ):
            with self.subTest(setting=setting, path=path):
                self.write("log", "")
                script = f'exec {redirection}; echo before >&2; "$0" 30; echo after >&2'
                self.ulms("run", f"--{setting}={path}", "sh", "-c", script, SAMPLE, check=True, **OFFLOADED)
                first, *middle, last = (self.folder / "log").read_text().splitlines()
                self.assertEqual((first, last), ("before", "after"))
                self.assertTrue(
                    json.loads("".join(middle))["routines" if setting == "report" else "complete"]
                )

    def test_a_trace_that_runs_out_of_room_says_so(self):
        def trace(*limit):
            run = self.ulms("run", "--trace=t.json", *limit, SAMPLE, 60, tile=16, check=True, **OFFLOADED)
            return run.stderr.count("is cut short"), json.loads((self.folder / "t.json").read_text())

        warnings, whole = trace()
        self.assertEqual((warnings, whole["complete"]), (0, True))
        warnings, cut = trace("prlimit", f"--fsize={(self.folder / 't.json').stat().st_size * 3 // 4}")
        self.assertEqual((warnings, cut["complete"]), (1, False))
        self.assertTrue(1 < len(cut["traceEvents"]) < len(whole["traceEvents"]))

    def test_arguments_input_and_other_preloads_are_kept(self):
        script = 'cat; echo "$1|$LD_PRELOAD|$ULMS_TILE"'
        command = ["run", "--tile", "8", "sh", "-c", script, "sh", "--report $x"]
        run = self.ulms(*command, stdin="in|", env={"LD_PRELOAD": "libm.so.6"})
        self.assertRegex(run.stdout, r"^in\|--report \$x\|/.*/libulms\.so[.\d]*:libm\.so\.6\|8\n$")

    def test_the_report_sums_the_children_and_leaves_no_file(self):
        script = '"$0" 80 && ULMS_OFFLOAD=never "$0" 80'
        run = self.ulms(
            "run", "--report", "sh", "-c", script, SAMPLE, env={"TMPDIR": self.folder}, **OFFLOADED
        )
        self.assertEqual(run.stdout.count("result correct"), 2)
        self.assertEqual(table_calls(run.stderr, "dgemm"), (2, 2))
        self.assertRegex(run.stderr, "(?s)2 processes.*reasons.*simulated")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_small_calls_are_profiled(self):
        self.assertEqual(table_calls(self.ulms("run", "--report", SAMPLE, 4).stderr, "dgemm"), (0, 2))

    def test_a_report_without_calls_says_so(self):
        report = self.ulms("run", "--report", "true").stderr
        self.assertRegex(report, "(?s)no call.*elsewhere .* 100%.*calls no BLAS itself.*profiler")
        self.assertNotIn("doctor", report)

    def test_a_json_report(self):
        self.ulms("run", "--report=r.json", "--devices=sim:1", "--offload=always", SAMPLE, 50)
        self.assertEqual(
            json.loads((self.folder / "r.json").read_text())["routines"]["dgemm"]["gpu_calls"], 2
        )

    def test_paths_count_from_where_they_were_typed(self):
        here = self.write("100%p/sub/empty", "").parents[1]
        self.ulms("run", "--report=r.json", "sh", "-c", 'cd sub && "$0" 10', SAMPLE, cwd=here, check=True)
        self.assertTrue((here / "r.json").exists())

    def test_a_trace_may_go_to_a_device(self):
        run = self.ulms("run", "--trace=/dev/null", SAMPLE, 20, report="r.json", **OFFLOADED)
        self.assertEqual(run.stderr, "")
        self.assertGreater(
            json.loads((self.folder / "r.json").read_text())["routines"]["dgemm"]["gpu_calls"], 0
        )

    def test_children_keep_their_own_traces(self):
        for _ in range(2):
            for earlier in self.folder.glob("t.*.json"):
                earlier.unlink()
            script = '"$0" 40 & "$0" 50; wait; "$0" 60'
            self.ulms("run", "--trace=t.json", "sh", "-c", script, SAMPLE, check=True, **OFFLOADED)
            traces = [json.loads(path.read_text())["traceEvents"] for path in self.folder.glob("t*.json")]
            self.assertEqual([any(event["ph"] == "X" for event in trace) for trace in traces], [True] * 3)

    def test_torchruns_workers_keep_their_own_traces(self):
        for rank in range(2):
            worker = {"RANK": rank, "LOCAL_RANK": 0}
            self.ulms("run", "--trace=t.json", SAMPLE, 20, env=worker, check=True, **OFFLOADED)
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"t.json", "t.worker1.json"})

    def test_the_sample_leaves_the_users_report_alone(self):
        report = self.write("r.json", "keep")
        run = self.ulms("bench", "--seconds=0", 20, report=report, trace="t.json", check=True, **OFFLOADED)
        self.assertIn("simulated GPU, 2 of 2 calls", run.stdout)
        self.assertEqual((list(self.folder.iterdir()), report.read_text()), ([report], "keep"))


class Doctor(InFolder):
    def test_a_sound_machine(self):
        run = self.ulms("doctor", devices="sim:2")
        self.assertEqual(run.returncode, 0, run.stdout)
        self.assertRegex(run.stdout, r"(?s)ok +GPU +1: .*ok +CPU BLAS.*correct on the simulated GPU")

    def test_each_problem_comes_with_its_mend(self):
        run = self.ulms(
            "doctor", tile="big", profile=self.write("profile", "?"), env={"CUDA_VISIBLE_DEVICES": ""}
        )
        self.assertEqual(run.returncode, 1)
        for topic in ("settings", "profile", "(driver|GPU)"):
            self.assertRegex(run.stdout, rf"PROBLEM +{topic} .*\n +-> ")
        self.assertIn("correct on the CPU", run.stdout)
        self.assertIn(f"{self.folder}/profile: ", run.stdout)

    def test_the_users_profile_wins_over_the_sites(self):
        def profile():
            run = self.ulms("doctor", devices="sim:1", site=self.folder / "site", env=home)
            return re.search(r"^\w+ +profile +([^:\n]*)", run.stdout, re.M)[1]

        home = {"XDG_CONFIG_HOME": self.folder}
        self.ulms("calibrate", "--device=sim:1", "--kernels=dgemm", "--seconds=1", env=home, check=True)
        (own,) = self.folder.glob("ulms/profiles/*")
        shared = self.write(f"site/profiles/{own.name}", own.read_bytes())
        self.assertEqual(profile(), str(own))
        own.unlink()
        self.assertEqual(profile(), str(shared))
        shown = self.ulms("calibrate", "--show", devices="sim:1", site=self.folder / "site", env=home)
        self.assertIn(str(shared), shown.stdout)

    def test_a_chosen_library_that_is_no_blas(self):
        run = self.ulms("doctor", devices="sim:1", cpu_blas="libm.so.6")
        self.assertRegex(run.stdout, "PROBLEM +CPU BLAS .*dgemm")

    def test_a_failing_device(self):
        run = self.ulms("doctor", devices="sim:1", sim_fail="kernel:1:lasting")
        self.assertRegex(run.stdout, "PROBLEM +(product|GPU)")

    def compile(self, name, source, *flags):
        subprocess.run(["cc", self.write("source.c", source), "-o", self.folder / name, *flags], check=True)
        return f"./{name}"

    def test_whether_a_program_can_be_reached(self):
        own_blas = "void dgemm_(void) {} int main(void) { dgemm_(); }"
        trampoline = self.folder / self.compile("lbt", "", "-shared", "-Wl,-soname,libblastrampoline.so.5")
        partly = "void dgemm_(void) {} void dgesv_(void); int main(void) { dgemm_(); dgesv_(); }"
        for program, verdict in (
            (self.compile("partly", partly, "-lopenblas"), "note .*a part of its BLAS"),
            (SAMPLE, "ok .*shared BLAS"),
            (self.write("fit", "#!/usr/bin/env -S true -u\n"), "note .*no BLAS itself"),
            (
                self.compile("trampolined", "int main(void) {}", "-Wl,--no-as-needed", trampoline),
                "ok .*shared BLAS",
            ),
            ("true", "note .*no BLAS itself"),
            (self.compile("static", "int main(void) {}", "-static"), "PROBLEM .*statically linked, so"),
            (self.compile("own", own_blas), "PROBLEM .*statically linked into"),
            (self.write("cut", SAMPLE.read_bytes()[:40]), "PROBLEM .*not a 64-bit"),
            ("./missing", "PROBLEM .*no such program"),
        ):
            run = self.ulms("doctor", program, devices="sim:1")
            (line,) = [line for line in run.stdout.splitlines() if line.split()[1:2] == ["program"]]
            self.assertRegex(line, "^" + verdict)
            self.assertEqual(run.returncode, int(verdict.startswith("PROBLEM")))

    def verdict(self, program, **options):
        return re.search(
            r"^\w+ +program .*", self.ulms("doctor", program, devices="sim:1", **options).stdout, re.M
        )[0]

    def test_a_programs_libraries_are_followed(self):
        def linked_to(name):
            return "-fPIC", "-Wl,--no-as-needed,-rpath,$ORIGIN", f"-L{self.folder}", f"-l{name}"

        self.folder = self.write("my (old) solver/empty", "").parent
        self.compile(
            "libinner.so",
            "void dsygvd_(void); void f(void) { dsygvd_(); }",
            "-shared",
            *linked_to("openblas"),
        )
        self.compile("libouter.so", "", "-shared", *linked_to("inner"))
        program = self.compile("solver", "int main(void) {}", *linked_to("outer"))
        self.assertRegex(self.verdict(program), "^ok .*libinner.so calls a shared BLAS")
        self.compile("libinner.so", "void dgemm_(void) {}", "-shared")
        self.assertRegex(self.verdict(program), "^note .*libinner.so holds a BLAS")
        (self.folder / "libinner.so").unlink()
        self.assertRegex(self.verdict(program), "^note .*library libinner.so was not found")
        self.assertIn("calls no BLAS", self.verdict("true", preload=True))

    def test_an_r_that_binds_its_own_qr(self):
        for name in ("R", "Rscript"):
            self.write(f"bin/{name}", f'#!/bin/sh\necho WARNING; echo "{self.folder}"').chmod(0o755)
        (self.folder / "lib").mkdir()
        source = "void dqrdc2_(void) {} void dqrls_(void) { dqrdc2_(); }"
        for flags, verdict in (([], "^ok "), (["-Wl,-Bsymbolic-functions"], "^note .*lm, glm and qr stay")):
            self.compile("lib/libR.so", source, "-shared", "-fPIC", *flags)
            for program in ("bin/R", "bin/Rscript", self.write("model.R", "1 + 1")):
                self.assertRegex(self.verdict(program, env={"PATH": f"{self.folder}/bin"}), verdict)

    def test_julia_is_reached_through_its_file(self):
        self.write("bin/julia", '#!/bin/sh\nprintf "%s\\n" "$@"').chmod(0o755)
        options = {
            "env": {"PATH": f"{self.folder}/bin:{os.environ['PATH']}"},
            "devices": "sim:1",
            "check": True,
        }
        file = ULMS.resolve().with_name("ulms.jl")
        self.assertRegex(self.ulms("doctor", "julia", **options).stdout, "ok +program .*Julia")
        self.assertIn(f"include {file}", self.ulms("doctor", self.write("a.jl", "1 + 1"), **options).stdout)
        for channel in ([], ["+lts"]):
            run = self.ulms("run", "julia", *channel, "a.jl", "b c", **options)
            self.assertEqual(run.stdout.splitlines(), [*channel, f"--load={file}", "a.jl", "b c"])

    def test_a_python_needs_numpy(self):
        venv.create(self.folder / "venv", symlinks=True)
        python = self.folder / "venv/bin/python"
        self.write("numpy.py", "")
        for program in (python, self.write("fit", f"#!{python}\n")):
            self.assertRegex(self.ulms("doctor", program, devices="sim:1").stdout, "PROBLEM +program .*NumPy")
        (next(self.folder.glob("venv/lib/*/site-packages")) / "numpy.py").write_text("exit(42)")
        self.assertRegex(self.ulms("doctor", python, devices="sim:1").stdout, "ok +program")


class Bench(InFolder):
    def test_the_route_is_shown(self):
        run = self.ulms("bench", "--seconds", 0, 60, 90, check=True, **OFFLOADED)
        self.assertEqual(run.stdout.count("correct  simulated GPU, 2 of 2 calls"), 2)
        run = self.ulms("bench", "--seconds", 0, 60, check=True, offload="never")
        self.assertRegex(run.stdout, r"\d +- +[\d.]+ correct  CPU: .+\nNothing was offloaded")

    def test_the_sample_notices_a_wrong_product(self):
        idle = self.write("idle.c", "void dgemm_(void) {}")
        subprocess.run(["cc", "-shared", idle, "-o", self.folder / "idle.so"], check=True)
        run = harness.run([SAMPLE, 30], check=False, env={"LD_PRELOAD": self.folder / "idle.so"})
        self.assertEqual((run.returncode, run.stdout.split()[-1]), (1, "WRONG"))


if __name__ == "__main__":
    unittest.main()
