#include "tools/options/options.h"

#include "dispatch/settings/config_file.h"
#include "dispatch/settings/reading.h"

#include <ctype.h>
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

int usage_error(const char *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vwarnx(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'ulms %s%s--help'.\n", command, *command ? " " : "");
    return STATUS_USAGE;
}

const char *nearest_option(const char *typed, const char *help)
{
    static char nearest[64];
    const char *start = typed + strspn(typed, "-"), *name = strndupa(start, strcspn(start, "= "));
    const struct setting *row = strstr(help, "--SETTING") ? setting_nearest(name) : NULL;
    int least = row ? name_distance(name, row->name) : TOO_DISTANT;
    least = least < TOO_DISTANT ? least : TOO_DISTANT; /* the row's alias may be what is near */
    snprintf(nearest, sizeof nearest, "--%s", row ? row->name : "");
    for (char *letter = nearest; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower(*letter));
    for (const char *at = help; (at = strstr(at, "--")); at += 2) {
        char option[sizeof nearest];
        snprintf(option, sizeof option, "%.*s", (int)strspn(at, "-abcdefghijklmnopqrstuvwxyz0123456789"), at);
        int distance = option[2] ? name_distance(name, option + 2) : TOO_DISTANT;
        if (distance < least) {
            least = distance;
            memcpy(nearest, option, sizeof nearest);
        }
    }
    return nearest[2] && strcmp(nearest, typed) != 0 ? nearest : NULL;
}

int unknown_option(const char *command, const char *help, const char *typed)
{
    const char *nearest = nearest_option(typed, help);
    return nearest ? usage_error(command, "unknown option '%s'; did you mean %s?", typed, nearest)
                   : usage_error(command, "unknown option '%s'", typed);
}

int take_setting(const char *command, const char *help, char **argv)
{
    const char *equals = strchr(argv[0], '=');
    const char *option = equals ? strndupa(argv[0], equals - argv[0]) : argv[0];
    const struct setting *row = after_prefix(option, "--") ? setting_find(option + 2) : NULL;
    if (!row) {
        unknown_option(command, help, option);
        return 0;
    }
    const char *next = argv[1] && !after_prefix(argv[1], "--") ? argv[1] : "";
    /* true and false are programs too, so the last word of `run` is never a switch's value. */
    bool on = false, has_value = read_switch(next, &on) && (argv[2] || strcmp(command, "run") != 0);
    bool bare = !equals && strcmp(row->values, "on or off") == 0 && !has_value;
    const char *typed = trim(strdupa(equals ? equals + 1 : bare ? "on" : next));
    /* A bare --report is `run`'s own, so no other command may take the next word for its file. */
    if (!*typed || (!equals && strcmp(option, "--report") == 0)) {
        usage_error(command, "write %s=VALUE, where VALUE is %s", option, row->values);
        return 0;
    }
    char *value = setting_value(row, typed), name[64];
    struct settings scratch = default_settings;
    const char *hint = value ? row->parse(value, &scratch) : "";
    snprintf(name, sizeof name, "ULMS_%s", row->name);
    if (hint)
        usage_error(command, "%s \"%s\": expected %s%s%s", option, typed, row->values, *hint ? "; " : "",
                    hint);
    else
        setenv(name, value, 1);
    free(value);
    return hint ? 0 : equals || bare ? 1 : 2;
}
