/* What the simulated module's extension tables build on. Device memory is host memory, so work reads
 * and writes it directly. Every function is safe from any thread. */
#pragma once

#include "tests/support/sim/control.h"

struct device {
    int card;
    bool prepared;
    int64_t emulated_from;
    void *workspace;
};

/* Keeps the message for error_text. Returns DEVICE_FAILED. */
enum device_status sim_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The library broke the table's contract. Aborts, because an error would only send the call to the CPU. */
_Noreturn void sim_misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Counts an operation that takes no stream, and fails it if the test asked for that. */
enum device_status sim_attempt(enum sim_operation operation);

/* Counts an operation and defers it: `run` gets a copy of `arguments` at some time after the stream's
 * earlier work, or never if a failure drops it. It runs under the simulator's lock, so of these
 * functions it may call only sim_misuse, sim_openblas and sim_compute. */
enum device_status sim_enqueue(struct device *device, struct stream *stream, enum sim_operation operation,
                               void (*run)(void *arguments), const void *arguments, size_t size);

/* Misuse unless the bytes lie in one allocation that is on the device's card, or managed. */
void sim_check_range(const struct device *device, const void *memory, size_t bytes, const char *what);

/* The same for a matrix, whose alignment and leading dimension are checked too. */
void sim_check_matrix(const struct device *device, struct matrix matrix, enum element element, int64_t rows,
                      int64_t cols, const char *what);

/* A symbol such as "dgetrf_" from an OpenBLAS with 32-bit integers, opened on first use; NULL if absent. */
void *sim_openblas(const char *symbol);

/* Computes a call now, reading only what the reference BLAS reads. */
void sim_compute(const struct call *call);
