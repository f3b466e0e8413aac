/* Totals for each routine. A tally holds no pointer, so the threads of one process, or
 * all the processes of a run, can count in the same mapping. */
#pragma once

#include "dispatch/report/report.h"
#include "dispatch/report/timeline.h"

#include <stdint.h>

enum { TALLY_ROUTINES = 512, TALLY_REASONS = 16 };

/* Times are in nanoseconds. */
enum total {
    TOTAL_GPU_CALLS,
    TOTAL_CPU_CALLS,
    TOTAL_HYBRID_CALLS,
    TOTAL_RECOVERED_CALLS,
    TOTAL_BYTES_UP,
    TOTAL_BYTES_DOWN,
    TOTAL_BYTES_PEER,
    TOTAL_BYTES_REUSED,
    TOTAL_GPU_TIME,
    TOTAL_CPU_TIME,
    TOTAL_PREDICTED_GPU_TIME,
    TOTAL_PREDICTED_CPU_TIME,
    TOTAL_SAVED_TIME,
    TOTAL_COUNT
};

/* Whoever first sets a slot's key, a hash of the text, then writes the text. */
struct tally_label {
    _Atomic uint64_t key;
    _Atomic bool written;
    char text[119];
};

struct tally_routine {
    struct tally_label name;
    _Atomic int64_t totals[TOTAL_COUNT];
    _Atomic unsigned gpus;
    _Atomic bool forwarded;
    struct tally_label reasons[TALLY_REASONS];
    _Atomic int64_t reason_calls[TALLY_REASONS];
};

struct tally {
    char signature[32];
    _Atomic bool simulated;
    _Atomic int processes;
    struct timeline timeline;
    struct tally_routine routines[TALLY_ROUTINES];
};

/* An empty tally in the given empty file, or in private memory if `file` is -1. NULL on failure. */
struct tally *tally_create(int file);

/* The tally in a file made by tally_create; NULL if the file is anything else. */
struct tally *tally_open(const char *path);

void tally_close(struct tally *tally);

/* Zeroes the totals, and counts the wall time from this moment. */
void tally_restart(struct tally *tally, int64_t moment);

/* For a call that has just ended. */
void tally_count(struct tally *tally, const struct outcome *outcome);

/* The members "time", "routines" and "forwarded" of the report. */
void tally_write_json(const struct tally *tally, FILE *out);

/* The routines, slowest first, their reasons for staying on the CPU, and where the wall time went. */
void tally_write_table(const struct tally *tally, FILE *out);
