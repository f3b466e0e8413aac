/* The user's settings, as values. */
#pragma once

#include "devmem/backend/device.h"

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARN, LOG_LEVEL_INFO, LOG_LEVEL_DEBUG };
enum offload_mode { OFFLOAD_AUTO, OFFLOAD_ALWAYS, OFFLOAD_NEVER };
enum objective { OBJECTIVE_TIME, OBJECTIVE_ENERGY, OBJECTIVE_EDP };
enum fp64_mode { FP64_AUTO, FP64_NATIVE, FP64_EMULATED };
enum managed_mode { MANAGED_OFF, MANAGED_OBSERVE, MANAGED_ON };

struct device_list {
    bool none;     /* offload is then OFFLOAD_NEVER */
    int simulated; /* the N of sim:N, else 0 */
    int count;     /* of cards; 0 for all visible */
    int cards[MAX_GPUS];
};

struct settings {
    enum log_level log_level;
    double memory_percent;
    bool memory_percent_given;
    enum offload_mode offload;
    struct device_list devices;
    int64_t tile;                                    /* 0: the planner chooses */
    const char *report, *trace, *profile, *cpu_blas; /* NULL when unset */
    const char *tally, *config, *skip;               /* likewise */
    const char *predict; /* likewise; a built-in card's name, or else a profile's path */
    int threads;         /* 0 when unset */
    enum objective objective;
    bool reproducible;
    enum fp64_mode fp64;
    enum managed_mode managed;
    bool sync;
    bool host_tuning, start_early, resident;
    bool all_ranks;
};

/* Read from the environment and the config file on first use. Safe from any thread and after fork;
 * leaves errno alone. The values stay valid for ever, but settings_change puts others in their place. */
const struct settings *settings_get(void);

/* Whether ULMS_SKIP keeps this routine, such as "dgemm", on the CPU. */
bool settings_skips(const struct settings *settings, const char *routine);

/* Gives a setting another value for the whole process; NULL gives it back the one it began with. False if
 * there is no such setting or value, or if the setting cannot change. */
bool settings_change(const char *name, const char *text);

/* A setting's value as it was written, or else its default. NULL if there is no such setting. */
const char *settings_text(const char *name);

/* Has `listener` hear, once, of every setting that was or will be ignored, or has no effect. */
void settings_send_warnings(void (*listener)(const char *warning));
