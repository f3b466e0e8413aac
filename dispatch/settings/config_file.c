#include "dispatch/settings/config_file.h"

#include "dispatch/settings/table.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_CONFIG = 1 << 20 };

static char *read_bounded(int file, size_t *size)
{
    struct stat status;
    if (fstat(file, &status) == 0 && status.st_size > LARGEST_CONFIG) {
        errno = EFBIG;
        return NULL;
    }
    char *bytes = malloc(LARGEST_CONFIG + 1);
    for (*size = 0; bytes && *size <= LARGEST_CONFIG;) {
        ssize_t count = read(file, bytes + *size, LARGEST_CONFIG + 1 - *size);
        if (count == 0)
            return bytes;
        if (count < 0 && errno != EINTR)
            break;
        *size += count > 0 ? count : 0;
    }
    int cause = *size > LARGEST_CONFIG ? EFBIG : errno;
    free(bytes);
    errno = cause;
    return NULL;
}

char *config_load(const char *path, size_t *size)
{
    /* Opening a pipe that nobody writes must not hang the program. */
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return NULL;
    fcntl(file, F_SETFL, 0);
    char *bytes = read_bounded(file, size);
    int cause = errno;
    close(file);
    errno = cause;
    return bytes;
}

/* Windows tools write UTF-16. `text` has room for twice the size. */
static bool from_utf16(const char *bytes, size_t *size, char *text)
{
    iconv_t converter = iconv_open("UTF-8//IGNORE", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    char *out = text;
    iconv(converter, (char **)&bytes, size, &out, &(size_t){2 * *size});
    iconv_close(converter);
    *size = out - text;
    return true;
}

/* Blanks include the no-break space, zero-width space and byte-order mark that pasting brings along. */
static size_t blank_length(const char *text)
{
    static const char *const wide[] = {"\u00A0", "\u200B", "\uFEFF"};
    for (size_t i = 0; i < sizeof wide / sizeof *wide; i++)
        if (strncmp(text, wide[i], strlen(wide[i])) == 0)
            return strlen(wide[i]);
    return *text && strchr(" \t\r\n\f\v\x1A", *text);
}

char *trim(char *text)
{
    while (blank_length(text))
        text += blank_length(text);
    char *end = text;
    for (char *at = text; *at;) {
        size_t blank = blank_length(at);
        at += blank ? blank : 1;
        if (!blank)
            end = at;
    }
    *end = '\0';
    return text;
}

static bool is_blank_or_comment(const char *text)
{
    return !*text || *text == '#' || *text == ';';
}

/* Strips quotes or a trailing comment, in place. */
static const char *read_value(char *text, struct config_line *line)
{
    static const char *const quotes[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201C", "\u201D"}, {"\u2018", "\u2019"}};
    bool spaced = blank_length(text);
    text = trim(text);
    for (size_t i = 0; i < sizeof quotes / sizeof *quotes; i++) {
        if (!after_prefix(text, quotes[i][0]))
            continue;
        text += strlen(quotes[i][0]);
        char *end = strstr(text, quotes[i][1]);
        if (!end)
            return "the closing quote is missing";
        if (!is_blank_or_comment(trim(end + strlen(quotes[i][1]))))
            return "there is text after the closing quote";
        *end = '\0';
        line->value = trim(text);
        return NULL;
    }
    /* A comment needs a blank before it, so that run#2.json stays a name. */
    char *end = text;
    while (*end && !(spaced && is_blank_or_comment(end))) {
        spaced = blank_length(end);
        end += spaced ? blank_length(end) : 1;
    }
    *end = '\0';
    line->value = trim(text);
    return NULL;
}

/* False if the line holds nothing to act on. */
static bool read_line(char *text, struct config_line *line)
{
    text = trim(text);
    if (is_blank_or_comment(text) || same_word(text, "[ulms]"))
        return false;
    if (after_prefix(text, "export") && blank_length(text + strlen("export")))
        text += strlen("export");
    char *separator = strpbrk(text, "=:");
    if (separator) {
        *separator = '\0';
        line->problem = read_value(separator + 1, line);
    } else {
        line->problem = "expected name = value";
    }
    line->name = trim(text);
    return true;
}

const char *config_parse(const char *bytes, size_t size, void (*visit)(const struct config_line *, void *),
                         void *context)
{
    char *text = calloc(2 * size + 1, 1);
    if (!text)
        return "out of memory";
    bool decoded = true;
    if (size >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0))
        decoded = from_utf16(bytes, &size, text);
    else
        memcpy(text, bytes, size);
    const char *problem = !decoded              ? "this system's iconv cannot read UTF-16; save it as UTF-8"
                          : strlen(text) < size ? "it is not text; save it as UTF-8"
                                                : NULL;

    int number = 0;
    for (char *next = text; !problem && *next;) {
        char *start = next;
        char *end = start + strcspn(start, "\r\n");
        next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
        *end = '\0';
        struct config_line line = {.number = ++number};
        if (read_line(start, &line))
            visit(&line, context);
    }
    free(text);
    return problem;
}
