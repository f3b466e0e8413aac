/* JSON strings that stay valid whatever the text. Numbers are perfdb/text/number.h's. */
#pragma once

#include <stdio.h>

/* Quotes and escapes; bytes that are not UTF-8 become U+FFFD. */
void json_write_string(FILE *out, const char *text);
