"""The reuse of matrices' blocks, with what is promised of them and of all other blocks."""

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
    def figure(self, scenario, build="plain", env=None, offload="always", launcher=(), **settings):
        program = harness.build_dir() / f"tests/devmem/host/allocating-{build}"
        if not program.exists():
            self.skipTest(f"{program.name} was not built")
        # Older sanitizer runtimes cannot start under the widest address randomisation.
        fixed = build != "plain" and subprocess.run(["setarch", "-R", "true"], check=False).returncode == 0
        run = harness.run(
            [*(["setarch", "-R"] if fixed else []), *launcher, program, scenario],
            env={"OPENBLAS_NUM_THREADS": 1, "MALLOC_PERTURB_": 0, **(env or {})},
            devices="sim:1",
            offload=offload,
            sim_memory=4 << 20,
            **settings,
        )
        used = tuple(calls > 0 for calls in run.routes("dgemm"))
        self.assertEqual((used, run.stderr), ((offload == "always", offload != "always"), ""))
        return int(run.stdout)

    def test_freed_blocks_are_reused_only_after_an_offloaded_call(self):
        self.assertLess(self.figure("reuse"), 30)
        self.assertGreater(self.figure("reuse", host_tuning="off"), 100)
        self.assertGreater(self.figure("reuse", offload="auto"), 100)

    def test_only_blocks_the_size_of_a_matrix_are_reused(self):
        self.assertGreater(self.figure("reuse_of_no_matrix"), 100)
        self.assertGreater(self.figure("reuse_of_a_block_with_a_small_operand"), 100)
        self.assertLess(self.figure("reuse_cut_down"), 30)
        self.assertLess(self.figure("reuse_of_a_stack_of_operands"), 30)

    @unittest.skipUnless(huge_page_mode() == "madvise", "needs huge pages on request")
    def test_only_the_target_of_a_transposition_gets_huge_pages(self):
        scenario = "huge_pages_of_a_transposition"
        self.assertGreater(self.figure(scenario, threads=2), BLOCK_KIB / 2)
        self.assertEqual(self.figure(scenario, threads=2, env={"NUMPY_MADVISE_HUGEPAGE": 0}), 0)
        self.assertEqual(self.figure("huge_pages_of_a_later_block"), 0)

    def test_a_changed_mapping_is_neither_written_nor_passed_on(self):
        self.assertEqual(
            (self.figure("changed_mappings"), self.figure("bytes_changed_in_a_mapped_file")), (0, 0)
        )

    def test_a_reused_block_gets_no_nan(self):
        self.assertEqual(self.figure("leftovers_that_are_not_finite"), 0)

    def test_malloc_trim_gives_kept_memory_back(self):
        self.assertGreater(self.figure("after_trim"), 0.9 * BLOCK_KIB)

    def test_the_lowest_descriptor_is_the_programs(self):
        self.assertEqual(self.figure("descriptors_taken"), 0)

    def test_temporaries_take_about_as_long_as_without(self):
        for scenario in ("time_of_small_temporary", "time_of_empty_block"):
            with self.subTest(scenario):
                times = [
                    [self.figure(scenario, host_tuning=tuning) for tuning in ("on", "off")] for _ in range(3)
                ]
                tuned, plain = map(min, zip(*times, strict=True))
                self.assertLess(tuned, 1.5 * plain)

    def test_glibc_can_still_check_the_heap(self):
        checked = {"LD_PRELOAD": f"{SHIM} libc_malloc_debug.so.0", "MALLOC_CHECK_": 3}
        if not ctypes.util.find_library("c_malloc_debug"):
            self.skipTest("needs glibc 2.34")
        self.assertEqual(self.figure("overrun_is_caught", env=checked), 1)

    def test_what_the_kernel_refuses_turns_reuse_off_and_doctor_says_so(self):
        def doctor(*prefix):
            command = [*prefix, harness.build_dir() / "tools/ulms", "doctor"]
            return harness.run(command, preload=False, check=False, env={"MALLOC_PERTURB_": 0}).stdout

        self.assertIn("freed matrices can be reused", doctor())
        for refused in ("MADV_FREE", "MADV_PAGEOUT", "process_vm_readv", "close_range"):
            with self.subTest(refused):
                launcher = [harness.build_dir() / "tests/devmem/host/refusing", refused]
                self.assertGreater(self.figure("reuse", launcher=launcher), 100)
                self.assertRegex(doctor(*launcher), f"not reused.*{refused}")

    def test_the_peak_grows_by_at_most_a_tenth(self):
        partial = ("reuse_filled_at_the_start", "reuse_filled_in_the_middle", "reuse_that_is_resized")
        names = ("growing_sizes", "small_blocks", "late_touches", "untouched_reuse", *partial)
        for scenario in (*(f"peak_of_{name}" for name in names), "peak_after_a_fork"):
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
