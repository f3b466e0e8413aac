#include "dispatch/report/log.h"

#include "dispatch/report/output.h"
#include "perfdb/text/number.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool log_enabled(enum log_level level)
{
    return level <= settings_get()->log_level;
}

void log_message(enum log_level level, const char *format, ...)
{
    if (!log_enabled(level))
        return;
    int saved_errno = errno;
    char line[768] = "[ulms] ";
    size_t length = strlen(line);
    locale_t previous = uselocale(c_locale());
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    uselocale(previous);

    /* Quoted input can neither forge a line nor drive the terminal. */
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7F)
            line[length] = '?';
    line[length++] = '\n';
    output_write(STDERR_FILENO, line, length);
    errno = saved_errno;
}

static void log_warning(const char *text)
{
    log_message(LOG_LEVEL_WARN, "%s", text);
}

/* After the routines have been made known to the settings. */
__attribute__((constructor(102))) static void listen_to_settings(void)
{
    settings_send_warnings(log_warning);
}
