/* How a GPU solves a problem: what goes up, the steps, and what comes down. Pure. The same recipe is timed
 * by the cost model and run. */
#pragma once

#include "devmem/backend/solver.h"
#include "devmem/copy/block.h"
#include "dispatch/lapack/problem.h"

enum { MAX_INPUTS = 3, MAX_OUTPUTS = 3, MAX_STEPS = 4 };

/* What the sum of an operand's magnitudes must show for the GPU's answer to stand. */
enum screen {
    SCREEN_NONE,
    SCREEN_FINITE,
    SCREEN_MODERATE /* and so far from underflow and overflow that LAPACK would not rescale it */
};

struct operand_copy {
    struct block host;
    struct matrix device;
    enum screen screen;
    bool overwritten; /* an input that an output replaces */
};

/* What the device finds out on the way. It lies at the start of the arena. */
struct findings {
    union {
        float s;
        double d;
    } sums[MAX_INPUTS > MAX_OUTPUTS ? MAX_INPUTS : MAX_OUTPUTS];
    int32_t info[MAX_STEPS];
};

struct recipe {
    struct operand_copy inputs[MAX_INPUTS], outputs[MAX_OUTPUTS];
    struct step steps[MAX_STEPS]; /* without info and workspace */
    int input_count, output_count, step_count;
    uintptr_t arena;
    size_t bytes;         /* of the arena; the workspace comes after them */
    const char *refusal;  /* what a non-zero info means */
    bool has_alternative; /* if this one is refused, the careful recipe may still do */
};

/* For a problem that is not empty and whose pivots are 64 bits wide. `arena` is NULL until it is known. */
void recipe_make(struct recipe *recipe, const struct problem *problem, bool careful, void *arena);

/* The level-3 call that a STEP_TRSM stands for. */
struct call step_as_trsm(const struct step *step);

/* The bytes inside the masks. */
double copied_bytes(const struct operand_copy *operands, int count);

/* Whether an output shares memory with an operand other than the input that it replaces. */
bool recipe_has_overlap(const struct recipe *recipe);
