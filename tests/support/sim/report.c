/* Errors and counters as text. */
#include "tests/support/sim/state.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local char last_error[160];

const char *last_error_text(void)
{
    return last_error[0] ? last_error : "an injected failure on another thread";
}

enum device_status sim_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return DEVICE_FAILED;
}

void sim_misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    fprintf(stderr, "simulated device misused: %s\n", last_error);
    abort();
}

const char *operation_name(enum sim_operation operation)
{
    static const char *const names[SIM_OPERATION_COUNT] = {
        "any",         "count",    "describe", "load",     "open",   "prepare",  "peer",
        "free_memory", "allocate", "pin",      "stream",   "event",  "record",   "wait",
        "query",       "drain",    "copy",     "prefetch", "kernel", "extension"};
    return names[operation];
}

static void write_number(FILE *file, const char *name, uint64_t value)
{
    fprintf(file, ",\n\"%s\": %" PRIu64, name, value);
}

static void write_per_card(FILE *file, const char *name, const uint64_t values[MAX_GPUS])
{
    fprintf(file, ",\n\"%s\": [", name);
    for (int card = 0; card < MAX_GPUS; card++)
        fprintf(file, "%s%" PRIu64, card ? ", " : "", values[card]);
    fputc(']', file);
}

void counters_write(const struct sim_counters *counters, const char *path)
{
    FILE *file = fopen(path, "we");
    if (!file) {
        perror(path);
        return;
    }
    fputs("{\"operations\": {", file);
    for (enum sim_operation operation = 0; operation < SIM_OPERATION_COUNT; operation++)
        fprintf(file, "%s\"%s\": %" PRIu64, operation ? ", " : "", operation_name(operation),
                counters->operations[operation]);
    fputc('}', file);
    write_number(file, "faults", counters->faults);
    write_number(file, "bytes_up", counters->bytes_up);
    write_number(file, "bytes_down", counters->bytes_down);
    write_number(file, "bytes_peer", counters->bytes_peer);
    write_number(file, "bytes_local", counters->bytes_local);
    write_number(file, "bytes_prefetched", counters->bytes_prefetched);
    write_number(file, "bytes_unlinked", counters->bytes_unlinked);
    write_per_card(file, "kernels", counters->kernels);
    write_number(file, "flops", counters->flops);
    write_number(file, "emulated_flops", counters->emulated_flops);
    write_per_card(file, "device_bytes", counters->device_bytes);
    write_per_card(file, "peak_device_bytes", counters->peak_device_bytes);
    write_number(file, "pinned_bytes", counters->pinned_bytes);
    write_number(file, "peak_pinned_bytes", counters->peak_pinned_bytes);
    write_number(file, "open_cards", counters->open_cards);
    write_number(file, "pending", counters->pending);
    fputs("}\n", file);
    fclose(file);
}
