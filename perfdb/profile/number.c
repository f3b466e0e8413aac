#include "perfdb/profile/number.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Most numbers in a profile are sizes, and a program's first large call waits for it to be read. */
static bool read_short_integer(const char **cursor, double *value)
{
    const char *at = *cursor;
    long long whole = 0;
    while (*at >= '0' && *at <= '9' && at - *cursor < 15)
        whole = 10 * whole + (*at++ - '0');
    if (at == *cursor || (*at != ' ' && *at != '\0'))
        return false;
    *cursor = at;
    *value = (double)whole;
    return true;
}

bool number_read(const char **cursor, double *value)
{
    if (read_short_integer(cursor, value))
        return true;
    int saved_errno = errno;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end = NULL;
    double number = plain ? strtod_l(*cursor, &end, plain) : 0;
    if (plain)
        freelocale(plain);
    errno = saved_errno;

    /* strtod also takes leading space, hexadecimal, inf and nan. */
    if (!end || end == *cursor || (size_t)(end - *cursor) > strspn(*cursor, "0123456789+-.eE") ||
        !__builtin_isfinite(number))
        return false;
    *cursor = end;
    *value = number;
    return true;
}

struct number_text number_write(double value, int digits)
{
    struct number_text result;
    int saved_errno = errno;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t previous = uselocale(plain);
    snprintf(result.text, sizeof result.text, "%.*g", digits < 17 ? digits : 17,
             __builtin_isfinite(value) ? value : 0);
    uselocale(previous);
    if (plain)
        freelocale(plain);
    errno = saved_errno;
    return result;
}
