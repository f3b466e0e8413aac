/* The one way by which a call of any kind is admitted, computed, timed and reported. */
#pragma once

#include "devmem/copy/loan.h"
#include "devmem/process/caller_state.h"
#include "dispatch/report/report.h"
#include "dispatch/route/gpus.h"
#include "dispatch/route/reuse.h"
#include "dispatch/route/timings.h"

/* What the model says of a call on a warm, idle machine. Starts zeroed. */
struct prediction {
    const char *obstacle; /* why the GPUs cannot take the call; cpu_seconds should still be set */
    double cpu_seconds, gpu_seconds, cpu_joules, gpu_joules;
    struct card_work {
        double kernel_seconds, bytes_up, bytes_down;
    } card;
    double margin;       /* the CPU must cost this many times as much, until the GPU is timed; may be 0 */
    struct setup *setup; /* may be NULL; route() marks it done once the GPUs have computed a call */
    double setup_seconds;
};

enum head_start { HEAD_START_NONE, HEAD_START_PART, HEAD_START_ALL };

struct operation;

/* Reasons are in static storage. Only run_on_cpu runs in the caller's floating-point state. A signal
 * handler may leave run_on_gpus by longjmp while it waits for its job, and any other function at any time, so
 * those allocate and lock nothing, or else hold signals themselves. */
struct operation_kind {
    /* Sets `multiplications`, `residence`, the outcome's shape and the reusable inputs. Returns why
     * run_on_cpu must have the call, or NULL. */
    const char *(*screen)(struct operation *);
    /* These two may be asked more than once. NULL for a kind that takes only operands in GPU memory. */
    struct timing_key (*key)(const struct operation *);
    void (*predict)(struct operation *, const struct machine *, struct prediction *);
    /* Submits its job by submit_job(&operation->terms, ...), and notes GPUs, bytes and failures in the
     * outcome. NULL if the call is computed; otherwise why not, and the operands are as they were. */
    const char *(*run_on_gpus)(struct operation *, const struct machine *);
    void (*run_on_cpu)(struct operation *);
    /* For the log, as in "m=4 n=5". */
    void (*describe)(const struct operation *, char *text, size_t size);

    /* The rest is optional. */
    /* Times a part on the CPU. If a start then pays, begins it and shrinks the call to what is left. */
    enum head_start (*head_start)(struct operation *, const struct machine *);
    /* Opens further GPUs if the call has use for them. */
    void (*open_gpus)(struct operation *, const struct machine *);
    /* What the call adds to the queue, if it can share work with those that are in it. */
    double (*queue_seconds)(const struct operation *, const struct machine *);
    /* Fills in `load` and `sample`. Needed if a prediction names a set-up. */
    void (*describe_setup)(const struct operation *, struct preparation *);
    /* Frees what predict has kept, however the call ends. */
    void (*release)(struct operation *);
    bool needs_copy; /* the GPUs can take a call only if its first reusable input is there */
    bool irregular;  /* a shape's times say nothing of similar shapes */
};

enum residence { IN_HOST_MEMORY, IN_MANAGED_MEMORY, IN_DEVICE_MEMORY };

static inline enum residence residence_of(const struct placement *placements, int count)
{
    enum residence residence = IN_HOST_MEMORY;
    for (int i = 0; i < count; i++) {
        if (placements[i].kind == MEMORY_DEVICE)
            return IN_DEVICE_MEMORY;
        residence = placements[i].kind == MEMORY_MANAGED ? IN_MANAGED_MEMORY : residence;
    }
    return residence;
}

/* One call of the program's: the first member of a struct that holds its arguments. */
struct operation {
    const struct operation_kind *kind;
    struct outcome outcome; /* the routine's name is set beforehand */
    /* LAPACK's matrix. If it is set, calls that the real routine makes are routed in their turn. */
    const void *lapack_matrix;
    struct thread_source threads; /* of the real routine's library */
    int ranks;                    /* of this node that a gathered call stands for; else 0 */

    /* For the kind's functions to set. */
    double multiplications;   /* or as many of gemm's as would take as long */
    enum residence residence; /* of the operand that is hardest for the CPU to reach */
    unsigned raised;          /* floating-point exceptions, as FE_ bits, that the caller is to see */
    struct dense_operand operands[OPERAND_COUNT]; /* by run_on_gpus */
    bool failed;                                  /* the routine stopped early, with an error */

    struct reuse reuse;

    /* For them to read. */
    const struct platform *platform;
    struct timing_key key;
    bool skipped; /* by ULMS_SKIP: the result is to be the real routine's, to the bit */
    struct cpu_load load;
    struct prediction prediction;
    struct job_terms terms; /* the prediction, corrected by observed times */
    double
        rehearsed_seconds; /* in run_on_cpu: what the card of ULMS_PREDICT would take, if it had the call */

    struct routing *routing; /* route()'s own */
};

/* Computes the call on whichever side is best, and reports it. True unless run_on_cpu had it. Keeps errno
 * and the floating-point environment as the real routine would. */
bool route(struct operation *operation);

/* The world as route() sees it. A process has the functions of gpus.h and engine.h. */
struct platform {
    double (*clock_seconds)(void);
    const struct settings *(*settings)(void);
    const struct machine *(*machine)(const char **reason);
    const struct machine *(*started_machine)(const char **reason);
    enum engine_state (*engine_state)(void);
    void (*prepare)(const struct preparation *);
    void (*call_off)(void);
    unsigned (*open_gpus)(void);
    const struct machine *(*predicted_machine)(bool started);
};

/* For head_start: begins the start and the call's set-up, if they are due given this time on the CPU. */
void start_if_due(struct operation *operation, const struct machine *machine, double cpu_seconds);

/* A call on the GPUs that suit it best, open or not. */
struct best_gpus {
    unsigned gpus;
    double seconds;
};

/* For a kind's open_gpus: opens the GPUs `holding` operands, or else, when that pays, the `best` ones. */
void open_further_gpus(const struct operation *operation, const struct machine *machine, unsigned holding,
                       struct best_gpus (*best)(const struct operation *, const struct machine *));

/* Brackets the real routine where head_start or run_on_gpus has it compute a part of the call. What it
 * calls in turn is not routed. */
void route_enter_real_routine(struct operation *operation);
void route_leave_real_routine(struct operation *operation);

/* For what a failed device left undone of a call that the CPU cannot reach: tries the GPUs again with this
 * copy of the operation, or ends the program. */
void route_again(struct operation *rest);

/* Runs this rank's share of a call whose leader had these rehearsed_seconds. */
void rehearse_following(double seconds, void (*real)(void *), void *context);

/* These hold on the calling thread while route() runs, and are put back however it is left. */

/* Calls that the real routine makes are part of its work, and go straight through. */
extern _Thread_local bool inside_real_routine __attribute__((tls_model("initial-exec")));

/* The lapack_matrix of the innermost LAPACK call, or NULL. */
extern _Thread_local const void *routed_lapack_matrix __attribute__((tls_model("initial-exec")));
