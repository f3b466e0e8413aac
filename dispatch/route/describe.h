/* Builds the model of this machine from its properties and its stored profile. */
#pragma once

#include "dispatch/settings/settings.h"
#include "perfdb/model/machine.h"
#include "perfdb/profile/store.h"

/* This process's part of the node, from CPU affinity, cgroup quota, the BLAS's thread count, ULMS_THREADS and
 * the MPI or Slurm environment. */
struct node_share {
    int local_rank, local_ranks;
    int node_cards;   /* that all those ranks have between them; 0 if unknown */
    int cores;        /* that the program's BLAS can use */
    int copy_threads; /* the most that may copy */
    bool bound;       /* an OpenMP runtime ties threads to cores */
};

struct node_share node_share_read(const struct settings *settings);

/* Its local_ranks alone, which reads no file. */
int node_ranks(void);

/* Ranks of one node that sleep while one of them computes for all. */
struct rank_team {
    int ranks, cpus;
};

/* The part of the node that the team has, counting teams as ranks. Its ranks are taken to be like this one.
 */
struct node_share node_share_of_team(const struct settings *settings, struct rank_team team);

/* Whether NVIDIA's kernel driver is loaded. Does not start it. */
bool driver_is_present(void);

/* gpus[i] of the result is gpus[i] here. With gpus NULL the driver has not been started, and is not:
 * the result holds a best guess at the GPUs, and none if there is no driver. A bad profile gets one
 * warning per process. The result is never freed; NULL without memory. */
struct machine *machine_describe(const struct settings *settings, const struct device_properties *gpus,
                                 int gpu_count);

/* Likewise, for this host with the one card of ULMS_PREDICT. Until it has started, only a profile tells which
 * card that is. */
struct machine *machine_describe_predicted(const struct settings *settings, bool started);

/* Likewise, for a team that has the GPUs of `own`. */
struct machine *machine_describe_team(const struct settings *settings, const struct machine *own,
                                      struct rank_team team);

/* The profile that these settings lead to. */
struct profile_status {
    char path[PROFILE_PATH_BYTES]; /* empty if there is no home folder to keep one in */
    bool found;
    char problem[PROFILE_PROBLEM_BYTES]; /* why it cannot be used; empty if it can, or is merely not made yet
                                          */
};

struct profile_status machine_profile_status(const struct settings *settings);
