#include "dispatch/settings/reading.h"

#include "dispatch/settings/config_file.h"
#include "dispatch/settings/skip.h"
#include "perfdb/profile/store.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* NULL without memory. */
__attribute__((format(printf, 1, 2))) static char *joined(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

/* Takes the message over. */
static void warn(struct reading *reading, struct origin origin, char *message)
{
    if (message && origin.line > 0) {
        char *located = joined("%s, line %d: %s", reading->files[origin.file].path, origin.line, message);
        free(message);
        message = located;
    }
    if (message && reading->warning_count++ < MOST_WARNINGS)
        reading->warnings[reading->warning_count - 1] = message;
    else
        free(message);
}

/* So that a folder's name is not read as a pattern. Takes the text over. */
static char *with_doubled_percents(char *text)
{
    char *doubled = malloc(2 * strlen(text) + 1), *to = doubled;
    for (const char *from = text; doubled && (*to++ = *from); from++)
        if (*from == '%')
            *to++ = '%';
    free(text);
    return doubled;
}

char *setting_value(const struct setting *row, const char *text)
{
    const char *home = secure_getenv("HOME");
    const char *in_home = NULL;
    for (const char *const *name = (const char *[]){"~/", "$HOME/", "${HOME}/", NULL}; *name && !in_home;
         name++)
        in_home = after_prefix(text, *name);
    if (in_home && home)
        return joined("%s/%s", home, in_home);
    if (!is_relative_path(row, text))
        return strdup(text);
    char *directory = getcwd(NULL, 0);
    if (directory && (row->traits & SETTING_PATTERN))
        directory = with_doubled_percents(directory);
    char *path = directory ? joined("%s/%s", directory, text) : strdup(text);
    free(directory);
    return path;
}

static void assign(struct reading *reading, const char *name, const char *text, struct origin origin)
{
    const struct setting *row = setting_find(name);
    if (!row) {
        const struct setting *nearest = setting_nearest(name);
        warn(reading, origin,
             nearest ? joined("unknown setting %.80s is ignored; did you mean ULMS_%s?", name, nearest->name)
                     : joined("unknown setting %.80s is ignored; 'ulms config' lists the settings", name));
        return;
    }
    if (origin.line > 0 && (row->traits & SETTING_FINDS_FILES)) {
        warn(reading, origin,
             joined("%s is ignored: only the environment can say where config files are", name));
        return;
    }
    char *kept = *text ? setting_value(row, text) : NULL;
    if (!kept)
        return;
    struct setting_source *source = &reading->sources[row - setting_table];
    const char *hint = row->parse(kept, &reading->values);
    if (hint) {
        warn(reading, origin,
             joined("%s=\"%.80s\" is ignored: expected %s%s%s; using %s", name, text, row->values,
                    *hint ? "; " : "", hint, source->text ? source->text : row->standard));
        free(kept);
        return;
    }
    free(source->text);
    *source = (struct setting_source){kept, origin};
}

struct file_reading {
    struct reading *reading;
    enum config_owner file;
};

static void add_line(const struct config_line *line, void *context)
{
    const struct file_reading *from = context;
    struct origin origin = {from->file, line->number};
    if (line->problem)
        warn(from->reading, origin, joined("\"%.80s\" is ignored: %s", line->name, line->problem));
    else
        assign(from->reading, line->name, line->value, origin);
}

static void refuse_config(struct reading *reading, enum config_owner file, const char *cause)
{
    warn(reading, (struct origin){0},
         joined("config file %s is ignored: %s", reading->files[file].path, cause));
}

void reading_add_config(struct reading *reading, enum config_owner file, const char *bytes, size_t size)
{
    const char *problem = config_parse(bytes, size, add_line, &(struct file_reading){reading, file});
    if (problem)
        refuse_config(reading, file, problem);
}

static void add_variable(struct reading *reading, const char *entry, bool aliases)
{
    char *name = strdup(entry);
    char *separator = name ? strchr(name, '=') : NULL;
    if (separator) {
        *separator = '\0';
        const struct setting *row = setting_find(name);
        bool is_alias = row && !same_word(name + strlen("ULMS_"), row->name);
        if (is_alias == aliases)
            assign(reading, name, trim(separator + 1), (struct origin){0});
    }
    free(name);
}

void reading_add_environment(struct reading *reading, char *const *environment)
{
    /* Aliases go first, so that the full name wins whatever the order of the environment. */
    for (int aliases = 1; aliases >= 0; aliases--)
        for (char *const *entry = environment; entry && *entry; entry++)
            if (strncmp(*entry, "ULMS_", strlen("ULMS_")) == 0)
                add_variable(reading, *entry, aliases);
}

static char *named_config_path(void)
{
    const char *value = secure_getenv("ULMS_CONFIG");
    char *copy = value ? strdup(value) : NULL;
    const char *text = copy ? trim(copy) : "";
    char *path = *text ? setting_value(setting_find("CONFIG"), text) : NULL;
    free(copy);
    return path;
}

static char *usual_config_path(void)
{
    const char *base = secure_getenv("XDG_CONFIG_HOME");
    if (base && *base == '/')
        return joined("%s/ulms/config", base);
    const char *home = secure_getenv("HOME");
    return home && *home == '/' ? joined("%s/.config/ulms/config", home) : NULL;
}

/* Takes the path over. Only a file that the user named has to exist. */
static void add_config_file(struct reading *reading, enum config_owner file, char *path, bool named)
{
    reading->files[file].path = path;
    if (!path)
        return;
    size_t size;
    char *bytes = config_load(path, &size);
    reading->files[file].found = bytes != NULL;
    if (bytes)
        reading_add_config(reading, file, bytes, size);
    else if (named || (errno != ENOENT && errno != ENOTDIR && errno != EACCES))
        refuse_config(reading, file, errno == EFBIG ? "it is larger than 1 MiB" : strerror(errno));
    else if (errno == EACCES && access(path, F_OK) == 0)
        refuse_config(reading, file, strerror(EACCES));
    free(bytes);
}

void reading_check_skip(struct reading *reading)
{
    if (reading->skip_checked || !skip_matches_a_routine)
        return;
    reading->skip_checked = true;
    struct origin origin = reading->sources[setting_find("SKIP") - setting_table].origin;
    const char *list = reading->values.skip;
    for (struct skip_pattern pattern; skip_next_idle_pattern(&list, &pattern);)
        warn(reading, origin, joined(SKIP_IDLE_WARNING, pattern.text));
}

void reading_add_process(struct reading *reading)
{
    if (getauxval(AT_SECURE))
        return;
    char *named = named_config_path();
    if (named && means_none(named)) {
        free(named);
    } else {
        const char *site = site_folder();
        add_config_file(reading, CONFIG_SITE, site ? joined("%s/config", site) : NULL, false);
        add_config_file(reading, CONFIG_USER, named ? named : usual_config_path(), named);
    }
    reading_add_environment(reading, environ);
    settings_reconcile(&reading->values);
    reading_check_skip(reading);
}

void reading_clear(struct reading *reading)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        free(reading->sources[i].text);
    for (int i = 0; i < MOST_WARNINGS; i++)
        free(reading->warnings[i]);
    for (int i = 0; i < CONFIG_COUNT; i++)
        free(reading->files[i].path);
    *reading = (struct reading){.values = default_settings};
}
