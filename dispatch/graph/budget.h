/* What a plan may use, and what it aims at. */
#pragma once

#include "dispatch/settings/settings.h"
#include "perfdb/model/machine.h"

struct budget {
    size_t memory[MAX_GPUS]; /* 0: that GPU is not to be used */
    struct placement placements[OPERAND_COUNT];
    enum objective objective;
    int64_t tile;      /* 0: the planner chooses */
    bool force_gpu;    /* with a tile as well: over every GPU that there is work for */
    double cpu_factor; /* observed over predicted CPU time; 0 counts as 1 */
};
