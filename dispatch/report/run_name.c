#include "dispatch/report/run_name.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *open_process_file(long pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", pid, name);
    return fopen(path, "re");
}

/* Whether the process was started with the variable set. An `export` in a running shell does not show. */
static bool started_with(long pid, const char *variable)
{
    FILE *file = open_process_file(pid, "environ");
    if (!file)
        return false;
    char *entry = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getdelim(&entry, &capacity, '\0', file) > 0)
        found = strncmp(entry, variable, strlen(variable)) == 0 && entry[strlen(variable)] == '=';
    free(entry);
    fclose(file);
    return found;
}

/* A field of /proc/PID/stat, numbered as in proc(5); 0 if unknown. */
static long process_field(long pid, int field)
{
    FILE *file = open_process_file(pid, "stat");
    if (!file)
        return 0;
    char line[512];
    const char *at = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    for (int passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtol(at, NULL, 10) : 0;
}

void run_name(const char *variable, char name[RUN_NAME_BYTES])
{
    enum { PARENT_FIELD = 4, START_TIME_FIELD = 22 };
    long first = getpid();
    for (long parent = getppid(); parent > 0 && started_with(parent, variable);) {
        first = parent;
        parent = process_field(parent, PARENT_FIELD);
    }
    snprintf(name, RUN_NAME_BYTES, "%ld-%ld", first, process_field(first, START_TIME_FIELD));
}
