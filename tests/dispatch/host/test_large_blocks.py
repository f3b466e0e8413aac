"""Huge pages for large blocks and their reuse, with what is promised of them."""

import ctypes.util
import subprocess
import unittest
from pathlib import Path

import harness

SHIM = harness.build_dir() / "libulms.so"
BLOCK_KIB = 64 << 10
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def huge_page_mode():
    return HUGE_PAGES.read_text().split("[")[1].split("]")[0] if HUGE_PAGES.exists() else "never"


class LargeBlocks(unittest.TestCase):
    def figure(self, scenario, build="plain", env=None, offload="always", **settings):
        program = harness.build_dir() / f"tests/dispatch/host/allocating-{build}"
        if not program.exists():
            self.skipTest(f"{program.name} was not built")
        # Older sanitizer runtimes cannot start under the widest address randomisation.
        fixed = build != "plain" and subprocess.run(["setarch", "-R", "true"], check=False).returncode == 0
        run = harness.run(
            [*(["setarch", "-R"] if fixed else []), program, scenario],
            env={"OPENBLAS_NUM_THREADS": 1, "MALLOC_PERTURB_": 0, **(env or {})},
            devices="sim:1",
            offload=offload,
            **settings,
        )
        self.assertEqual((run.routes("dgemm"), run.stderr), ((1, 0) if offload == "always" else (0, 1), ""))
        return int(run.stdout)

    def test_freed_blocks_are_reused_only_after_an_offloaded_call(self):
        self.assertLess(self.figure("reuse"), 30)
        self.assertGreater(self.figure("reuse", host_tuning="off"), 100)
        self.assertGreater(self.figure("reuse", offload="auto"), 100)

    @unittest.skipUnless(huge_page_mode() == "madvise", "needs huge pages on request")
    def test_a_block_that_is_being_filled_gets_huge_pages(self):
        gained = self.figure("huge_pages") - self.figure("huge_pages", host_tuning="off")
        self.assertGreater(gained, BLOCK_KIB / 2)

    def test_the_peak_grows_by_at_most_a_tenth(self):
        partial = ("reuse_filled_at_the_start", "reuse_filled_in_the_middle", "reuse_that_is_resized")
        for name in ("growing_sizes", "small_blocks", "late_touches", "untouched_reuse", *partial):
            scenario = f"peak_of_{name}"
            with self.subTest(scenario):
                self.assertLess(self.figure(scenario), 1.1 * self.figure(scenario, host_tuning="off"))

    def test_unwritten_parts_go_back_before_a_new_block_can_be_filled(self):
        self.assertLess(self.figure("room_for_a_new_block"), 4 * BLOCK_KIB / 10)

    def test_kept_memory_goes_back_when_idle(self):
        self.assertLess(self.figure("idle"), BLOCK_KIB / 16)

    def test_kept_memory_goes_back_before_an_allocation_fails(self):
        self.assertEqual(self.figure("limit"), 0)

    @unittest.skipIf(huge_page_mode() == "always", "the kernel gives every block huge pages")
    def test_sparsely_touched_blocks_stay_lazy(self):
        self.assertLess(self.figure("sparse"), BLOCK_KIB / 2)

    def test_growing_by_realloc_takes_no_more_faults(self):
        self.assertLessEqual(self.figure("growth"), self.figure("growth", host_tuning="off"))

    def test_growing_by_small_steps_takes_no_lock(self):
        milliseconds = self.figure("small_steps", host_tuning="off")
        self.assertLess(self.figure("small_steps"), 3 * milliseconds + 50)

    def test_threads_and_forks_share_no_block(self):
        self.assertEqual((self.figure("threads"), self.figure("forks")), (0, 0))

    def test_the_callers_state_and_errors_stay(self):
        self.assertEqual(self.figure("caller_state"), 0)

    def test_other_allocators_keep_working(self):
        for name in ("jemalloc", "tcmalloc_minimal"):
            library = ctypes.util.find_library(name)
            for preload in (f"{SHIM} {library}", f"{library} {SHIM}"):
                with self.subTest(preload):
                    if not library:
                        self.skipTest(f"needs {name}")
                    self.assertEqual(self.figure("threads", env={"LD_PRELOAD": preload}), 0)

    def test_sanitizers_keep_working(self):
        for build in ("address", "thread"):
            with self.subTest(build):
                options = {"ASAN_OPTIONS": "verify_asan_link_order=0", "TSAN_OPTIONS": "atexit_sleep_ms=0"}
                self.assertGreater(self.figure("reuse", build, env=options), 100)


if __name__ == "__main__":
    unittest.main()
