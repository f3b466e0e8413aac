"""Every call reaches the library that it would have reached without the shim."""

import itertools
import shutil
import tempfile
import unittest

import harness
from fixtures import FORCED, NETLIB, SHIM, fixture, needed

MARKS = {"narrow": "1", "wide": "2", "other": "3", "opaque": "4", "trampoline": "5", "inner": "7"}


def host(steps, **settings):
    """Steps are those of host.c. A plugin is named by its BLAS, and libNAME is that BLAS itself."""
    words = []
    for word in steps.split():
        if word in MARKS or word.startswith(("openblas", "switcher")):
            words.append(fixture(f"plugin-{word}.so"))
        else:
            words.append(fixture(f"libfake-{word[3:]}.so") if word.startswith("lib") else word)
    return harness.run([fixture("host"), *words], timeout=60, **(FORCED | settings))


class LoaderTest(unittest.TestCase):
    def expect(self, run, libraries="", routes=(0, 0)):
        self.assertEqual(run.stdout.split(), [MARKS[name] for name in libraries.split()])
        self.assertEqual(run.routes("dgemm"), routes)
        self.assertEqual(run.stderr, "")

    def expect_as_without_shim(self, steps, libraries, routes=(0, 0)):
        self.expect(host(steps, preload=False), libraries)
        self.expect(host(steps), libraries, routes)


class Scopes(LoaderTest):
    def test_mixed_widths(self):
        steps = (
            "open narrow open wide open other"
            + " use 0 multiply mark use 1 multiply mark use 2 multiply mark" * 2
        )
        self.expect_as_without_shim(steps, "narrow wide other " * 2, (6, 0))

    def test_mixed_widths_of_openblas(self):
        steps = "open openblas64 multiply open openblas32 multiply use 0 multiply"
        self.expect(host(steps), routes=(3, 0))
        self.expect(host(steps, offload="never"), routes=(0, 3))

    def test_unknown_width_is_forwarded(self):
        self.expect_as_without_shim("open opaque multiply mark", "opaque")

    def test_global_library_comes_first(self):
        self.expect_as_without_shim("global libother open narrow multiply mark", "other", (1, 0))

    def test_later_global_library_does_not(self):
        self.expect_as_without_shim("open narrow global libwide use 0 multiply mark", "narrow", (1, 0))

    def test_plugins_reopened_at_one_address(self):
        steps = "open narrow multiply mark close open wide multiply mark close " * 3
        self.expect_as_without_shim(steps, "narrow wide " * 3, (6, 0))

    def test_only_the_caller_is_closed(self):
        steps = "open libnarrow open libwide open narrow mark close open wide mark"
        self.expect_as_without_shim(steps, "narrow wide")

    def test_tail_call(self):
        self.expect_as_without_shim("open libother open wide tail close open narrow tail", "wide narrow")

    def test_ambiguous_tail_call_warns(self):
        run = host("open narrow open wide use 0 tail")
        self.assertEqual(run.stdout.split(), [MARKS["narrow"]])
        self.assertIn("ddot_ was reached by a tail call", run.stderr)

    def test_trampoline_serves_only_its_own_callers(self):
        self.expect(host("open trampoline mark open libother own"), "trampoline other")

    def test_pending_dlerror_survives(self):
        self.expect(host("open narrow open wide fail mark multiply error"), "wide", (1, 0))
        self.expect(host("open narrow fail multiply error", devices="0", offload="auto"), routes=(0, 1))

    def test_constructor_and_destructor_of_a_plugin(self):
        for steps in ("open narrow close", "open libother open wide close"):
            self.expect(host(steps, env={"ULMSTEST_CONSTRUCTOR": "direct"}), routes=(0, 2))

    def test_thread_that_a_constructor_waits_for(self):
        for steps in ("open narrow close", "open libother open wide close"):
            self.expect(host(steps, env={"ULMSTEST_CONSTRUCTOR": "thread"}), routes=(0, 2))

    def test_list_of_objects_held_by_another_thread(self):
        """As by threadpoolctl's callback, which waits for the interpreter lock that the caller has."""
        for fork in ("", "fork"):
            steps = f"open narrow open wide hold {fork} multiply mark use 0 multiply mark"
            self.expect_as_without_shim(steps, "wide narrow", (0, 2))

    def test_forced_offload_waits_for_a_thread_that_holds_the_list_briefly(self):
        self.expect(host("open narrow visit multiply"), routes=(1, 0))


class Providers(LoaderTest):
    def test_weak_reference_is_computed(self):
        self.expect(host("fail weak error"), routes=(1, 0))
        self.expect(host("weak", offload="never"), routes=(0, 1))

    def test_weak_reference_shuns_a_wide_library(self):
        self.expect(host("open wide weak", offload="never"), routes=(0, 1))

    def test_no_library_at_all_ends_with_a_message(self):
        with tempfile.TemporaryDirectory() as folder:
            for name in ("openblas.so.0", "blas.so.3", "cblas.so.3", "lapack.so.3"):
                shutil.copy(SHIM, f"{folder}/lib{name}")
            run = host("weak", env={"LD_LIBRARY_PATH": folder}, check=False)
        self.assertEqual(run.returncode, 127)
        self.assertIn("called dgemm_, but no library", run.stderr)

    def test_linked_as_the_only_blas(self):
        for offload, routes in (("always", (1, 0)), ("never", (0, 1))):
            command = [fixture("scenarios-linked"), "multiply"]
            self.expect(harness.run(command, preload=False, devices="sim:1", offload=offload), routes=routes)

    def test_preloaded_twice(self):
        with tempfile.TemporaryDirectory() as folder:
            for second in (SHIM, shutil.copy(SHIM, folder)):
                run = host(
                    "open narrow multiply mark close", offload="never", env={"LD_PRELOAD": f"{SHIM}:{second}"}
                )
                self.expect(run, "narrow", (0, 1))

    def test_chosen_library(self):
        run = host("open narrow multiply mark", cpu_blas=fixture("libfake-other.so"))
        self.expect(run, "other", (1, 0))

    def test_chosen_library_beside_the_programs_own(self):
        command = [fixture("scenarios-openblas"), "invalid"]
        run = harness.run(command, cpu_blas=needed(NETLIB / "libblas.so.3"), offload="never")
        self.expect(run, routes=(0, 1))

    def test_unusable_choice_warns_once(self):
        for choice in (SHIM, fixture("libfake-wide.so"), "/no/such/blas.so"):
            with self.subTest(choice=choice):
                run = host("open narrow multiply mark", cpu_blas=choice, offload="never")
                self.assertEqual((run.stdout.split(), run.routes("dgemm")), ([MARKS["narrow"]], (0, 1)))
                self.assertEqual(run.stderr.count("ULMS_CPU_BLAS"), 1)
                self.assertIn(str(choice), run.stderr)

    def test_working_directory_is_not_searched(self):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(fixture("libfake-other.so"), f"{folder}/libopenblas.so.0")
            self.assertEqual(host("own", cwd=folder).stdout, "0\n")

    def test_chosen_library_never_changes_how_results_are_returned(self):
        for own, chosen in itertools.product(("gfortran", "f2c"), repeat=2):
            with self.subTest(own=own, chosen=chosen):
                run = harness.run([fixture(f"results-{own}")], cpu_blas=fixture(f"libchosen-{chosen}.so"))
                self.assertEqual(run.stdout.split(), ["2" if own == chosen else "1"] * 11)
                self.assertEqual(run.stderr.count("returns the result in another way"), int(own != chosen))


class Switchers(LoaderTest):
    def switched(self, kind, back_end, *arguments, **options):
        env = {"ULMSTEST_BACK_END": back_end}
        return harness.run(
            [fixture(f"switched-{kind}"), *arguments], env=env, timeout=60, **(FORCED | options)
        )

    def test_a_program_linked_to_one_is_offloaded(self):
        for kind in ("plain", "trying", "flexiblas", "trampoline"):
            self.expect(self.switched(kind, "libopenblas.so.0"), routes=(1, 0))

    def test_as_the_back_end_of_one(self):
        for kind, preload in itertools.product(("plain", "flexiblas", "trampoline"), (False, True)):
            with self.subTest(kind=kind, preload=preload):
                self.expect(self.switched(kind, SHIM, preload=preload), routes=(1, 0))
                self.expect(self.switched(kind, SHIM, preload=preload, offload="never"), routes=(0, 1))

    def test_settings_that_its_constructor_has_read_are_checked_too(self):
        run = self.switched("flexiblas", SHIM, skip="dgem")
        self.assertEqual(run.stderr.count("matches no routine"), 1)

    def test_an_unknown_one_that_tries_its_back_end_out(self):
        self.expect(self.switched("trying", SHIM, preload=False), routes=(1, 0))

    def test_as_the_back_end_of_one_that_a_plugin_brings(self):
        for kind, preload in (("trying", False), ("flexiblas", False), ("flexiblas", True)):
            with self.subTest(kind=kind, preload=preload):
                run = host(f"open switcher-{kind} multiply", preload=preload, env={"ULMSTEST_BACK_END": SHIM})
                self.expect(run, routes=(1, 0))

    def test_a_blas_that_was_opened_first_and_binds_lazily_is_none(self):
        steps = f"open libother lazy libinner global {SHIM} use 1 mark"
        self.expect(host(steps, preload=False), "inner")

    def test_one_routine_of_a_trampoline_is_pointed_at_the_preload(self):
        self.expect(self.switched("trampoline", "libopenblas.so.0", "before"), routes=(1, 0))
        self.expect(self.switched("trampoline", "libopenblas.so.0", "after"), routes=(2, 0))


if __name__ == "__main__":
    unittest.main()
