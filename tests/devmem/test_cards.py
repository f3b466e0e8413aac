"""Which cards a process takes, and how much of their memory."""

import sys

import harness

PRODUCT = """
import ctypes as c
n = 700
blas = c.CDLL("libblas.so.3", c.RTLD_GLOBAL)
a, b = (c.c_double * n**2)(), (c.c_double * n**2)()
a[0] = 3
size, one, zero = c.byref(c.c_int(n)), c.byref(c.c_double(1)), c.byref(c.c_double(0))
c.CDLL(None).dgemm_(b"N", b"N", size, size, size, one, a, size, a, size, zero, b, size)
assert b[0] == 9
"""
MEMORY = 8 << 20
RANK_5_OF_8 = {"SLURM_LOCALID": 5, "SLURM_NODEID": 0, "SLURM_STEP_TASKS_PER_NODE": 8}


def multiply(cards, env=None, **settings):
    command = [sys.executable, "-c", PRODUCT]
    return harness.run(command, env=env, devices=f"sim:{cards}", offload="always", tile=128, **settings)


def share_taken(env):
    run = multiply(1, RANK_5_OF_8 | env, sim_memory=MEMORY, gpu_memory_factor=100)
    assert run.routes("dgemm") == (1, 0), run
    return run.simulator["peak_device_bytes"][0] / MEMORY


def cards_used(cards, env=None, **settings):
    run = multiply(cards, env, **settings)
    assert run.routes("dgemm") == (1, 0) and run.stderr == "", run
    return [card for card, kernels in enumerate(run.simulator["kernels"]) if kernels]


def test_only_ranks_that_see_a_card_divide_it():
    assert share_taken({}) <= 1 / 8
    assert share_taken({"SLURM_GPUS_ON_NODE": 1}) <= 1 / 8
    assert 1 / 4 < share_taken({"SLURM_GPUS_ON_NODE": 4}) <= 1 / 2
    assert share_taken({"SLURM_GPUS_PER_TASK": 1}) > 1 / 2
    assert cards_used(2, RANK_5_OF_8 | {"SLURM_GPUS_PER_TASK": "a100:2"}) == [0, 1]
    assert cards_used(8, RANK_5_OF_8 | {"SLURM_GPUS_PER_TASK": 1}) == [5]


def test_workers_of_torchrun_under_mpi_take_their_own_cards():
    env = {"PALS_LOCAL_RANKID": 0, "PALS_LOCAL_SIZE": 1, "LOCAL_RANK": 2, "LOCAL_WORLD_SIZE": 4}
    assert cards_used(4, env) == [2]


def test_a_busy_card_is_left_out():
    assert cards_used(3, sim_fail="open:1") == [1, 2]
    run = multiply(3, sim_fail="open:1:lasting")
    assert run.routes("dgemm") == (0, 1) and run.stderr.count("cannot open the GPU") == 1, run


test_only_ranks_that_see_a_card_divide_it()
test_workers_of_torchrun_under_mpi_take_their_own_cards()
test_a_busy_card_is_left_out()
