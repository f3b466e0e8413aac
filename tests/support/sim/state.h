/* What the simulator's own files share. One lock guards all of it. */
#pragma once

#include "tests/support/sim/sim.h"

struct sim_state {
    struct sim_config config;
    struct sim_counters counters;
    uint64_t random;
};

extern struct sim_state sim;

/* The first lock reads the environment. */
void sim_lock(void);
void sim_unlock(void);

/* control.c, under the lock. */
enum verdict { VERDICT_RUN, VERDICT_REFUSE, VERDICT_DROP };
enum verdict judge_operation(enum sim_operation operation);
uint64_t random_below(uint64_t limit);

/* memory.c */
enum device_status memory_free(struct device *device, size_t *bytes);
enum device_status memory_allocate(struct device *device, size_t bytes, void **memory);
void memory_release(struct device *device, void *memory);
enum device_status memory_pin(struct device *device, void *memory, size_t bytes);
void memory_unpin(struct device *device, void *memory);
struct placement memory_locate(struct device *device, const void *memory, size_t bytes);
void memory_adopt(void *memory, size_t bytes, struct placement placement);
bool memory_disown(void *memory);

/* streams.c */
enum device_status stream_create(struct device *device, struct stream **stream);
enum device_status event_create(struct device *device, struct event **event);
enum device_status event_record(struct device *device, struct stream *stream, struct event *event);
enum device_status event_wait(struct device *device, struct stream *stream, struct event *event);
enum device_status event_query(struct device *device, struct event *event);
enum device_status stream_drain(struct device *device, struct stream *stream);
enum device_status card_drain(struct device *device);
/* Under the lock: runs the work on a card, as CUDA does before it frees memory. */
void streams_finish(int card);

/* report.c */
const char *last_error_text(void);
const char *operation_name(enum sim_operation operation);
void counters_write(const struct sim_counters *counters, const char *path);

/* openblas.c: false if OpenBLAS is absent or the call does not fit its integers. */
bool openblas_compute(const struct call *call);
