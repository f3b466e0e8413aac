/* Level-3 times by shape, measured in the same way on the CPU and on a GPU. */
#pragma once

#include "microbench/timing/state.h"

enum { MOST_AXIS_SIZES = 8, PATTERN_BYTES = 1 << 20 };

/* Something that computes. Its operands hold random numbers. */
struct target {
    struct bench *bench;
    int gpu;
    size_t operand_bytes;
    /* The sizes to try, ascending, ended by 0 if there are fewer. */
    int gemm_sizes[MOST_AXIS_SIZES], other_sizes[MOST_AXIS_SIZES];

    /* These report their own failures, and then return false or a negative time. */
    /* Fills the operands by repeating PATTERN_BYTES of `pattern`. */
    bool (*fill)(struct target *target, const void *pattern);
    /* The seconds per call, given a guess at them. */
    double (*run)(struct target *target, const struct call *call, double guess);
    /* Measures what is peculiar to the target, with operands of doubles; may set any of `figures`. */
    void (*measure_own)(struct target *target, struct processor *figures);
};

void level3_measure(struct target *target);

/* The processor as measured so far. */
const struct processor *target_processor(const struct target *target);

/* Whether the call's operands fit in the target's. */
bool target_holds(const struct target *target, const struct call *call);

/* Samples one call within the cap. It must have been run before. */
struct timing target_time(struct target *target, const struct call *call, double cap);

/* Times one routine over the grid of sizes for about this long, and records the times. */
void sweep_routine(struct target *target, enum family family, enum element element, double seconds);

size_t operand_bytes(const struct call *call, enum operand operand);

void level3_measure_cpu(struct bench *bench);
void level3_measure_gpu(struct bench *bench, struct engine *engine, int gpu);
