/* What a recipe works with. A recipe says how a GPU solves a problem: what goes up, the steps, and what comes
 * down. It is followed several times: dry, to judge the arguments, to predict the time and to size the
 * memory; and then live. Once a job is refused, steps do nothing, so a recipe need not test each one. */
#pragma once

#include "devmem/backend/solver.h"
#include "devmem/copy/block.h"
#include "dispatch/lapack/job/problem.h"
#include "perfdb/builtin/lapack.h"

enum { MAX_INPUTS = 3, MAX_OUTPUTS = 8, ARRAY_ALIGNMENT = 512 };

/* The columns of a job's constants. */
enum { PROBES = 4, ONES_COLUMN = PROBES, WEIGHTS_COLUMN, CONSTANT_COLUMNS };

/* A matrix on the device or, where a function says so, in the job's host memory. */
struct array {
    struct matrix matrix;
    enum element element;
    int64_t rows, cols;
};

struct operand_copy {
    struct block host;
    struct matrix other; /* on the device */
    bool from_host;      /* an output whose `other` is host memory instead */
};

/* The magnitudes of a host matrix's rows and columns. */
struct line_sizes {
    bool sums; /* else the largest element of each */
    double *rows, *cols;
};

struct lapack_job;

/* What following a recipe does. Any entry may be NULL. */
struct job_actions {
    void (*step)(struct lapack_job *job, const struct step *step);
    void (*kernel)(struct lapack_job *job, const struct call *call);
    void (*survey)(struct lapack_job *job, const struct block *block, struct line_sizes *sizes);
    /* The real routine would spend this many times the step's time, or the kernel's. */
    void (*cpu_step)(struct lapack_job *job, double times, const struct factoring *factoring);
    void (*cpu_kernel)(struct lapack_job *job, double times, const struct call *call);
    /* Marks a check's beginning and its end. */
    void (*checking)(struct lapack_job *job, bool begins);
};

struct lapack_job {
    const struct problem *problem;
    const struct job_actions *actions;
    bool live;
    bool inspects; /* a dry run that may read the program's operands */
    bool careful;  /* the slower way, for input that the quick one gives up on */
    uintptr_t arena;

    /* What the recipe has said. */
    const char *refusal;  /* why the real routine must answer; in static storage */
    bool invalid;         /* and it will complain */
    bool has_alternative; /* if this is refused, a careful job may still do */
    bool shapes_vary;     /* live, the solver may get smaller matrices than it did dry */
    double least_lwork, least_lrwork, least_liwork;
    /* Gives the real routine's vectors the signs that the GPU's would have. */
    void (*standardise)(const struct problem *problem);
    bool standardises_both_sides; /* the GPU's results need that too */
    struct operand_copy inputs[MAX_INPUTS], outputs[MAX_OUTPUTS];
    int input_count, output_count;
    size_t bytes, peak_bytes; /* of the arena; lowering `bytes` frees the latest arrays */
    double worst_error;       /* that a check has seen, as a share of its limit */

    struct array constants;
    int64_t constant_rows; /* that are filled in */
    struct scratch *scratch;
};

extern const char too_large[], no_host_memory[];

/* For a live job, once its recipe has been followed. */
void job_free(struct lapack_job *job);

/* The first reason stands. */
void refuse(struct lapack_job *job, const char *reason);

/* One of LAPACK's rules for arguments. */
void require(struct lapack_job *job, bool holds);

/* The documented least lengths. A shorter workspace passes if it is as long as a query asks for. */
void require_workspace(struct lapack_job *job, double lwork, double lrwork, double liwork);

static inline bool is_live(const struct lapack_job *job)
{
    return job->live && !job->refusal;
}

/* If not, a long loop of steps may be left out. */
static inline bool takes_steps(const struct lapack_job *job)
{
    return job->actions->step && !job->refusal;
}

static inline bool is_inspecting(const struct lapack_job *job)
{
    return job->inspects && !job->refusal;
}

/* Zeroed host memory that lasts as long as the job. NULL unless the job is live. */
void *scratch(struct lapack_job *job, int64_t count, size_t size);

/* Device memory of the problem's element type, or of another. */
struct array new_array(struct lapack_job *job, int64_t rows, int64_t cols);
struct array new_array_of(struct lapack_job *job, enum element element, int64_t rows, int64_t cols);

void take_step(struct lapack_job *job, struct step step);
void run_kernel(struct lapack_job *job, const struct call *call);
void on_cpu(struct lapack_job *job, double times, enum step_kind kind, int64_t m, int64_t n, int64_t k);
void kernel_on_cpu(struct lapack_job *job, double times, enum family family, int64_t m, int64_t n, int64_t k);

/* The program's operands. Inputs come before the first step, or they travel apart. Outputs are written once
 * the recipe has ended without a refusal. */
void input(struct lapack_job *job, struct matrix host, struct array array, unsigned mask);
void output(struct lapack_job *job, struct matrix host, struct array array, unsigned mask);
void output_reals(struct lapack_job *job, void *host, const double *values, int64_t count);
void output_integers(struct lapack_job *job, void *host, const int64_t *values, int64_t count);

/* Whether an output shares memory with an operand other than the input that it replaces. */
bool job_has_overlap(const struct lapack_job *job);

/* By a download, which may fail half way. */
bool input_is_overwritten(const struct lapack_job *job, int index);
