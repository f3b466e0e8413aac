/* The process's way to its GPUs: starting them, their memory, and jobs. route() decides which calls take it.
 */
#pragma once

#include "devmem/engine/engine.h"
#include "dispatch/graph/budget.h"
#include "dispatch/route/describe.h"

#include <sched.h>

/* small_calls.c */

/* Below about 128 cubed, even a slow core is done before a GPU can answer. */
enum { SMALLEST_CANDIDATE = 1 << 21 };

/* A call whose m * n * k is below this goes straight to the real routine. It is 0 until the settings are
 * read, and whenever every call must be seen. */
extern _Atomic uint64_t small_call_limit;

void set_small_call_limit(uint64_t limit);

/* Sets it afresh, after the settings have changed or a report has been asked for. */
void reset_small_call_limit(void);

/* Reads the settings on first use and sets small_call_limit from them. */
const struct settings *settings_in_force(void);

/* Whether a call of this m * n * k is too small to be worth planning. */
bool call_is_small(double multiplications);

/* start.c */

/* Whether there is a driver or a simulated device, and ULMS_OFFLOAD is not never. Only a change of that
 * setting changes the answer, and asking starts nothing. */
bool may_ever_offload(void);

/* Why no call of this process can use a GPU any more, or NULL. */
const char *why_gpus_are_ruled_out(void);

/* Whether calls wait for the GPUs instead of working around a start. */
bool calls_wait_for_gpus(const struct settings *settings);

/* Begins the cold start without waiting for it. */
void start_gpus(void);

/* Starts the engine if need be and waits for it. NULL if unavailable; see engine_trouble. */
struct engine *started_engine(void);

/* Why the engine could not be had, or did not run a job. */
const char *why_no_engine(void);

/* The model of this machine: a guess until the engine is ready, so ask again for each call. NULL, with
 * the reason, when no call can be offloaded (ULMS_OFFLOAD=never, no driver, after fork). */
const struct machine *known_machine(const char **reason);

/* The same for the real GPUs, whatever ULMS_OFFLOAD says: starts the engine if need be, and waits. */
const struct machine *started_machine(const char **reason);

/* The GPUs that are open, or that will be once the engine has started. */
unsigned open_gpu_mask(void);

/* This rank will compute for a team that has these CPUs. Unless it has begun, the start then provides for the
 * largest such team: its copy threads, its cards and its share of their memory. */
void lead_team(struct rank_team team, const cpu_set_t *cpus);

/* A model from known_machine, with the team's cores in place of this rank's. Never freed. */
const struct machine *team_machine(const struct machine *own, struct rank_team team);

/* preparation.c */

enum { SETUP_NEEDED, SETUP_LOADING, SETUP_DONE };

/* Kernels or a library that the first offloaded call has to load. Starts zeroed, in static storage. */
struct setup {
    _Atomic int state;
    _Atomic int64_t missed_nanoseconds;
    _Atomic int64_t done_at; /* nanoseconds on the clock, as expected, while it is loading */
};

struct preparation {
    double delay, seconds;
    struct setup *setup;                         /* may be NULL */
    void (*load)(struct engine *, void *sample); /* a job; a failure will show again in a real call */
    struct call sample;
};

/* After the delay, starts the GPU if need be and loads the set-up, all in the background. */
void prepare_in_background(const struct preparation *preparation);

/* Drops those whose delay is not over. */
void call_off_preparations(void);

/* budget.c */

/* The bytes that this process may use on machine->gpus[gpu] while nothing else is on the card. */
size_t memory_allowance(const struct machine *machine, int gpu);

/* The budget that the settings give a call on these GPUs. */
struct budget budget_for(const struct machine *machine, unsigned gpus,
                         const struct placement placements[OPERAND_COUNT]);

/* Why engine->gpus[index] cannot emulate double precision in this process, or NULL. */
const char *why_no_emulation(const struct engine *engine, int index);

/* In a job: the device memory that this process may use on engine->gpus[gpu] now. */
size_t memory_budget(struct engine *engine, int gpu);

/* The hooks tell how much of a card the program's allocations need, whether or not they are on it yet. */
void note_program_demand(int card, size_t bytes);

/* jobs.c */

struct job_terms {
    double cpu_seconds, gpu_seconds; /* expected, warm */
    double setup_seconds;            /* still to pay on top of the cold start, such as loading cuSOLVER */
    const sigset_t *signal_mask;     /* as in struct pace */
    bool borrows;                    /* threads that spin for the program's BLAS may be given the copying */
    bool must_offload;               /* an operand is in GPU memory */
};

/* engine_run, at the pace that the terms call for. If false, see why_no_engine. */
bool submit_job(const struct job_terms *terms, void (*job)(struct engine *, void *),
                void (*meanwhile)(void *), void *context);

/* Warns, once per process, that a device failed; gives the GPUs up after repeated failures. */
void note_device_failure(const char *routine, const char *cause);

/* Ends the program: the CPU cannot reach device memory, and returning would leave a wrong result. */
_Noreturn void abort_uncomputed(const char *routine, const char *cause);

/* tuning.c */

struct dense_operand {
    const void *data;
    size_t bytes; /* of its elements; 0 if there is no such operand */
};

static inline struct dense_operand dense_operand(struct matrix matrix, enum element element,
                                                 struct region extent)
{
    return (struct dense_operand){
        matrix.data, matrix.data ? (size_t)(extent.rows * extent.cols) * element_size(element) : 0};
}

/* After an offloaded call. Tuning begins with the first, so a program that offloads nothing notices nothing.
 */
void tune_host(const struct dense_operand operands[OPERAND_COUNT]);

/* allocations.c */

/* The CUDA hooks call this before the program first gets memory from CUDA. From then on calls of any
 * size are looked up with `locate`, which runs on the program's threads. */
void watch_allocations(struct placement (*locate)(const void *memory));

/* True once watch_allocations has been called. */
extern _Atomic bool watching_allocations;

/* MEMORY_PAGEABLE unless the hooks know better. */
struct placement locate_memory(const void *memory);
