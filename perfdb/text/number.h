/* Decimal numbers that read and write the same whatever the program's locale. All keep errno. */
#pragma once

#include <locale.h>
#include <stdbool.h>

locale_t c_locale(void);

/* Reads a finite decimal number such as 12, -0.5 or 4e-6 at *cursor, and moves the cursor past it. False,
 * with nothing changed, if none starts exactly there. */
bool number_read(const char **cursor, double *value);

struct number_text {
    char text[32];
};

/* Like %.*g, and valid in JSON: what is not finite becomes 0.
 * Use it in place: printf("%s", number_write(x, 6).text). */
struct number_text number_write(double value, int digits);
