#include "perfdb/text/number.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

locale_t c_locale(void)
{
    /* A static object: there is nothing to fail or to free. */
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

bool number_read(const char **cursor, double *value)
{
    int saved_errno = errno;
    char *end;
    double number = strtod_l(*cursor, &end, c_locale());
    errno = saved_errno;

    /* strtod also takes leading space, hexadecimal, inf and nan. */
    if (end == *cursor || (size_t)(end - *cursor) > strspn(*cursor, "0123456789+-.eE") ||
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
    locale_t previous = uselocale(c_locale());
    snprintf(result.text, sizeof result.text, "%.*g", digits < 17 ? digits : 17,
             __builtin_isfinite(value) ? value : 0);
    uselocale(previous);
    errno = saved_errno;
    return result;
}
