/* The one table that defines every setting. */
#pragma once

#include "dispatch/settings/settings.h"

struct setting {
    const char *name, *alias; /* without the ULMS_ prefix */
    const char *values;       /* what it accepts, for people */
    const char *standard;     /* the default, for people */
    const char *help;
    /* Stores the value and returns NULL, or leaves the settings alone and returns a hint, perhaps "".
     * `text` is trimmed, not empty, and outlives the settings. */
    const char *(*parse)(const char *text, struct settings *settings);
    bool is_path;
};

enum { SETTING_COUNT = 18 };

extern const struct setting setting_table[SETTING_COUNT];
extern const struct settings default_settings;

/* Ignores letter case, a ULMS_ prefix and the difference between - and _. NULL if there is none. */
const struct setting *setting_find(const char *name);

/* The setting that a misspelt name most likely means, or NULL. */
const struct setting *setting_nearest(const char *name);

/* False unless the text is on, off or one of their synonyms. */
bool read_switch(const char *text, bool *value);

/* none, or a word for off. */
bool means_none(const char *text);

/* Rather than an absolute one, or a word that the setting knows. */
bool is_relative_path(const struct setting *row, const char *text);

/* Equality that ignores ASCII letter case, whatever the locale. */
bool same_word(const char *first, const char *second);

/* What follows `prefix` in `text`, ignoring letter case; NULL if it does not begin so. */
const char *after_prefix(const char *text, const char *prefix);
