/* This process's part of the node. */
#include "dispatch/route/describe.h"

#include "devmem/copy/numa.h"
#include "perfdb/builtin/builtin.h"
#include "perfdb/host/cgroup.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CPUS = 8192 };

static int at_most(int value, int limit)
{
    return limit > 0 && limit < value ? limit : value;
}

/* The number that a variable starts with, as in OMP_NUM_THREADS=4,2; -1 without one. */
static int leading_count(const char *variable)
{
    const char *text = secure_getenv(variable);
    if (!text)
        return -1;
    char *end;
    long count = strtol(text, &end, 10);
    return end != text && count >= 0 && count <= MOST_CPUS ? (int)count : -1;
}

/* Slurm lists tasks by node, with repeats folded: "4(x2),3". */
static int slurm_tasks_here(void)
{
    const char *text = secure_getenv("SLURM_STEP_TASKS_PER_NODE");
    long node = leading_count("SLURM_NODEID");
    while (text) {
        char *end;
        long tasks = strtol(text, &end, 10);
        long nodes = strncmp(end, "(x", 2) == 0 ? strtol(end + 2, &end, 10) : 1;
        if (tasks < 1 || tasks > MOST_CPUS || nodes < 1)
            break;
        if (node < nodes)
            return (int)tasks;
        node -= nodes;
        text = strchr(end, ',');
        text = text ? text + 1 : NULL;
    }
    return -1;
}

static void read_ranks(struct node_share *share)
{
    /* Slurm comes last: mpirun inside an allocation inherits the variables of its one helper task. */
    static const char *const launchers[][2] = {
        {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
        {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
        {"LOCAL_RANK", "LOCAL_WORLD_SIZE"},
        {"SLURM_LOCALID", NULL},
    };
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        int rank = leading_count(launchers[i][0]);
        if (rank < 0)
            continue;
        int ranks = launchers[i][1] ? leading_count(launchers[i][1]) : slurm_tasks_here();
        share->local_rank = rank;
        share->local_ranks = ranks > rank ? ranks : rank + 1;
        return;
    }
}

/* 0 if unknown. */
static int affinity_count(pid_t process)
{
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
    return sched_getaffinity(process, sizeof sets, sets) == 0 ? CPU_COUNT_S(sizeof sets, sets) : 0;
}

static int usable_cores(int local_ranks, bool bound)
{
    int online = (int)sysconf(_SC_NPROCESSORS_ONLN);
    int allowed = affinity_count(0);
    /* An OpenMP runtime that binds threads leaves each of them one core, the first included. */
    if (bound) {
        cpu_set_t team = affinity_of_team();
        allowed = CPU_COUNT(&team);
    }
    /* Ranks that the launcher bound have their share already; the others divide what it had. */
    int launcher = local_ranks > 1 ? affinity_count(getppid()) : 0;
    int node = cgroup_cores(CGROUP_ROOT, cgroups_of_process().text,
                            launcher >= allowed && launcher > 0 ? launcher : online);
    int cores = at_most(node / local_ranks, allowed);
    return cores > 0 ? cores : 1;
}

struct node_share node_share_read(const struct settings *settings)
{
    int saved_errno = errno;
    struct node_share share = {.local_ranks = 1};
    read_ranks(&share);
    const char *binding = secure_getenv("OMP_PROC_BIND");
    share.bound = binding ? strcasecmp(binding, "false") != 0
                          : secure_getenv("OMP_PLACES") || secure_getenv("GOMP_CPU_AFFINITY");
    int cores = usable_cores(share.local_ranks, share.bound);
    int openmp = leading_count("OMP_NUM_THREADS"), openblas = leading_count("OPENBLAS_NUM_THREADS");
    share.cores = at_most(cores, openblas > 0 ? openblas : openmp);
    share.copy_threads =
        settings->threads > 0 ? settings->threads : at_most(at_most(cores, openmp), DEFAULT_COPY_THREADS);
    errno = saved_errno;
    return share;
}
