/* Per-routine totals, written at exit when ULMS_REPORT is set. */
#pragma once

#include "devmem/types/call.h"

#include <stdio.h>

enum route { ROUTE_CPU, ROUTE_GPU, ROUTE_HYBRID };

enum { SHAPE_SIZES = 4 };

/* A call's arguments for `ulms explain`. Sizes that it does not take are 0, and so are the usual options. */
struct call_shape {
    int64_t sizes[SHAPE_SIZES];
    char job, side;
};

static inline struct call_shape shape_of_product(const struct call *call)
{
    return (struct call_shape){
        {family_has_triangular_output(call->family) ? 0 : call->m, call->n, call->side ? 0 : call->k},
        .side = call->side == 'R' ? 'R' : 0};
}

/* Of any number of calls. */
struct spending {
    double cpu_seconds, gpu_seconds, saved_seconds, bytes;
};

struct outcome {
    const char *routine; /* plain lower-case name, in static storage */
    enum route route;    /* a hybrid call counts among gpu_calls, and in hybrid_calls as well */
    const char *reason;  /* why the CPU; in static storage */
    bool recovered;      /* a device failed and the CPU finished the call */
    unsigned gpus;       /* bit g: logical device g took part */
    double seconds;
    struct spending nested; /* by reported calls that this one made, which the rest leaves out */
    bool inner;             /* another reported call made this one, not the program */
    bool forwarded;         /* such a call is never offloaded, only timed */
    struct call_shape shape;
    double predicted_seconds;     /* for the route taken; 0 if there was no prediction */
    double predicted_cpu_seconds; /* likewise */
    double bytes_up, bytes_down, bytes_peer;
    double bytes_reused; /* of inputs that were on the GPU already */
};

/* A reason. A report that holds it points to ULMS_PREDICT. */
extern const char no_driver[];

static inline const char *reason_of(const struct outcome *outcome)
{
    return outcome->reason || !outcome->forwarded ? outcome->reason : "the routine is never offloaded";
}

static inline struct spending own_spending(const struct outcome *outcome)
{
    double bytes = outcome->bytes_up + outcome->bytes_down + outcome->bytes_peer;
    if (outcome->route == ROUTE_CPU)
        return (struct spending){outcome->seconds, .bytes = bytes};
    double saved = outcome->predicted_cpu_seconds > 0 ? outcome->predicted_cpu_seconds - outcome->seconds : 0;
    return (struct spending){0, outcome->seconds, saved, bytes};
}

static inline struct spending spending_plus(struct spending sum, double times, struct spending part)
{
    return (struct spending){sum.cpu_seconds + times * part.cpu_seconds,
                             sum.gpu_seconds + times * part.gpu_seconds,
                             sum.saved_seconds + times * part.saved_seconds, sum.bytes + times * part.bytes};
}

static inline double spending_seconds(struct spending spending)
{
    return spending.cpu_seconds + spending.gpu_seconds;
}

/* Counts the call and logs it: offloads at INFO, the rest at DEBUG. `shape` is for the log line, as in
 * "m=4 n=5 k=6", and may be NULL unless log_enabled(LOG_LEVEL_INFO). */
void report_call(const struct outcome *outcome, const char *shape);

/* What the card of ULMS_PREDICT would have changed since the last such news. Times are in nanoseconds. */
struct predicted_change {
    int64_t saved_time; /* of the process's wall time */
    int64_t starts, gpu_calls, gpu_time;
    int64_t busy_time; /* for which the process would have to wait for a start, if it ended now */
};

void report_prediction(const struct predicted_change *change);

/* Whether anyone wants calls counted. Once this has been asked, the process writes its report at exit
 * even if it counts nothing. */
bool report_wanted(void);

/* Whether calls are counted or logged, and so must be timed. */
bool calls_are_reported(void);

/* Forgets what this process has counted, and counts from now on even if no report was asked for. */
void report_restart(void);

/* What the JSON report would hold now, to be freed. NULL if nothing is being counted, or without memory. */
char *report_json(void);

/* Likewise, the table. */
char *report_text(void);

/* Further content for the report. Both writers run at exit, or for report_json, in the C locale. */
struct report_section {
    const char *name;               /* its key in the JSON object */
    void (*write_json)(FILE *out);  /* one JSON value */
    void (*write_table)(FILE *out); /* whole lines, each beginning "[ulms] " */
    struct report_section *next;    /* the report's own */
};

/* Add each section once, from static storage. A forked child's report leaves its parent's sections out. */
void report_add_section(struct report_section *section);
