/* Solves one problem on one GPU, or leaves it as it was. */
#pragma once

#include "dispatch/execute/move.h"
#include "dispatch/lapack/job/problem.h"
#include "dispatch/report/report.h"
#include "dispatch/route/gpus.h"

struct lapack_run {
    const struct problem *problem; /* valid and not empty */
    const struct host_model *host;
    int gpu;
    size_t budget;
    bool sync;      /* wait after every step */
    bool quick_way; /* which of a recipe's two ways to try, if it has two */
    bool careful_way;
    struct reuse *reuse; /* if A is kept on the GPU; else NULL */

    /* Results. */
    const char *refusal;      /* run_in_core's */
    struct move_result moved; /* its error is set if, and only if, the device failed */
    double solver_seconds;    /* in cuSOLVER's factorizations */
};

/* In a job. NULL if the outputs are written. Otherwise why not, in static storage, and the inputs are intact.
 */
const char *lapack_run(struct engine *engine, struct lapack_run *run);

/* lapack_run as a job of the engine's, with its traffic and any failure added to the outcome. */
const char *run_in_core(struct lapack_run *run, const struct job_terms *terms, struct outcome *outcome);

/* Loads the library, and makes this GPU's solver. lapack_run does so too. */
enum device_status lapack_load(struct engine *engine, int gpu);

enum solver_state { SOLVER_UNLOADED, SOLVER_LOADED, SOLVER_MISSING };

/* From any thread. */
enum solver_state lapack_solver_state(void);
