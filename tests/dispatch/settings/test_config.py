"""Settings, as `ulms config` shows them."""

import os
import re
import unittest

from common import OFFLOADED, ROOT, SAMPLE, InFolder, table_calls

EVERY_SETTING = (ROOT / "tests/dispatch/settings/every-setting.conf").read_text()


class Config(InFolder):
    def config(self, content=None, **settings):
        """Returns {name: (value, origin)} without the defaults, and the warnings."""
        if content is not None:
            self.write("ulms/config", content)
        run = self.ulms("config", env={"XDG_CONFIG_HOME": self.folder, "HOME": "/home/me"}, **settings)
        self.assertEqual(run.returncode, int(bool(run.stderr)))
        rows = re.findall(
            r"^ULMS_(\w+) +(.*?) +(environment|(?:site )?config file, line \d+)$", run.stdout, re.M
        )
        return {name: (value, origin) for name, value, origin in rows}, run.stderr.splitlines()

    def test_defaults(self):
        self.assertEqual(self.config(), ({}, []))

    def test_the_environment_wins(self):
        values, warnings = self.config("tile = 7\n\nthreads = 2\n", tile=" 9 ", threads="")
        self.assertEqual(values, {"TILE": ("9", "environment"), "THREADS": ("2", "config file, line 3")})
        self.assertEqual(warnings, [])

    def test_the_full_name_wins_over_its_alias(self):
        for order in (1, -1):
            settings = dict([("gpu_memory_factor", 10), ("memory_factor", 20)][::order])
            self.assertEqual(self.config(**settings)[0], {"GPU_MEMORY_FACTOR": ("10", "environment")})

    def test_files_as_editors_save_them(self):
        expected = self.config(EVERY_SETTING)
        self.assertEqual((len(expected[0]), expected[1]), (21, []))
        for form in (
            EVERY_SETTING.replace("\n", "\r\n").encode("utf-8-sig"),
            EVERY_SETTING.replace("\n", "\r"),
            EVERY_SETTING.replace("=", " =\t").replace(" ", "\xa0").strip(),
            ("\ufeff" + EVERY_SETTING).encode("utf-16-le"),
            ("\ufeff" + EVERY_SETTING).encode("utf-16-be"),
        ):
            self.assertEqual(self.config(form), expected)

    def test_lines_as_people_type_them(self):
        for line, name, value in (
            ("Log-Level: Info", "LOG_LEVEL", "Info"),
            ("export ULMS_TILE='64'; # why", "TILE", "64"),
            ("[ULMS]\nulms_tile = \u201c64\u201d", "TILE", "64"),
            ("devices = 0, 0 ; twice", "DEVICES", "0, 0"),
            ("memory_factor = 0.5 %", "GPU_MEMORY_FACTOR", "0.5 %"),
            ('trace = "/a # b=c"', "TRACE", "/a # b=c"),
            ("trace = ~/run#2", "TRACE", "/home/me/run#2"),
            ("trace = ${HOME}/t", "TRACE", "/home/me/t"),
            ("report = None", "REPORT", "None"),
            ("trace = t.json", "TRACE", f"{self.folder}/t.json"),
        ):
            values, warnings = self.config(line)
            self.assertEqual((values[name][0], warnings), (value, []))

    def test_a_bad_value_gets_one_warning_and_the_default(self):
        for name, values in {
            "memory_factor": ["0.6", "0", "101", "-5", "nan", "60,5", "60GB", "0x10"],
            "devices": [
                "0,",
                ",",
                "0;1",
                "-2",
                "0,-1",
                "64",
                "sim:0",
                "sim:17",
                "sim:auto",
                ",".join("0" * 17),
            ],
            "tile": ["0", "-1", "1.5", "1 2"],
            "threads": ["0", "9" * 30],
            "offload": ["alway"],
            "log_level": ["3"],
            "skip": ["dgemm;dgesv", "cblas_dgemm", "dgemm_", "[sd]gemm"],
            "site": ["relative"],
            "sync": ["maybe"],
            "host_tuning": ["always"],
            "start": ["on", "late"],
            "trace": ["on", "1", "$SCRATCH/t.json"],
        }.items():
            for value in values:
                given, warnings = self.config(**{name: value})
                self.assertEqual((given, len(warnings)), ({}, 1), value)
                self.assertIn(f'ULMS_{name.upper()}="{value}"', warnings[0])

    def test_a_skip_pattern_that_matches_nothing_gets_one_warning(self):
        every_kind = "zher2k,?GEMM,c*_batch,dgemm_batch_strided,zheevd,dqrdc2,mkl_sparse_s_mm,dznrm2"
        self.assertEqual(self.config(skip=every_kind)[1], [])
        for idle in ("dgem", "dherk", "dadd", "sqrdc2", "*syrk?", "dgees"):
            values, (warning,) = self.config(skip=f"{idle},dgemm,{idle.upper()}")
            self.assertIn(f'"{idle}" in ULMS_SKIP matches no routine', warning)
            self.assertIn("SKIP", values)
        (warning,) = self.config("\nskip = dgem")[1]
        self.assertIn('config, line 2: "dgem"', warning)
        self.assertRegex(self.ulms("doctor", skip="dgem").stdout, 'PROBLEM +settings +"dgem" in ULMS_SKIP')

    def test_the_other_skip_patterns_still_hold(self):
        run = self.ulms("run", "--report", SAMPLE, 20, skip="dgem,dgemm", **OFFLOADED)
        self.assertEqual(
            (run.stderr.count("matches no routine"), table_calls(run.stderr, "dgemm")[0]), (1, 0)
        )

    def test_a_report_can_be_switched_off_and_on(self):
        config = self.write("config", "report = r.json\ntrace = t.json")
        for word in ("none", "off", "0", "1"):
            run = self.ulms("run", SAMPLE, 20, config=config, report=word, trace="off", **OFFLOADED)
            self.assertEqual(
                (list(self.folder.iterdir()), "report of" in run.stderr), ([config], word == "1")
            )
            if word == "1":
                gpu_calls, cpu_calls = table_calls(run.stderr, "dgemm")
                self.assertEqual((gpu_calls > 0, cpu_calls), (True, 0))

    def test_words_for_off_turn_offloading_off(self):
        def routes(*flags, **settings):
            run = self.ulms("run", "--report", *flags, SAMPLE, 20, check=True, **settings)
            self.assertNotIn("ignored", run.stderr)
            return table_calls(run.stderr, "dgemm")

        forced = self.write("forced", "offload = always\ndevices = sim:1")
        self.assertEqual(routes(config=forced), (2, 0))
        self.assertEqual(routes(config=self.write("unset", "devices = none"), **OFFLOADED), (2, 0))
        for name, words in {
            "offload": "off No 0 FALSE none disabled",
            "devices": "none -1 off no false",
        }.items():
            for word in words.split():
                with self.subTest(name=name, word=word):
                    self.assertEqual(routes(config=forced, **{name: word}), (0, 2))
                    self.assertEqual(routes(f"--{name}", word, config=forced), (0, 2))
                    self.assertEqual(
                        routes(config=self.write("off", f"{forced.read_text()}\n{name} = {word}")), (0, 2)
                    )

    def test_the_users_file_wins_over_the_sites(self):
        site = self.write("site/config", "tile = 7\nthreads = 3\nsite = /x").parent
        values, (warning,) = self.config("\ntile = 9", site=site)
        self.assertEqual(
            (values["TILE"], values["THREADS"]),
            (("9", "config file, line 2"), ("3", "site config file, line 2")),
        )
        self.assertIn(f"{site}/config, line 3", warning)
        self.assertEqual(set(self.config(site=site, config="none")[0]), {"SITE", "CONFIG"})

    def test_utf16_keeps_every_character(self):
        text = "\ufefftrace = /\xe9\u4e2d\U0001f600\n# half a pair: \ud83d\ntile = 7\n"
        values, warnings = self.config(text.encode("utf-16-le", "surrogatepass") + b"\n")
        self.assertEqual(
            (values["TRACE"][0], values["TILE"][0], warnings), ("/\xe9\u4e2d\U0001f600", "7", [])
        )

    def test_the_file_can_be_left_out(self):
        self.assertEqual(self.config("tile = 7", config="none"), ({"CONFIG": ("none", "environment")}, []))

    def test_warnings_say_how_to_mend(self):
        self.assertIn("the unit is percent", self.config(memory_factor=0.6)[1][0])
        self.assertIn("did you mean ULMS_OFFLOAD?", self.config(ofload="always")[1][0])

    def test_errors_name_the_line_and_spare_the_rest(self):
        values, warnings = self.config(
            'tile 5\r\nthreads = 3\r\ntrace = "x\r\ncolour = red\r\nconfig = /x\r\n'
        )
        self.assertEqual(list(values), ["THREADS"])
        self.assertEqual([re.search(r"config, line (\d)", text)[1] for text in warnings], list("1345"))

    def test_files_that_are_refused(self):
        self.assertEqual(self.config("tile = 5\n".ljust(2**20, "#"))[1], [])
        for path, cause in (
            (self.write("large", "tile = 5\n".ljust(2**20 + 1, "#")), "larger than 1 MiB"),
            ("/dev/zero", "larger than 1 MiB"),
            (self.write("binary", b"tile = 5\n\0"), "not text"),
            (self.folder, "Is a directory"),
            ("missing", "No such file"),
        ):
            values, (warning,) = self.config(config=path)
            self.assertNotIn("TILE", values)
            self.assertIn(cause, warning)

    def test_a_pipe_without_a_writer_does_not_hang(self):
        os.mkfifo(self.folder / "pipe")
        self.assertEqual(self.config(config="pipe", timeout=60)[1], [])

    def test_the_reference_page_is_current(self):
        page = self.ulms("config", "--markdown").stdout
        self.assertEqual(page, (ROOT / "docs/settings.md").read_text(), "regenerate docs/settings.md")


if __name__ == "__main__":
    unittest.main()
