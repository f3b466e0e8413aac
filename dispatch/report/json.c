#include "dispatch/report/json.h"

#include <stdbool.h>

/* The length of the well-formed multi-byte UTF-8 sequence at `bytes`, or 0. */
static int sequence_length(const unsigned char *bytes)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return 0;
    int length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    unsigned code = bytes[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

void json_write_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int length = sequence_length(at);
        if (length)
            fwrite(at, 1, length, out);
        else if (*at == '"' || *at == '\\')
            fprintf(out, "\\%c", *at);
        else if (*at < ' ' || *at >= 0x80)
            fprintf(out, "\\u%04x", *at < ' ' ? *at : 0xFFFD);
        else
            fputc(*at, out);
        at += length ? length : 1;
    }
    fputc('"', out);
}
