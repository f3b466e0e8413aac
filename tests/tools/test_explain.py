"""ulms explain, and what a bad profile does to the model."""

import json
import os
import re
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import harness

ULMS = sys.argv.pop(1)
SAMPLE = Path(__file__).parents[1] / "perfdb/profile-v1.txt"
ANYWHERE = SAMPLE.read_text().replace("Example CPU, 16 CPUs, Example GPU", "any")


def explain(*words, devices="sim:1", **settings):
    return harness.run([ULMS, "explain", *words], preload=False, devices=devices, **settings)


def planned(*words, **settings):
    return json.loads(explain("--json", *words, **settings).stdout)


class Explain(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_small_calls_stay_and_large_ones_move_their_operands_once(self):
        small, large = planned("dgemm", 20, 20, 20), planned("DGEMM", 6000, 5000, 4000, "--beta", "1")
        self.assertEqual((small["route"], small["devices"], small["bytes_up"]), ("cpu", [], 0))
        self.assertEqual((large["route"], large["devices"]), ("gpu", [0]))
        self.assertEqual(large["bytes_up"], 8 * (6000 * 4000 + 4000 * 5000 + 6000 * 5000))
        self.assertEqual(large["bytes_down"], 8 * 6000 * 5000)
        self.assertLessEqual(large["floor_seconds"], large["predicted_seconds"])
        self.assertIn(large["gpu_plan"], large["candidates"])

    def test_every_routine_has_its_own_sizes(self):
        for routine, words, sizes in (
            ("ssymm", ["--side", "r"], [3000, 2000, 2000]),
            ("chemm", [], [3000, 2000, 3000]),
            ("dsyrk", ["--trans", "T"], [3000, 3000, 2000]),
            ("zherk", ["--trans", "C", "--uplo", "U"], [3000, 3000, 2000]),
            ("csyr2k", [], [3000, 3000, 2000]),
            ("zher2k", [], [3000, 3000, 2000]),
            ("dgemmt", ["--transb", "T"], [3000, 3000, 2000]),
            ("zgemmtr", ["--transa", "C", "--uplo", "U"], [3000, 3000, 2000]),
            ("strmm", [], [3000, 2000, 3000]),
            ("dtrsm", ["--side", "R"], [3000, 2000, 2000]),
        ):
            plan = planned(routine, 3000, 2000, *words, offload="always")
            self.assertEqual(
                [plan[name] for name in ("routine", "route", "m", "n", "k")], [routine, "gpu", *sizes]
            )
            self.assertEqual(planned(routine, *sizes, *words, offload="always")["bytes_up"], plan["bytes_up"])

    def test_scalapack_is_gathered_until_the_nodes_are_many(self):
        call = ("--profile", SAMPLE, "pdgemm", 20000)
        one, two, many = (planned(*call, "--grid", "16x16", "--nodes", nodes) for nodes in (1, 2, 256))
        self.assertEqual([plan["route"] for plan in (one, two, many)], ["gpu", "gpu", "cpu"])
        self.assertGreater(two["gpu_seconds"], one["gpu_seconds"])
        self.assertIn("ULMS_ALL_RANKS", two["reason"])
        self.assertIn("panels", many["reason"])
        for routine in "pdsyevd", "pzhegvx", "pssygst", "pcherk", "pdtrsm", "pdgesv":
            self.assertEqual(planned("--profile", SAMPLE, routine, 12000)["route"], "gpu", routine)
        self.assertEqual([planned("pdgetrs", 900, 7)[size] for size in "mnk"], [900, 900, 7])
        self.assertEqual(planned("pdsyevd", 100)["reason"], "the call is small")
        self.assertEqual(planned("--profile", SAMPLE, "pdgetrs", 12000, 16)["reason"], "the call is small")
        self.assertEqual(planned("--profile", SAMPLE, "pdgetrs", 12000, 4000)["route"], "gpu")
        self.assertIn("lacks the memory", planned("pdgemm", 700000)["reason"])
        for bad in "pdgemm 9 --grid 4", "pdgemm 9 --nodes 0", "dgemm 9 9 9 --nodes 2", "pdsyevd 9 --job N":
            self.assertEqual(explain(*bad.split(), check=False).returncode, 2, bad)

    def test_settings_apply(self):
        self.assertEqual(planned("dgemm", 9000, 9000, 9000, offload="never")["route"], "cpu")
        self.assertEqual(
            planned("dgemm", 90, 90, 90, offload="always", tile=30)["gpu_plan"]["tile"], [30] * 3
        )
        self.assertEqual(planned("dgemm", 0, 90, 90)["reason"], "the call is empty")
        self.assertIn("cannot open the GPU", planned("dgemm", 9000, 9000, 9000, sim_fail="open:1")["reason"])

    def test_another_machines_profile(self):
        plan = planned("--profile", SAMPLE, "dgemm", 40000, 40000, 40000)
        self.assertEqual((sorted(plan["devices"]), plan["calibrated"]), ([0, 1], True))
        self.assertEqual(planned("--profile", SAMPLE, "dgemm", 9000, 9000, 9000, devices="1")["devices"], [1])
        text = explain("--profile", SAMPLE, "dgemm", 8192, 8192, 8192).stdout
        for heading in ("Route", "Reason", "Moved", "Bottleneck", "Candidates", r"\* "):
            self.assertRegex(text, f"\n{heading}")

    def test_drawings(self):
        call, path = ("dgemm", 200, 200, 100), self.folder / "plan.svg"
        explain("--svg", path, *call, offload="always", tile=100)
        titles = [title.text for title in ElementTree.parse(path).findall(".//{*}rect/{*}title")]
        self.assertEqual(sorted(title[0] for title in titles), [*"AABB", *"C" * 8])
        for words in (("dgemm", 8, 8, 8), ("dgemm", 65536, 65536, 65536)):
            drawing = explain("--svg", *words, devices="sim:8").stdout
            self.assertGreater(len(ElementTree.fromstring(drawing).findall("{*}rect")), 1)
            self.assertLess(len(drawing), 2e6)
        graph = explain("--dot", *call, offload="always", tile=100).stdout
        self.assertIn('host -> gpu0 [label="320 kB"]', graph)
        self.assertEqual(len(re.findall(r"step\d+ \[label", graph)), 12)

    def test_a_split_is_drawn_piece_by_piece(self):
        forced = ("dgesv", 256, 2, "--offload=always", "--tile=64")
        for call, devices in ((forced, "sim:1"), (("dgesv", 90000, 1), "sim:4")):
            drawing = ElementTree.fromstring(explain("--svg", *call, devices=devices).stdout)
            bars = {(bar.get("x"), bar.findtext("{*}title")): bar for bar in drawing.findall("{*}rect")[1:]}
            pieces = [title.split() for _, title in bars]
            self.assertEqual({words[0] for words in pieces}, {"dgetrf", "dtrsm", "dgemm", "interchange"})
            self.assertEqual(sum(int(words[3][:-1]) for words in pieces if words[0] == "dgetrf"), call[1])
            end = max(float(bar.get("x")) + float(bar.get("width")) for bar in bars.values())
            self.assertAlmostEqual(end, 130 + 960, delta=1)
        self.assertEqual(explain("--dot", *forced).stdout.count("dgetrf"), 4)

    def test_every_kind_of_routine_has_the_same_keys(self):
        keys = planned("dgemm", 8192, 8192, 8192).keys()
        for line, route, sizes in (
            ("dgesv 8192 2", "gpu", [8192, 8192, 2]),
            ("dgesv 64 2", "cpu", [64, 64, 2]),
            ("dsyevd 4096", "gpu", [4096, 4096, 0]),
            ("ZHEEVR 4096 --job N --uplo U", "gpu", [4096, 4096, 0]),
            ("dgelsd 10000 3000 1", "gpu", [10000, 3000, 1]),
            ("dgelsy 3000 10000 1", "gpu", [3000, 10000, 1]),
            ("dqrdc2 8000 1000", "gpu", [8000, 1000, 0]),
            ("dgesdd 2000000000 2000000000", "cpu", [2000000000, 2000000000, 0]),
            ("dgesv 8192 0", "cpu", [8192, 8192, 0]),
            ("sgemm_batch 2000 2000 2000 24", "gpu", [2000, 2000, 2000]),
            ("mkl_sparse_s_mm 20000 30000 8000000 2048", "gpu", [20000, 2048, 30000]),
            ("dgemv 6000 5000", "cpu", [6000, 5000, 0]),
        ):
            with self.subTest(line):
                plan = planned(*line.split())
                self.assertEqual(plan.keys(), keys)
                self.assertEqual((plan["route"], [plan[size] for size in "mnk"]), (route, sizes))
                self.assertEqual(plan["bytes_up"] > 0, route == "gpu")
                self.assertIn(plan["reason"], explain(*line.split()).stdout)
                self.assertEqual(planned(*line.split(), offload="never")["cpu_seconds"], plan["cpu_seconds"])
        self.assertEqual(planned("dgesv", 8192, 2)["bytes_up"], 8 * 8192 * 8194)
        self.assertEqual(planned("dpotrf", 98304, devices="sim:8")["devices"], list(range(8)))

    def test_a_drawing_says_where_it_went_and_what_is_simulated(self):
        path = self.folder / "plan.svg"
        self.assertIn(str(path), explain("dgemm", 4096, 4096, 4096, "--svg", path).stderr)
        self.assertIn("simulated", path.read_text())

    def test_mistakes_are_named(self):
        for line, status, message in (
            ("", 2, "name a routine"),
            ("dherk 4 4", 2, '"dherk" is not a level-3 routine'),
            ("dgemm 4 4", 2, "M N K"),
            ("dsyrk 4 5 6", 2, "N K"),
            ("dgemm 4 4 4k", 2, '"4k"'),
            ("dgemm 4 4 -4", 2, "negative"),
            ("dgemm 4 4 1e30", 2, "whole number"),
            ("dgemm 4 4 4 --side L", 2, "dgemm has no --side"),
            ("dgesv 4", 2, "N K"),
            ("dsyevd 4 --job S", 2, "--job S"),
            ("dsyevd 4 --beta 1", 2, "dsyevd has no --beta"),
            ("dsyevd 4 --svg", 2, "no schedule"),
            ("zherk 4 4 --trans T", 2, "--trans T"),
            ("dgemm 4 4 4 --json --svg", 2, "choose one"),
            ("dgemm 4 4 4 --profile", 2, "needs a value"),
            ("dgemm 4 4 4 --profile /missing", 1, "/missing"),
            ("dgemm 4 4 4 --svg=/missing/plan.svg", 1, "cannot write"),
        ):
            with self.subTest(line):
                run = explain(*line.split(), check=False)
                self.assertEqual((run.returncode, run.stdout), (status, ""))
                self.assertIn(message, run.stderr)

    def test_a_bad_profile_gets_one_warning_and_the_built_in_one_applies(self):
        files = {
            "cut off": ANYWHERE[:700].encode(),
            "not a ULMS profile": b"NVBLAS_GPU_LIST ALL\n",
            "not plain UTF-8": ANYWHERE.encode("utf-16"),
            "other hardware": SAMPLE.read_bytes(),
            "newer": ANYWHERE.replace("profile 1", "profile 2").encode(),
            "too large": ANYWHERE.encode() + b"\n" * (17 << 20),
        }
        for cause, content in files.items():
            (self.folder / cause[::-1]).write_bytes(content)
        os.mkfifo(self.folder / "not a regular file"[::-1])
        expected = planned("dgemm", 3000, 3000, 3000)
        for cause in (*files, "not a regular file", "No such file"):
            with self.subTest(cause):
                path = self.folder / cause[::-1]
                run = explain("--json", "dgemm", 3000, 3000, 3000, profile=path)
                (warning,) = run.stderr.splitlines()
                self.assertIn(str(path), warning)
                self.assertIn(cause, warning)
                self.assertEqual(json.loads(run.stdout), expected | {"calibrated": False})

        good = self.folder / "good"
        good.write_text(ANYWHERE)
        self.assertEqual(planned("dgemm", 3000, 3000, 3000, profile=good)["cold_start_seconds"], 0.6)


unittest.main()
