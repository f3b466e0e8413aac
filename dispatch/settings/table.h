/* The one table that defines every setting. */
#pragma once

#include "dispatch/settings/settings.h"

enum setting_trait {
    SETTING_PATH = 1,
    SETTING_PATTERN = 2,     /* a path in which % has a meaning */
    SETTING_FINDS_FILES = 4, /* needed before any config file is read, so none can set it */
    SETTING_CHANGEABLE = 8,  /* while the program runs */
    SETTING_OR_NAME = 16,    /* a path only if it holds a / or a dot */
};

struct setting {
    const char *name, *alias; /* without the ULMS_ prefix */
    const char *values;       /* what it accepts, for people */
    const char *standard;     /* the default, for people */
    const char *help;
    /* Stores the value and returns NULL, or leaves the settings alone and returns a hint, perhaps "".
     * `text` is trimmed, not empty, and outlives the settings. */
    const char *(*parse)(const char *text, struct settings *settings);
    unsigned traits;
};

enum { SETTING_COUNT = 24 };

extern const struct setting setting_table[SETTING_COUNT];
extern const struct settings default_settings;

/* Ignores letter case, a ULMS_ prefix and the difference between - and _. NULL if there is none. */
const struct setting *setting_find(const char *name);

/* How far a typed word is from a name: the letters to change, or 1 if it is the name's beginning. */
int name_distance(const char *typed, const char *name);

enum { TOO_DISTANT = 3 };

/* The setting that a misspelt name most likely means, or NULL. */
const struct setting *setting_nearest(const char *name);

/* Lets the settings that bear on each other do so, once all are parsed. */
void settings_reconcile(struct settings *settings);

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
