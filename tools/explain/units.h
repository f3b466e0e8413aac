/* Quantities for people to read. Use them in place: printf("%s", in_units(x, "B/s").text). */
#pragma once

#include "perfdb/text/number.h"

/* Three digits with an SI prefix, as in "1.25 ms" or "42 GB/s". */
struct number_text in_units(double value, const char *unit);
