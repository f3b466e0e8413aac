#include "dispatch/settings/settings.h"

#include "dispatch/settings/config_file.h"
#include "dispatch/settings/reading.h"
#include "dispatch/settings/skip.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first reading with some settings changed. Threads may hold on to its values, so it is never freed, but
 * is used again when the same changes recur. */
struct variant {
    struct settings values;
    char *changes[SETTING_COUNT]; /* NULL where there is none */
    struct variant *next;
};

static struct reading *_Atomic first_reading;
static struct variant *_Atomic variants, *_Atomic current_variant;

static void (*_Atomic warning_listener)(const char *warning);

static void announce_warnings(void)
{
    static atomic_flag announced = ATOMIC_FLAG_INIT;
    struct reading *reading = first_reading;
    if (!reading || !warning_listener || atomic_flag_test_and_set(&announced))
        return;
    /* Another library's constructor may have had the settings read before the routines were known. */
    reading_check_skip(reading);
    for (int i = 0; i < reading->warning_count && i < MOST_WARNINGS; i++)
        warning_listener(reading->warnings[i]);
    if (reading->warning_count > MOST_WARNINGS) {
        char rest[80];
        snprintf(rest, sizeof rest, "%d more problems with the settings are not shown",
                 reading->warning_count - MOST_WARNINGS);
        warning_listener(rest);
    }
}

void settings_send_warnings(void (*listener)(const char *warning))
{
    warning_listener = listener;
    announce_warnings();
}

/* Threads that arrive together each read for themselves and the first to finish wins, so there is no
 * lock for a fork to leave held. */
static const struct settings *read_and_publish(void)
{
    struct reading *mine = malloc(sizeof *mine);
    if (!mine)
        return &default_settings;
    *mine = (struct reading){.values = default_settings};
    reading_add_process(mine);

    struct reading *first = NULL;
    if (!atomic_compare_exchange_strong(&first_reading, &first, mine)) {
        reading_clear(mine);
        free(mine);
        return &first->values;
    }
    announce_warnings();
    return &mine->values;
}

const struct settings *settings_get(void)
{
    const struct variant *variant = current_variant;
    if (variant)
        return &variant->values;
    const struct reading *reading = first_reading;
    if (reading)
        return &reading->values;
    int saved_errno = errno;
    const struct settings *settings = read_and_publish();
    errno = saved_errno;
    return settings;
}

static bool same_changes(const struct variant *a, const struct variant *b)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        if (a->changes[i] != b->changes[i] &&
            (!a->changes[i] || !b->changes[i] || strcmp(a->changes[i], b->changes[i]) != 0))
            return false;
    return true;
}

static bool was_skipped_before(const struct variant *variant, const struct skip_pattern *pattern)
{
    for (const struct variant *earlier = variant->next; earlier; earlier = earlier->next)
        if (skip_has_pattern(earlier->values.skip, pattern))
            return true;
    return skip_has_pattern(first_reading->values.skip, pattern);
}

static void warn_of_new_idle_patterns(const struct variant *variant)
{
    const char *list = variant->values.skip;
    for (struct skip_pattern pattern; warning_listener && skip_next_idle_pattern(&list, &pattern);) {
        char warning[sizeof SKIP_IDLE_WARNING + sizeof pattern.text];
        snprintf(warning, sizeof warning, SKIP_IDLE_WARNING, pattern.text);
        if (!was_skipped_before(variant, &pattern))
            warning_listener(warning);
    }
}

/* The variant with these changes, of which only the one at `row` is new. NULL if that is refused. */
static struct variant *find_variant(const struct variant *wanted, int row)
{
    for (struct variant *known = variants; known; known = known->next)
        if (same_changes(known, wanted))
            return known;
    struct variant *variant = malloc(sizeof *variant);
    if (!variant)
        return NULL;
    *variant = *wanted;
    variant->values = first_reading->values;
    bool accepted = !wanted->changes[row] || (variant->changes[row] = strdup(wanted->changes[row]));
    for (int i = 0; i < SETTING_COUNT && accepted; i++)
        accepted = !variant->changes[i] || !setting_table[i].parse(variant->changes[i], &variant->values);
    if (!accepted) {
        free(variant->changes[row]);
        free(variant);
        return NULL;
    }
    settings_reconcile(&variant->values);
    variant->next = variants;
    while (!atomic_compare_exchange_weak(&variants, &variant->next, variant))
        continue;
    warn_of_new_idle_patterns(variant);
    return variant;
}

static bool change(int row, char *text)
{
    struct variant *current = current_variant, *changed;
    do {
        struct variant wanted = {0};
        if (current)
            memcpy(wanted.changes, current->changes, sizeof wanted.changes);
        wanted.changes[row] = text;
        changed = find_variant(&wanted, row);
    } while (changed && !atomic_compare_exchange_strong(&current_variant, &current, changed));
    return changed;
}

bool settings_change(const char *name, const char *text)
{
    const struct setting *row = setting_find(name);
    settings_get();
    if (!row || !(row->traits & SETTING_CHANGEABLE) || !first_reading)
        return false;
    if (!text)
        return change((int)(row - setting_table), NULL);
    char *copy = strdup(text), *trimmed = copy ? trim(copy) : NULL;
    bool changed = trimmed && *trimmed && change((int)(row - setting_table), trimmed);
    free(copy);
    return changed;
}

const char *settings_text(const char *name)
{
    const struct setting *row = setting_find(name);
    settings_get();
    if (!row || !first_reading)
        return NULL;
    const struct variant *variant = current_variant;
    const char *changed = variant ? variant->changes[row - setting_table] : NULL;
    const char *first = first_reading->sources[row - setting_table].text;
    return changed ? changed : first ? first : row->standard;
}
