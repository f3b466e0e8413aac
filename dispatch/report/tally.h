/* Totals for each routine. A tally holds no pointer, so the threads of one process, or
 * all the processes of a run, can count in the same mapping. */
#pragma once

#include "dispatch/report/report.h"
#include "dispatch/report/savings.h"
#include "dispatch/report/shapes.h"
#include "dispatch/report/timeline.h"

#include <limits.h>
#include <stdint.h>

enum { TALLY_ROUTINES = 512, TALLY_REASONS = 16 };

/* Of every call that might have been offloaded, without the calls that it made. Times are in nanoseconds. */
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

/* Of the program's own calls, with the calls that they made. */
enum called {
    CALLED_GPU_CALLS,
    CALLED_CPU_CALLS,
    CALLED_BYTES,
    CALLED_GPU_TIME,
    CALLED_CPU_TIME,
    CALLED_SAVED_TIME,
    CALLED_COUNT
};

/* Whoever first sets a slot's key, a hash of the text, then writes the text. */
struct tally_label {
    _Atomic uint64_t key;
    _Atomic bool written;
    char text[119];
};

struct tally_routine {
    struct tally_label name;
    _Atomic int64_t totals[TOTAL_COUNT], called[CALLED_COUNT];
    _Atomic int64_t forwarded_calls, forwarded_time;
    _Atomic unsigned gpus;
    struct tally_label reasons[TALLY_REASONS];
    _Atomic int64_t reason_calls[TALLY_REASONS]; /* as in `totals` */
    _Atomic int64_t reason_time[TALLY_REASONS];  /* as in `called` */
};

/* See struct predicted_change. */
struct tally_prediction {
    _Atomic bool named;
    char card[PATH_MAX]; /* empty without ULMS_PREDICT */
    struct savings savings;
    _Atomic int64_t starts, gpu_calls, gpu_time, busy_until;
};

struct tally {
    char signature[32];
    _Atomic bool simulated;
    _Atomic int processes;
    struct timeline timeline;
    struct tally_prediction prediction;
    struct shapes shapes;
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

/* The first value of ULMS_PREDICT that is not NULL stays. */
void tally_name_card(struct tally *tally, const char *card);

/* All but the time saved. */
void tally_count_prediction(struct tally *tally, const struct predicted_change *change);

/* The report's members from "time" on. */
void tally_write_json(const struct tally *tally, FILE *out);

/* What the program called, why that stayed on the CPU, and where the wall time went and might go. */
void tally_write_table(const struct tally *tally, FILE *out);

/* What to try next, if anything. */
void tally_write_advice(const struct tally *tally, FILE *out);
