/* This process's part of the node. */
#include "dispatch/route/describe.h"

#include "devmem/backend/needs.h"
#include "devmem/copy/numa.h"
#include "perfdb/builtin/builtin.h"
#include "perfdb/host/cgroup.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CPUS = 8192 };

static int at_most(int value, int limit)
{
    return limit > 0 && limit < value ? limit : value;
}

/* The number that a text starts with, as in "4,2"; -1 without one. */
static int count_in(const char *text)
{
    if (!text)
        return -1;
    char *end;
    long count = strtol(text, &end, 10);
    return end != text && count >= 0 && count <= MOST_CPUS ? (int)count : -1;
}

static int leading_count(const char *variable)
{
    return count_in(secure_getenv(variable));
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

struct place {
    int rank, ranks; /* on this node; no ranks if the launcher is absent */
};

static struct place place_of(const char *rank_variable, int ranks)
{
    int rank = leading_count(rank_variable);
    return rank < 0 ? (struct place){0} : (struct place){rank, ranks > rank ? ranks : rank + 1};
}

static struct place mpi_place(void)
{
    static const char *const launchers[][2] = {
        {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
        {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
    };
    struct place place = {0};
    for (size_t i = 0; !place.ranks && i < sizeof launchers / sizeof *launchers; i++)
        place = place_of(launchers[i][0], leading_count(launchers[i][1]));
    return place;
}

static struct place place_on_node(void)
{
    /* mpirun inside an allocation inherits Slurm's variables from its one helper task. */
    struct place mpi = mpi_place();
    struct place task = mpi.ranks ? mpi : place_of("SLURM_LOCALID", slurm_tasks_here());
    struct place worker = place_of("LOCAL_RANK", leading_count("LOCAL_WORLD_SIZE"));
    if (!worker.ranks)
        return task.ranks ? task : (struct place){0, 1};
    /* Each task may run a torchrun of its own. Without one, a script has only copied the task's rank. */
    if (task.ranks && secure_getenv("TORCHELASTIC_RUN_ID"))
        return (struct place){task.rank * worker.ranks + worker.rank, task.ranks * worker.ranks};
    return mpi.ranks > 1 ? mpi : worker;
}

/* 0 if unknown. --gpus-per-task may name a type, as in "a100:2". */
static int slurm_cards_here(void)
{
    const char *text = secure_getenv("SLURM_GPUS_PER_TASK");
    const char *colon = text ? strrchr(text, ':') : NULL;
    int each = count_in(colon ? colon + 1 : text), tasks = slurm_tasks_here();
    int bound = each > 0 && tasks > 0 ? each * tasks : 0, allocated = leading_count("SLURM_GPUS_ON_NODE");
    return allocated > bound ? allocated : bound;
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

enum blas { OPENBLAS, OPENBLAS_WITH_OPENMP, MKL, BLAS_COUNT };

/* A set with one member, or with none if the file is no BLAS that we know or only leads to one. */
static unsigned blas_in(const char *path)
{
    /* PyTorch has MKL inside it. */
    if (strstr(path, "libmkl_") || strstr(path, "libtorch_cpu"))
        return 1 << MKL;
    if (!strstr(path, "openblas") || !strstr(basename(path), "blas") || library_needs(path, "*openblas*"))
        return 0;
    return 1 << (library_needs(path, "lib?(g|i|nv)omp*") ? OPENBLAS_WITH_OPENMP : OPENBLAS);
}

/* The kernel's list needs none of the loader's locks. */
static unsigned blas_loaded(void)
{
    unsigned found = 0;
    char *line = NULL;
    size_t size = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    while (maps && getline(&line, &size, maps) > 0) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        found |= path ? blas_in(path) : 0;
    }
    free(line);
    if (maps)
        fclose(maps);
    return found;
}

static unsigned blas_in_use(const char *chosen)
{
    unsigned found = chosen ? blas_in(chosen) : 0;
    /* A bare name does not say which build of OpenBLAS the loader has found. */
    if (found == 1 << MKL || (found && strchr(chosen, '/')))
        return found;
    found = blas_loaded() & ~(chosen ? 1u << MKL : 0);
    return found ? found : 1 << OPENBLAS;
}

static int count_or(const char *variable, int otherwise)
{
    int count = leading_count(variable);
    return count > 0 ? count : otherwise;
}

/* Each BLAS heeds only its own variables. With several, the CPU is taken at its best, which never slows a
 * call. */
static int blas_cores(const struct settings *settings, int cores)
{
    int openmp = count_or("OMP_NUM_THREADS", cores);
    const int threads[BLAS_COUNT] = {
        [OPENBLAS] = count_or("OPENBLAS_NUM_THREADS", count_or("GOTO_NUM_THREADS", openmp)),
        [OPENBLAS_WITH_OPENMP] = openmp,
        [MKL] = count_or("MKL_NUM_THREADS", openmp)};
    if (threads[OPENBLAS] == openmp && threads[MKL] == openmp)
        return at_most(cores, openmp);
    unsigned in_use = blas_in_use(settings->cpu_blas);
    int most = 0;
    for (enum blas blas = 0; blas < BLAS_COUNT; blas++)
        if (in_use >> blas & 1 && threads[blas] > most)
            most = threads[blas];
    return at_most(cores, most);
}

struct node_share node_share_read(const struct settings *settings)
{
    int saved_errno = errno;
    struct place place = place_on_node();
    struct node_share share = {
        .local_rank = place.rank, .local_ranks = place.ranks, .node_cards = slurm_cards_here()};
    const char *binding = secure_getenv("OMP_PROC_BIND");
    share.bound = binding ? strcasecmp(binding, "false") != 0
                          : secure_getenv("OMP_PLACES") || secure_getenv("GOMP_CPU_AFFINITY");
    int cores = usable_cores(share.local_ranks, share.bound);
    int openmp = leading_count("OMP_NUM_THREADS");
    share.cores = blas_cores(settings, cores);
    share.copy_threads =
        settings->threads > 0 ? settings->threads : at_most(at_most(cores, openmp), DEFAULT_COPY_THREADS);
    errno = saved_errno;
    return share;
}

int node_ranks(void)
{
    return place_on_node().ranks;
}

struct node_share node_share_of_team(const struct settings *settings, struct rank_team team)
{
    struct node_share share = node_share_read(settings);
    if (team.ranks <= 1)
        return share;
    share.local_rank /= team.ranks;
    share.local_ranks = (int)divide_up(share.local_ranks, team.ranks);
    share.cores = at_most(share.cores * team.ranks, team.cpus);
    if (settings->threads == 0)
        share.copy_threads =
            at_most(at_most(share.copy_threads * team.ranks, team.cpus), DEFAULT_COPY_THREADS);
    return share;
}
