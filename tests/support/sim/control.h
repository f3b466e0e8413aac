/* How a test steers the simulated device. The module exports `ulms_sim_control`; a test that opens the
 * module shares it with the engine. A test in another process sets these variables instead:
 *
 *   ULMSSIM_SEED=7             the order of operations
 *   ULMSSIM_MEMORY=64M         each card's capacity: bytes, K, M or G
 *   ULMSSIM_TAKEN=60M          the part of it that other processes hold
 *   ULMSSIM_PEERS=0            no peer links
 *   ULMSSIM_SPEEDS=1,0.25      what each card's properties promise, relative to an H100
 *   ULMSSIM_OPENBLAS=0         plain loops for kernels of every size
 *   ULMSSIM_EMULATION=quick    workstation cards that emulate double precision: quick, slow, or lossy,
 *                              which is quick but loses digits when a row's entries differ widely
 *   ULMSSIM_FAIL=copy:3        the third copy fails; append :lasting, :deferred or both. The kinds are
 *                              those of enum sim_operation, in lower case and without SIM_
 *   ULMSSIM_COUNTERS=path      struct sim_counters as JSON, written at exit
 *
 * A breach of the device table's contract, such as a copy out of bounds, aborts with a message. */
#pragma once

#include "devmem/backend/device.h"

enum sim_operation {
    SIM_ANY,
    SIM_COUNT,
    SIM_DESCRIBE,
    SIM_LOAD,
    SIM_OPEN,
    SIM_PREPARE,
    SIM_PEER,
    SIM_FREE_MEMORY,
    SIM_ALLOCATE,
    SIM_PIN,
    SIM_STREAM,
    SIM_EVENT,
    SIM_RECORD,
    SIM_WAIT,
    SIM_QUERY,
    SIM_DRAIN,
    SIM_COPY,
    SIM_PREFETCH,
    SIM_KERNEL,
    SIM_EXTENSION, /* any entry of the LAPACK, sparse and vector tables */
    SIM_OPERATION_COUNT
};

struct sim_fault {
    enum sim_operation operation;
    uint64_t nth; /* counted from 1, from when the fault is set; 0 for no fault */
    bool lasting; /* every later operation of the kind fails too */
    /* Only work on streams counts. It is accepted and then dropped, with all that follows it on its
     * stream until a drain, and all that waits for any of it; query and drain report the failure. */
    bool deferred;
};

enum sim_emulation { SIM_NO_EMULATION, SIM_QUICK, SIM_SLOW, SIM_LOSSY };

struct sim_config {
    uint64_t seed;
    size_t memory_bytes, taken_bytes;
    bool peers, openblas;
    double speeds[MAX_GPUS];
    enum sim_emulation emulation;
};

struct sim_counters {
    uint64_t operations[SIM_OPERATION_COUNT]; /* asked for; [SIM_ANY] is their sum */
    uint64_t faults;                          /* injected */
    uint64_t bytes_up, bytes_down, bytes_peer, bytes_local, bytes_prefetched;
    uint64_t bytes_unlinked; /* of bytes_peer, between cards whose link was not enabled */
    uint64_t kernels[MAX_GPUS];
    uint64_t flops, emulated_flops; /* of all kernels, and of the emulated ones */
    /* The library's own memory, not the program's. */
    uint64_t device_bytes[MAX_GPUS], peak_device_bytes[MAX_GPUS];
    uint64_t pinned_bytes, peak_pinned_bytes;
    uint64_t open_cards; /* bit c: card c */
    uint64_t pending;    /* copies, kernels and extension work that have not run */
};

struct sim_control {
    struct sim_config (*config)(void);
    /* The engine reads a card's properties once, when it starts; what is free may change at any time. */
    void (*configure)(const struct sim_config *config);
    void (*set_fault)(struct sim_fault fault);
    struct sim_counters (*counters)(void);
    /* Zeroes the totals, and lowers the peaks to what is held now. */
    void (*reset_counters)(void);
    const char *(*operation_name)(enum sim_operation operation);

    /* Makes host memory count as the program's own pinned, managed or device allocation. */
    void (*adopt)(void *memory, size_t bytes, struct placement placement);
    /* False unless an adopted allocation still starts there. */
    bool (*disown)(void *memory);
    /* For watch_allocations. */
    struct placement (*locate)(const void *memory);
};
