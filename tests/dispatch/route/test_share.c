/* A process's part of the node. */
#include "dispatch/route/describe.h"
#include "perfdb/host/cgroup.h"
#include "tests/support/check.h"

#include <dlfcn.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct node_share share_in(char *const variables[], int threads)
{
    clearenv();
    for (; *variables; variables++)
        putenv(*variables);
    return node_share_read(&(struct settings){.threads = threads});
}

#define SHARE_IN(...) share_in((char *[]){__VA_ARGS__, NULL}, 0)

static void assert_rank(struct node_share share, int rank, int ranks)
{
    assert_int_equal(share.local_rank, rank);
    assert_int_equal(share.local_ranks, ranks);
}

TEST(launchers_give_the_local_rank)
{
    assert_rank(SHARE_IN("LANG=C"), 0, 1);
    assert_rank(SHARE_IN("MPI_LOCALRANKID=1", "MPI_LOCALNRANKS=2"), 1, 2);
    assert_rank(SHARE_IN("OMPI_COMM_WORLD_LOCAL_RANK=2", "OMPI_COMM_WORLD_LOCAL_SIZE=4", "SLURM_LOCALID=0"),
                2, 4);
    assert_rank(SHARE_IN("SLURM_LOCALID=1", "SLURM_NODEID=1", "SLURM_STEP_TASKS_PER_NODE=4(x2),3"), 1, 4);
    assert_rank(SHARE_IN("SLURM_LOCALID=1", "SLURM_NODEID=2", "SLURM_STEP_TASKS_PER_NODE=4(x2),3"), 1, 3);
    /* A batch script is one process, whatever its allocation holds. */
    assert_rank(SHARE_IN("SLURM_LOCALID=0", "SLURM_TASKS_PER_NODE=8"), 0, 1);
}

TEST(torchrun_divides_the_task_that_runs_it)
{
    assert_rank(SHARE_IN("PALS_LOCAL_RANKID=0", "PALS_LOCAL_SIZE=1", "LOCAL_RANK=2", "LOCAL_WORLD_SIZE=4"), 2,
                4);
    assert_rank(SHARE_IN("MPI_LOCALRANKID=1", "MPI_LOCALNRANKS=2", "LOCAL_RANK=2", "LOCAL_WORLD_SIZE=4",
                         "TORCHELASTIC_RUN_ID=none"),
                6, 8);
    /* A script that copies the rank starts nothing. */
    assert_rank(SHARE_IN("MPI_LOCALRANKID=1", "MPI_LOCALNRANKS=4", "LOCAL_RANK=1"), 1, 4);
}

TEST(nonsense_counts_as_unset)
{
    assert_rank(SHARE_IN("LOCAL_RANK=-3"), 0, 1);
    assert_rank(SHARE_IN("LOCAL_RANK=3", "LOCAL_WORLD_SIZE=0"), 3, 4);
    assert_rank(SHARE_IN("SLURM_LOCALID=0", "SLURM_STEP_TASKS_PER_NODE=(x"), 0, 1);
    assert_int_equal(SHARE_IN("OMP_NUM_THREADS=many").cores, SHARE_IN("LANG=C").cores);
}

TEST(threads_follow_the_ranks_and_the_user)
{
    int alone = SHARE_IN("LANG=C").cores;
    int halved = SHARE_IN("LOCAL_RANK=0", "LOCAL_WORLD_SIZE=2").cores;
    assert_in_range(halved, 1, alone);
    assert_int_equal(SHARE_IN("LOCAL_RANK=0", "LOCAL_WORLD_SIZE=8192").copy_threads, 1);
    assert_int_equal(SHARE_IN("OMP_NUM_THREADS=1,4").copy_threads, 1);
    struct node_share share = SHARE_IN("OPENBLAS_NUM_THREADS=1");
    assert_int_equal(share.cores, 1);
    assert_int_equal(share.copy_threads, alone < 16 ? alone : 16);
    assert_int_equal(share_in((char *[]){"OMP_NUM_THREADS=1", NULL}, 5).copy_threads, 5);
}

TEST(a_team_adds_up_its_ranks_parts)
{
    SHARE_IN("MPI_LOCALRANKID=40", "MPI_LOCALNRANKS=64", "OMP_NUM_THREADS=1");
    struct node_share share = node_share_of_team(&(struct settings){0}, (struct rank_team){32, 24});
    assert_rank(share, 1, 2);
    assert_int_equal(share.cores, 24);
    assert_int_equal(share.copy_threads, 16);
    assert_int_equal(node_share_of_team(&(struct settings){0}, (struct rank_team){4, 24}).copy_threads, 4);
    assert_int_equal(
        node_share_of_team(&(struct settings){.threads = 3}, (struct rank_team){4, 24}).copy_threads, 3);
}

TEST(openblas_with_openmp_heeds_only_openmp)
{
    int all = SHARE_IN("LANG=C").cores;
    assert_int_equal(SHARE_IN("GOTO_NUM_THREADS=1").cores, 1);
    assert_int_equal(SHARE_IN("OPENBLAS_NUM_THREADS=1").cores, 1);
    assert_int_equal(node_share_read(&(struct settings){.cpu_blas = OPENMP_OPENBLAS}).cores, all);
    void *library = dlopen(OPENMP_OPENBLAS, RTLD_NOW);
    assert_non_null(library);
    assert_int_equal(SHARE_IN("OPENBLAS_NUM_THREADS=1").cores, all);
    assert_int_equal(node_share_read(&(struct settings){.cpu_blas = "libopenblas.so.0"}).cores, all);
    assert_int_equal(SHARE_IN("OPENBLAS_NUM_THREADS=8192", "OMP_NUM_THREADS=1").cores, 1);
    assert_int_equal(dlclose(library), 0);
}

static void map_library(const char *name)
{
    int file = memfd_create(name, 0);
    assert_true(file >= 0 && mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0) != MAP_FAILED &&
                close(file) == 0);
}

TEST(each_blas_heeds_its_own_variable)
{
    int all = SHARE_IN("LANG=C").cores;
    assert_int_equal(SHARE_IN("MKL_NUM_THREADS=1").cores, all);
    assert_int_equal(node_share_read(&(struct settings){.cpu_blas = "libmkl_rt.so.2"}).cores, 1);
    map_library("libmkl_rt.so.2");
    assert_int_equal(SHARE_IN("MKL_NUM_THREADS=1").cores, 1);
    assert_int_equal(SHARE_IN("OPENBLAS_NUM_THREADS=1").cores, all);
    assert_int_equal(SHARE_IN("MKL_NUM_THREADS=8192", "OMP_NUM_THREADS=1").cores, all);
    map_library("libscipy_openblas64_.so");
    assert_int_equal(SHARE_IN("MKL_NUM_THREADS=1").cores, all);
    assert_int_equal(SHARE_IN("MKL_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1").cores, 1);
}

TEST(affinity_limits_the_cores)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(SHARE_IN("OMP_NUM_THREADS=64").cores, 1);
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

TEST(every_control_group_above_limits_memory_and_cores)
{
    char root[] = "/tmp/ulms-groups-XXXXXX";
    assert_true(mkdtemp(root) && chdir(root) == 0);
    assert_true(!mkdir("job", 0700) && !mkdir("job/step", 0700) && !mkdir("memory", 0700));
    write_file("job/step/memory.max", "max\n");
    write_file("job/memory.max", "1000\n");
    write_file("job/memory.stat", "anon_thp 7\nanon 300\n");
    write_file("memory/memory.limit_in_bytes", "500\n");
    assert_int_equal(cgroup_room(root, "0::/job/step\n", 5000), 700);
    assert_int_equal(cgroup_room(root, "0::/job/step\n", 600), 600);
    assert_int_equal(cgroup_room(root, "0::/\n", 5000), 5000);
    assert_int_equal(cgroup_room(root, "4:memory:/hidden/by/the/container\n3:cpu:/\n", 5000), 500);

    assert_true(!mkdir("cpu", 0700) && !mkdir("cpu/job", 0700));
    write_file("job/step/cpu.max", "max 100000\n");
    write_file("job/cpu.max", "250000 100000\n");
    write_file("cpu/cpu.cfs_quota_us", "-1\n");
    write_file("cpu/cpu.cfs_period_us", "100000\n");
    write_file("cpu/job/cpu.cfs_quota_us", "400000\n");
    write_file("cpu/job/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cgroup_cores(root, "0::/job/step\n", 64), 3);
    assert_int_equal(cgroup_cores(root, "0::/job/step\n", 2), 2);
    assert_int_equal(cgroup_cores(root, "5:cpuset:/\n3:cpu,cpuacct:/job\n", 64), 4);
    assert_int_equal(cgroup_cores(root, "3:cpu:/\n", 64), 64);
    assert_int_equal(nftw(root, remove_entry, 4, FTW_DEPTH), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launchers_give_the_local_rank),
        cmocka_unit_test(torchrun_divides_the_task_that_runs_it),
        cmocka_unit_test(nonsense_counts_as_unset),
        cmocka_unit_test(threads_follow_the_ranks_and_the_user),
        cmocka_unit_test(a_team_adds_up_its_ranks_parts),
        cmocka_unit_test(openblas_with_openmp_heeds_only_openmp),
        cmocka_unit_test(each_blas_heeds_its_own_variable),
        cmocka_unit_test(affinity_limits_the_cores),
        cmocka_unit_test(every_control_group_above_limits_memory_and_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
