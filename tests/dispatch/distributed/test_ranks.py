"""Ranks get the right answer by the same route, whatever sets them apart.

test_ranks.py [TEST]...
"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import harness
from launchers import FORCED, LIBRARIES, LOCAL_ROUTINES, NO_PRELOAD, launch, require

PYTHON = harness.python_with("numpy")
SOLVERS = "potrf potrs posv potri trtri getrf getrs gesv getri gemm trmm trsm"
REAL = f"{SOLVERS} symm syrk syev syevd syevx syevr sygvx sygst syngst"
COMPLEX = f"{SOLVERS} hemm herk heev heevd heevx heevr hegvx hegst hengst"
FEW = ("pdgemm", "pdgetrf", "pdgetrs", "pdgetri", "pdgesv", "pdsyevd")
AUTOMATIC = {"ULMS_DEVICES": "sim:1"}
DEBUG = {"ULMS_LOG_LEVEL": "debug"}


def scalapack_for(mpi):
    require(mpi)
    return next(LIBRARIES.glob(f"libscalapack-{mpi}.so.*"), None) or harness.skip(f"no ScaLAPACK for {mpi}")


def client(scenario, ranks, types="d", mpi="openmpi", before=(), **options):
    library = scalapack_for(mpi)
    command = [*before, PYTHON, Path(__file__).with_name("client.py"), scenario, types]
    return launch(command, [{"ULMSTEST_LIBRARY": library, **own} for own in ranks], mpi, **options)


def reasons(run, routine):
    return run.report["routines"][routine]["reasons"]


class Ranks(unittest.TestCase):
    def assert_gathered(self, runs, routines=FEW):
        for run in runs:
            for routine in routines:
                gpu, cpu = run.routes(routine)
                self.assertTrue(gpu > 0 and cpu == 0, (routine, run.report["routines"].get(routine)))

    def assert_real(self, runs, reason, routines=FEW):
        for run in runs:
            for routine in routines:
                self.assertEqual(run.routes(routine)[0], 0, routine)
                self.assertIn(reason, " ".join(reasons(run, routine)), routine)


class Layouts(Ranks):
    def test_the_client_passes_without_ulms(self):
        client("layouts", [NO_PRELOAD] * 4, "dz")

    def test_every_routine(self):
        runs = client("layouts", [FORCED] * 4, "sdcz")
        for letter in "sdcz":
            self.assert_gathered(
                runs, [f"p{letter}{name}" for name in (REAL if letter in "sd" else COMPLEX).split()]
            )
        self.assertNotIn("[ulms]", runs[0].stderr)

    def test_pivots_pass_to_and_from_the_real_routines(self):
        for skipped, others in (["pdgetrf"], ["pdgetrs", "pdgetri"]), (["pdgetrs", "pdgetri"], ["pdgetrf"]):
            runs = client(
                "few", [FORCED] * 3 + [FORCED | {"ULMS_SKIP": ",".join([LOCAL_ROUTINES, *skipped])}]
            )
            self.assert_real(runs, "ULMS_SKIP", skipped)
            self.assert_gathered(runs, others)

    def test_several_grids_at_once(self):
        runs = client("two_grids", [FORCED] * 4)
        self.assertEqual([run.routes("pdsyevd") for run in runs], [(4, 0)] * 4)

    def test_a_lone_rank_multiplies_its_own_arrays(self):
        (run,) = client("panels", [AUTOMATIC | {"ULMS_SKIP": ""}])
        self.assertEqual((run.routes("pdgemm"), run.routes("dgemm")[0] > 0), ((0, 1), True))

    def test_bound_ranks_start_one_gpu_and_share_memory(self):
        run = client("resources", [FORCED | DEBUG] * 4, bound=True)
        self.assertRegex(run[0].stdout, "cpus 1 [2-4]" if len(os.sched_getaffinity(0)) > 1 else "cpus 1 1")
        self.assert_gathered(run)
        self.assertEqual(run[0].stderr.count("starting the GPU"), 1)
        self.assertEqual(run[0].stderr.count("on 2 x 2 ranks, 0 by messages"), len(FEW))


class Disagreement(Ranks):
    def test_some_ranks_lack_the_preload(self):
        for mpi, ranks in ("openmpi", 4), ("mpich", 2):
            for missing in 0, ranks - 1:
                promised = FORCED | {"ULMS_ALL_RANKS": "on" if missing else "off"}
                runs = client(
                    "few", [NO_PRELOAD if at == missing else promised for at in range(ranks)], mpi=mpi
                )
                self.assert_real(runs[:missing] + runs[missing + 1 :], "not every rank")

    def test_only_the_grid_with_a_gap_is_left_alone(self):
        runs = client("two_grids", [FORCED] * 3 + [NO_PRELOAD])
        self.assertEqual([run.routes("pdsyevd") for run in runs[:3]], [(2, 2), (2, 2), (0, 4)])

    def test_the_leaders_settings_decide(self):
        self.assert_gathered(client("few", [FORCED, AUTOMATIC, AUTOMATIC, AUTOMATIC]))
        self.assert_real(client("few", [AUTOMATIC, FORCED, FORCED, AUTOMATIC]), "small")

    def test_a_rank_that_is_switched_off_has_a_veto(self):
        self.assert_real(client("few", [{"ULMS_OFFLOAD": "never"}] + [FORCED] * 3), "ULMS_OFFLOAD is never")

    def test_the_first_rank_with_a_gpu_leads(self):
        if harness.have_gpu():
            self.skipTest("every rank has one")
        self.assert_gathered(client("few", [{}, {}, FORCED, {}]))

    def test_ranks_without_a_part_may_stay_away_from_a_product(self):
        client("one_column", [NO_PRELOAD] * 4)
        self.assert_real(client("one_column", [FORCED] * 4)[:2], "one row or column", ["pdgemm"])

    def test_small_calls_go_straight_through(self):
        self.assert_real(client("few", [AUTOMATIC] * 4), "the call is small")

    def test_errors_are_the_real_routines(self):
        client("errors", [NO_PRELOAD] * 4)
        for run in client("errors", [FORCED] * 4):
            self.assert_real([run], "workspace", ["pdsyevd"])
            self.assert_real([run], "not positive definite", ["pdpotrf"])
            self.assertEqual(reasons(run, "pdpotrf")["a rank's arguments are invalid, or not the others'"], 2)
            self.assertEqual(run.routes("pdgetrf"), (0, 1))


class Trouble(Ranks):
    def test_a_device_fails(self):
        for fault in ({"ULMSSIM_FAIL": f"{step}:1:lasting"} for step in ("open", "copy", "kernel")):
            runs = client("few", [FORCED | fault] * 4)
            routes = {tuple(run.routes(routine) for routine in FEW) for run in runs}
            self.assertEqual(len(routes), 1)
            self.assertEqual(runs[0].routes("pdgemm"), (0, 1), fault)
            self.assertEqual(runs[0].stderr.count("[ulms]"), 1, runs[0].stderr)

    def test_the_leader_lacks_memory(self):
        runs = client("large", [FORCED] * 4, before=["prlimit", f"--fsize={5 << 20}"])
        self.assert_real(runs, "lacks the memory")

    def test_a_product_that_is_not_gathered_has_wide_panels(self):
        runs = client(
            "panels", [FORCED | DEBUG | {"ULMS_SKIP": ""}] * 4, before=["prlimit", f"--fsize={5 << 20}"]
        )
        self.assert_real(runs, "lacks the memory", ["pdgemm"])
        self.assertEqual(len(re.findall(r" dgemm m=5\d\d n=5\d\d k=256\b.*GPU", runs[0].stderr)), 4 * 4)

    def test_panels_stay_within_what_pblas_can_count(self):
        probe = Path(self.enterContext(tempfile.TemporaryDirectory()), "probe.so")
        sources = [Path(__file__).with_name("panel_probe.c"), scalapack_for("openmpi")]
        subprocess.run(["cc", "-shared", "-fPIC", "-o", probe, *sources], check=True)
        ranks = [FORCED | {"ULMSTEST_LIBRARY": probe}] * 2
        runs = client("long_panels", ranks, "z", before=["prlimit", f"--fsize={5 << 20}"])
        self.assert_real(runs, "lacks the memory", ["pzgemm"])
        self.assertEqual(re.findall(r"width (\d+)", runs[0].stdout), ["256"] * 4)

    def test_a_program_without_scalapack_does_not_find_ours(self):
        names = ["dgemm_", "pdgemm_", "pzheevd_", "pilaenv_", "blacs_gridinit_", "Cblacs_gridmap", "sl_init_"]
        probe = f"import ctypes; print(*(name for name in {names} if hasattr(ctypes.CDLL(None), name)))"
        self.assertEqual(harness.run([sys.executable, "-c", probe]).stdout, "dgemm_\n")

    def test_a_weak_reference_without_scalapack_ends_with_a_message(self):
        run = harness.run([harness.build_dir() / "tests/dispatch/distributed/weak-caller"], check=False)
        self.assertEqual(run.returncode, 127)
        self.assertIn("has loaded no ScaLAPACK", run.stderr)


class Hosts(Ranks):
    PROMISED = FORCED | {"ULMS_ALL_RANKS": "on"}

    def test_the_report_names_the_setting(self):
        runs = client("few", [FORCED] * 2 + [NO_PRELOAD] * 2, two_hosts=True)
        self.assert_real(runs[:2], "ULMS_ALL_RANKS")

    def test_a_grid_within_one_host_needs_no_promise(self):
        runs = client("two_grids", [FORCED] * 4, two_hosts=True)
        self.assertEqual([run.routes("pdsyevd") for run in runs], [(2, 2)] * 4)

    def test_every_routine(self):
        runs = client("layouts", [self.PROMISED] * 4, "z", two_hosts=True)
        self.assert_gathered(runs, [f"pz{name}" for name in COMPLEX.split()])

    def test_the_programs_receives_get_none_of_our_messages(self):
        client("listening", [NO_PRELOAD] * 2, mpi="mpich")
        runs = client("listening", [self.PROMISED] * 2, mpi="mpich", two_hosts=True)
        self.assert_gathered(runs, ["pdgemm"])

    def test_long_messages(self):
        for mpi, ranks in ("openmpi", 4), ("mpich", 2):
            runs = client("large", [self.PROMISED | DEBUG] * ranks, mpi=mpi, two_hosts=True)
            self.assert_gathered(runs)
            self.assertEqual(runs[0].stderr.count(f"ranks, {ranks // 2} by messages"), len(FEW))


if __name__ == "__main__":
    unittest.main()
