/* Chooses a call's route from its plan and from the times seen so far. Both are remembered by shape. */
#pragma once

#include "dispatch/level3/plan/plan.h"

struct shared_plan {
    _Atomic int users;
    struct plan plan;
};

/* What a plan and its times depend on. */
struct shape {
    int64_t m, n, k;
    const void *library;
    unsigned char family, element, kinds[OPERAND_COUNT], cards[OPERAND_COUNT];
    char trans_a, trans_b, side, uplo, diag;
    bool reads_output;
    char zero[2]; /* shapes are compared as bytes */
};

struct choice {
    struct shape shape;
    struct shared_plan *shared; /* NULL without memory */
    bool offload;
    bool trial;    /* of the route that is expected to lose */
    bool learning; /* the times are to be observed */
    const char *reason;
    double cpu_seconds, gpu_seconds;
};

/* The budget that the settings give a call on these GPUs. */
struct budget budget_for(const struct machine *machine, unsigned gpus,
                         const struct placement placements[OPERAND_COUNT]);

struct choice choose(const struct call *call, const void *library, const struct machine *machine,
                     const struct placement placements[OPERAND_COUNT]);

/* The call took so long on the CPU or offloaded. */
void choice_observe(const struct choice *choice, bool offloaded, double seconds);

void choice_release(struct choice *choice);
