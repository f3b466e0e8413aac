/* The way to the GPUs for every kind of call: whether to go, the cold start, and taking turns. */
#pragma once

#include "devmem/engine/engine.h"
#include "dispatch/settings/settings.h"
#include "perfdb/model/machine.h"

/* The model of this machine: a guess until the engine is ready, so ask again for each call. NULL, with
 * the reason, when no call can be offloaded (ULMS_OFFLOAD=never, no driver, after fork). */
const struct machine *gate_machine(const char **reason);

/* The same for the real GPUs, whatever ULMS_OFFLOAD says: starts the engine if need be, and waits. */
const struct machine *gate_started_machine(const char **reason);

struct bid {
    double cpu_seconds, gpu_seconds; /* predicted, warm */
    double setup_seconds;            /* still to pay on top of the cold start, such as loading cuSOLVER */
    bool decided;                    /* the caller has chosen the GPU, perhaps not for speed */
    bool must_offload;               /* an operand is in device memory */
};

/* NULL if the call should go to the GPUs now, and then the engine is ready; else why not. Honours
 * ULMS_OFFLOAD. A gain forgone because of the cold start or the set-up is remembered, and once such
 * gains would have paid for them the engine starts in the background, or a set-up is allowed. */
const char *gate_admit(const struct bid *bid);

/* The GPUs that are open, or that will be once the engine has started. */
unsigned gate_open_gpus(void);

/* Whether a gain is large enough to start the GPU for. */
bool gate_start_pays(const struct machine *machine, double gain_seconds);

/* Remembers a gain that was given up because the GPU had not been started. */
void gate_forgo(const struct machine *machine, double gain_seconds);

/* Whether a call of this m * n * k is too small to be worth planning. */
bool gate_is_small(double multiplications);

/* Begins the cold start without waiting for it. */
void gate_start(void);

/* The bytes that this process may use on machine->gpus[gpu] while nothing else is on the card. */
size_t gate_allowance(const struct machine *machine, int gpu);

/* engine_run for an admitted call; others can see how long they would wait. */
bool gate_run(const struct bid *bid, void (*job)(struct engine *, void *), void (*meanwhile)(void *),
              void *context);

/* Why the engine could not be had, or did not run a job. */
const char *gate_unavailable(void);

/* In a job: the device memory that this process may use on engine->gpus[gpu] now. */
size_t gate_budget(struct engine *engine, int gpu);

/* Warns, once per process, that a device failed; gives the GPUs up after repeated failures. */
void gate_device_failed(const char *routine, const char *cause);

/* Why a call whose only resident operands are managed should leave them to the CPU, or NULL. */
const char *gate_spares_managed(bool small);

/* True while the real LAPACK works on a call that was kept from the GPU. */
extern _Thread_local bool inside_cpu_lapack __attribute__((tls_model("initial-exec")));

/* Ends the program: the CPU cannot reach device memory, and returning would leave a wrong result. */
_Noreturn void gate_abandon(const char *routine, const char *cause);

/* Starts the engine if need be and waits for it. NULL if unavailable; see engine_trouble. */
struct engine *gate_engine(void);

/* The CUDA hooks call this before the program first gets memory from CUDA. From then on calls of any
 * size are looked up with `locate`, which runs on the program's threads. */
void gate_watch_allocations(struct placement (*locate)(const void *memory));

/* The hooks tell how much of a card the program's allocations need, whether or not they are on it yet. */
void gate_note_demand(int card, size_t bytes);

/* True once gate_watch_allocations has been called. */
extern _Atomic bool gate_watching;

/* MEMORY_PAGEABLE unless the hooks know better. */
struct placement gate_locate(const void *memory);

/* The size test: a call whose m * n * k is below this goes straight to the real routine. It is 0 until
 * the settings are read, and whenever every call must be seen. */
extern _Atomic uint64_t small_call_limit;

/* Reads the settings on first use and sets small_call_limit from them. */
const struct settings *gate_settings(void);
