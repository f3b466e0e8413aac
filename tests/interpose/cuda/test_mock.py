"""The hooks and the prefetcher, on the mock driver. Arguments: both builds of scenarios.c, and framework."""

import functools
import json
import re
import sys
import unittest

import harness

LOOKED_UP, LINKED, FRAMEWORK = sys.argv[1:4]
MIB = 1 << 20
CARD, BLOCK, ROUNDS = 1024 * MIB, 32 * MIB, 12
SCHEDULES = range(3)
FAULTS = (
    "early_kernels",
    "capture_violations",
    "frees_under_prefetch",
    "low_priority_prefetches",
    "wrong_context",
)


class Scenario:
    def __init__(self, *words, program=LOOKED_UP, seed=0, env=None, **settings):
        variables = {"ULMSTEST_MOCK_SEED": seed, "CUDA_VISIBLE_DEVICES": "", **(env or {})}
        self.run = harness.run([program, *words], env=variables, devices="sim:1", **settings)
        *self.lines, counts = self.run.stdout.splitlines()
        self.mock = json.loads(counts)
        self.section = self.run.report.get("cuda", {})
        self.cards = self.section.get("cards", [])
        self.prefetcher = self.cards[0].get("prefetcher") if self.cards else None
        assert not any(self.mock[fault] for fault in FAULTS), self.mock


@functools.cache
def plain_managed(*words, program=LOOKED_UP):
    return Scenario(*words, program=program, preload=False, env={"ULMSTEST_PLAIN_MANAGED": 1})


class Invisible(unittest.TestCase):
    def test_calls_are_counted_once_and_return_what_they_did(self):
        expected = {
            "device_allocations": 3, "managed_allocations": 1, "pinned_allocations": 2,
            "stream_ordered_allocations": 1, "frees": 7, "events_created": 1, "events_recorded": 2,
            "events_synchronized": 1, "events_destroyed": 1,
        }  # fmt: skip
        for program in (LOOKED_UP, LINKED):
            plain = Scenario("calls", program=program, preload=False)
            for mode in ("off", "observe", "on"):
                with self.subTest(program=program, mode=mode):
                    hooked = Scenario("calls", program=program, managed=mode)
                    self.assertEqual(hooked.lines, plain.lines)
                    self.assertEqual(hooked.run.stderr, "")
                    first, second = hooked.cards
                    self.assertEqual({key: first[key] for key in expected}, expected)
                    self.assertEqual(first["converted_allocations"], 3 if mode == "on" else 0)
                    self.assertEqual((second["card"], second["device_allocations"]), (1, 1))

    def test_off_and_observe_add_no_work(self):
        plain = Scenario("train", 16, preload=False)
        for mode in ("off", "observe"):
            hooked = Scenario("train", 16, managed=mode)
            self.assertEqual((hooked.lines, hooked.mock), (plain.lines, plain.mock))

    def test_wrappers_are_chosen_by_name_version_and_flags(self):
        def hooked(mode, env=None):
            lines = Scenario("look_ups", managed=mode, env=env).lines
            return {line.split()[0] for line in lines if line.endswith(" hook")}

        always = {"cuMemAlloc@3020", "cuMemAlloc@13000", "cuMemAlloc@14000", "cuMemAlloc_v2"}
        launches = {"cuLaunchKernel", "cuLaunchKernel@7000"}
        self.assertEqual(hooked("off"), always)
        self.assertEqual(hooked("observe"), always | launches | {"cuLaunchKernel@4000"})
        self.assertEqual(hooked("observe", {"ULMSTEST_PER_THREAD": 1}), always | launches)

    def test_cudnn_is_forwarded_when_off(self):
        scenario = Scenario("cudnn", program=FRAMEWORK, env={"ULMSTEST_PLAIN_MANAGED": 1})
        self.assertEqual(scenario.lines, plain_managed("nothing", program=FRAMEWORK).lines)

    def test_pools_are_given_back_when_the_program_runs_out(self):
        scenario = Scenario("retry", offload="always")
        self.assertEqual(scenario.run.routes("dgemm"), (1, 0))
        card = scenario.cards[0]
        self.assertEqual([card[f"{kind}_allocations"] for kind in ("failed", "retried", "device")], [1, 1, 1])

    def test_blas_recognises_device_pointers_at_any_size(self):
        self.assertEqual(Scenario("tiny_call").run.routes("dgemm"), (1, 1))

    def test_the_cpu_computes_on_managed_memory_after_the_programs_kernels(self):
        for current in (0, 1):
            scenario = Scenario("pending", current, managed="on", sim_fail="open:1:lasting")
            self.assertEqual(scenario.lines, ["9", "9"])
            self.assertEqual([scenario.run.routes(name) for name in ("ddot", "dsyrk")], [(0, 1)] * 2)

    def test_tiles_leave_room_for_converted_memory_that_is_not_on_the_card_yet(self):
        def peak(mebibytes):
            run = Scenario("crowded", mebibytes, managed="on", offload="always", sim_memory="4M").run
            self.assertEqual(run.routes("dgemm"), (1, 0))
            return run.simulator["peak_device_bytes"][0]

        self.assertGreater(peak(1), MIB / 2)
        self.assertLessEqual(peak(4), MIB / 4)

    def test_overlapping_managed_operands_stay_on_the_cpu(self):
        self.assertEqual(Scenario("overlapping", managed="on").run.routes("dtrmm"), (0, 1))


class Observe(unittest.TestCase):
    def test_findings(self):
        observed = Scenario("loop", 20, managed="observe")
        self.assertEqual(observed.section["working_set_bytes"], 20 * BLOCK)
        self.assertEqual(observed.prefetcher["blocks_per_launch"], 2)
        self.assertEqual(observed.prefetcher["launches"], 20 * ROUNDS)
        self.assertGreaterEqual(observed.prefetcher["prediction_hits"], 20 * (ROUNDS - 1) - 4)
        converted = Scenario("loop", 20, managed="on")
        self.assertEqual(observed.prefetcher["bytes_prefetched"], converted.mock["prefetch_bytes"])

    def test_table(self):
        text = Scenario("loop", 20, managed="observe", report="stderr").run.stderr
        self.assertIn("working set 640.0 MiB", text)
        self.assertIn("the program fits", text)


class Converted(unittest.TestCase):
    def check(self, words, plain, percent=60, **options):
        scenario = Scenario(*words, managed="on", **options)
        self.assertEqual(sorted(scenario.lines), sorted(plain.lines))
        self.assertEqual(scenario.run.stderr, "")
        self.assertLessEqual(scenario.mock["fault_bytes"], 0.1 * plain.mock["fault_bytes"])
        self.assertLessEqual(scenario.mock["peak_unused_bytes"], CARD * percent / 100)
        self.assertEqual(scenario.section["memory_percent"], percent)
        return scenario

    def test_without_it_the_loop_runs_out_of_memory(self):
        run = Scenario("loop", 48, managed="observe", report="stderr", check=False).run
        self.assertEqual(run.returncode, 1)
        self.assertIn("ran out of GPU memory", run.stderr)

    def test_loop_at_one_and_a_half_cards(self):
        plain = plain_managed("loop", 48)
        for program in (LOOKED_UP, LINKED):
            for seed in SCHEDULES:
                with self.subTest(program=program, seed=seed):
                    scenario = self.check(("loop", 48), plain, program=program, seed=seed)
                    moved = scenario.mock["prefetch_bytes"]
                    # Evicting the least recently used block would move as much as the faults did.
                    self.assertLess(moved, 0.55 * plain.mock["fault_bytes"])
                    self.assertGreater(scenario.prefetcher["bytes_prefetched_ahead"], 0.7 * moved)
        print(f"fault bytes: {plain.mock['fault_bytes']} plain, {scenario.mock['fault_bytes']} converted")

    def test_the_budget_follows_the_factor(self):
        plain = plain_managed("loop", 48)
        for percent in (10, 30, 100):
            scenario = self.check(("loop", 48), plain, percent, gpu_memory_factor=percent)
            self.assertGreater(scenario.mock["peak_unused_bytes"], CARD * percent / 100 - 2 * BLOCK)

    def test_a_budget_too_small_for_one_launch_leaves_the_rest_to_faults(self):
        scenario = Scenario("loop", 48, managed="on", gpu_memory_factor=2)
        self.assertEqual(scenario.lines, plain_managed("loop", 48).lines)
        self.assertLessEqual(scenario.prefetcher["peak_bytes_in_flight"], 0.02 * CARD)
        self.assertGreater(scenario.prefetcher["bytes_left_to_fault"], 0)

    def test_per_thread_default_stream(self):
        scenario = self.check(("loop", 48), plain_managed("loop", 48), seed=1, env={"ULMSTEST_PER_THREAD": 1})
        self.assertEqual(scenario.mock["per_thread_launches"], 48 * ROUNDS)

    def test_training_loop_that_changes_its_ways(self):
        plain = plain_managed("train", 48)
        for seed in SCHEDULES:
            found = self.check(("train", 48), plain, seed=seed).prefetcher
            self.assertLessEqual(found["predictions"] - found["prediction_hits"], 2)
            self.assertLess(found["predictions"], found["launches"] - 95 - 35)

    def test_a_program_that_fits_is_prefetched_once(self):
        mock = self.check(("loop", 16), plain_managed("loop", 16)).mock
        self.assertEqual((mock["prefetch_calls"], mock["evicted_bytes"]), (16, 0))
        self.assertLessEqual(mock["event_records"], 2 * 16)

    def test_another_stream_waits_for_a_prefetch_under_way(self):
        for seed in range(1, 12, 3):
            self.assertEqual(Scenario("shared_block", managed="on", seed=seed).mock["fault_bytes"], 0)

    def test_threads_on_two_cards(self):
        plain = plain_managed("loop", 24)
        scenario = Scenario("threads", 24, managed="on", seed=2, env={"ULMSTEST_PER_THREAD": 1})
        self.assertEqual(scenario.lines, plain.lines * 4)
        self.assertEqual([card["prefetcher"]["launches"] for card in scenario.cards], [48 * ROUNDS] * 2)
        self.assertLess(scenario.mock["fault_bytes"], 0.1 * scenario.mock["prefetch_bytes"])

    def test_launch_styles(self):
        scenario = self.check(("launch_styles",), plain_managed("launch_styles"), seed=1)
        self.assertEqual(scenario.mock["prefetch_bytes"], 5 * BLOCK)

    def test_graph_capture(self):
        scenario = Scenario("capture", managed="on")
        self.assertEqual(scenario.lines, Scenario("capture", preload=False).lines)
        self.assertEqual((scenario.cards[0]["captured_launches"], scenario.prefetcher["launches"]), (2, 2))

    def test_device_reset(self):
        scenario = self.check(("reset", 40), plain_managed("reset", 40))
        self.assertEqual((scenario.prefetcher["launches"], scenario.cards[0]["peak_bytes"]), (80, 40 * BLOCK))

    def test_what_a_framework_reports(self):
        plain = plain_managed("nothing", program=FRAMEWORK)
        guessing = Scenario("nothing", program=FRAMEWORK, managed="on")
        self.assertEqual((guessing.lines, guessing.section["memory_percent"]), (plain.lines, 60))
        self.assertLessEqual(guessing.prefetcher["peak_bytes_in_flight"], 0.6 * CARD)
        for known, percent in (("parts", 80), ("active", 100), ("cudnn", 100)):
            moved = self.check((known,), plain, percent, program=FRAMEWORK).mock["prefetch_bytes"]
            self.assertLess(moved, guessing.mock["prefetch_bytes"] / 2)

    def test_ipc_names_the_cause(self):
        self.assertEqual(Scenario("ipc").run.stderr, "")
        self.assertRegex(Scenario("ipc", managed="on").run.stderr, "cudaIpcGetMemHandle.*ULMS_MANAGED=on")

    def test_a_card_that_cannot_page_is_left_alone(self):
        scenario = Scenario("loop", 4, managed="on", env={"ULMSTEST_MOCK_NO_PAGING": 1})
        self.assertEqual(scenario.mock["managed_allocations"], 0)
        self.assertEqual(scenario.run.stderr.count("cannot page"), 1)

    def test_log_lines_carry_the_prefetch_index(self):
        text = Scenario("loop", 4, managed="on", log_level="info").run.stderr
        self.assertEqual(re.findall(r"prefetch (\d+): card 0 fetches", text), list("1234"))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
