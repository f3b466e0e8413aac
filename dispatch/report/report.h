/* Per-routine totals, written at exit when ULMS_REPORT is set. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum route { ROUTE_CPU, ROUTE_GPU, ROUTE_HYBRID };

struct outcome {
    const char *routine; /* plain lower-case name, in static storage */
    enum route route;    /* a hybrid call counts among gpu_calls, and in hybrid_calls as well */
    const char *reason;  /* why the CPU; in static storage */
    bool recovered;      /* a device failed and the CPU finished the call */
    unsigned gpus;       /* bit g: logical device g took part */
    double seconds;
    double nested_seconds;        /* of reported calls that this one made, which `seconds` leaves out */
    bool forwarded;               /* the routine is never offloaded, only timed */
    double predicted_seconds;     /* for the route taken; 0 if there was no prediction */
    double predicted_cpu_seconds; /* likewise */
    double bytes_up, bytes_down, bytes_peer;
    double bytes_reused; /* of inputs that were on the GPU already */
};

/* Counts the call and logs it: offloads at INFO, the rest at DEBUG. `shape` is for the log line, as in
 * "m=4 n=5 k=6", and may be NULL unless log_enabled(LOG_LEVEL_INFO). */
void report_call(const struct outcome *outcome, const char *shape);

/* The sum of this thread's reported times, so that a call can leave out those nested in it. */
extern _Thread_local double reported_seconds __attribute__((tls_model("initial-exec")));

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
