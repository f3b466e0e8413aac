#include "perfdb/text/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool file_read_start(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

double file_number(const char *folder, const char *name, const char *label)
{
    char text[PATH_MAX];
    FILE *file = snprintf(text, sizeof text, "%s/%s", folder, name) < PATH_MAX ? fopen(text, "re") : NULL;
    if (!file)
        return 0;
    long long number = 0;
    while (!number && fgets(text, sizeof text, file))
        if (strncmp(text, label, strlen(label)) == 0)
            number = strtoll(text + strlen(label), NULL, 10);
    fclose(file);
    return (double)number;
}

bool text_field(const char *text, const char *name, char *value, size_t size)
{
    for (const char *at = strstr(text, name); at; at = strstr(at + 1, name)) {
        const char *rest = at + strlen(name);
        rest += strspn(rest, " \t");
        if ((at != text && at[-1] != '\n') || *rest != ':')
            continue;
        rest += 1 + strspn(rest + 1, " \t");
        snprintf(value, size, "%.*s", (int)strcspn(rest, "\n"), rest);
        return true;
    }
    return false;
}
