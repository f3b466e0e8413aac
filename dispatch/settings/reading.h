/* One reading of the config files and the environment: the values, their origins and the complaints. */
#pragma once

#include "dispatch/settings/table.h"

enum { MOST_WARNINGS = 16 };

/* In the order of reading: the later wins. */
enum config_owner { CONFIG_SITE, CONFIG_USER, CONFIG_COUNT };

struct origin {
    enum config_owner file;
    int line; /* 0 for the environment */
};

struct setting_source {
    char *text; /* the accepted value; NULL for the default */
    struct origin origin;
};

struct config_file {
    char *path; /* where it was looked for; NULL if nowhere */
    bool found;
};

/* Begins as {.values = default_settings}. */
struct reading {
    struct settings values;
    struct setting_source sources[SETTING_COUNT];
    struct config_file files[CONFIG_COUNT];
    bool skip_checked;
    int warning_count; /* only the first MOST_WARNINGS are kept */
    char *warnings[MOST_WARNINGS];
};

/* Takes in a config file's contents; messages name its path in reading->files. */
void reading_add_config(struct reading *reading, enum config_owner file, const char *bytes, size_t size);

/* Takes in the ULMS_* entries of a NULL-terminated list of NAME=value. */
void reading_add_environment(struct reading *reading, char *const *environment);

/* Takes in this process's config files and then its environment; none of them under set-user-id. */
void reading_add_process(struct reading *reading);

/* Warns of ULMS_SKIP's patterns that match no routine, once the routines are known and only once. */
void reading_check_skip(struct reading *reading);

/* A copy of the text, to be freed. A path is made absolute, since the program may change its directory. */
char *setting_value(const struct setting *row, const char *text);

void reading_clear(struct reading *reading);
