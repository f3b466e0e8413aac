/* The times that calls have really taken on either side, and which side they favour. The caller locks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Calls with equal keys take equal times. */
struct timing_key {
    const void *library; /* equal for calls that reach the same one */
    const char *routine; /* compared by address */
    int64_t sizes[4];    /* 0 where there are fewer */
    uint64_t options;
};

uint64_t timing_key_hash(const struct timing_key *key);

/* What the model says of a call, and how far to trust that. */
struct timing_query {
    const struct timing_key *key;
    double cpu_seconds, gpu_seconds;
    unsigned gpus;  /* that are open */
    double margin;  /* as in struct prediction */
    double doubt;   /* the factor by which it may well be off */
    bool cold;      /* the GPU has yet to start, so there is no time to wait for a second run on the CPU */
    bool irregular; /* as in struct operation_kind */
};

struct verdict {
    double cpu_seconds, gpu_seconds;
    bool offload;
    bool trial; /* the side that is expected to lose is taken, to find out */
};

struct run_time {
    bool offloaded, trial;
    bool failed; /* the routine stopped early, as Cholesky does on an indefinite matrix */
    double seconds;
    double fallback_seconds; /* the CPU's part of that, if the GPU refused the call */
};

struct side_record {
    int runs; /* counted only as far as it matters */
    double seconds;
};

/* The latest runs that all took one side. */
struct streak {
    bool offloaded, trial, improving;
    int runs;
    double seconds, quickest, latest;
};

/* The head of a table's entry. */
struct tag {
    struct timing_key key;
    uint64_t last_use;
};

struct shape_record {
    struct tag tag;
    double calls, failing; /* counted only as far as it matters; and the share of them that failed */
    unsigned gpus;
    double modelled_cpu;
    double callers; /* the most at one time, lately */
    struct side_record cpu, gpu;
    struct streak streak;
    double
        aftermath; /* for how much longer the threads that a trial of the CPU woke may slow the GPU's runs */
    long cpu_trials; /* since the CPU was last favoured */
};

/* Observed over modelled time for calls of one library, routine, size and slenderness; 0 if unknown. */
struct ratios {
    struct tag tag;
    double cpu, gpu;
};

enum { REMEMBERED_SHAPES = 512, REMEMBERED_RATIOS = 1024 };

struct timings {
    struct shape_record shapes[REMEMBERED_SHAPES];
    struct ratios ratios[REMEMBERED_RATIOS];
    uint64_t uses;
};

struct cpu_load {
    double factor;  /* observed over modelled time, for this call or else for similar ones */
    double callers; /* that are likely to compute while this one does, itself included */
};

/* More callers may be expected than there are now: the first thread of a team finds itself alone. */
struct cpu_load timings_cpu_load(struct timings *timings, const struct timing_key *key, double callers_now);

struct verdict timings_judge(struct timings *timings, const struct timing_query *query);

void timings_add(struct timings *timings, const struct timing_query *query, struct run_time run);
