#include "interpose/entry/arguments.h"

struct outgoing outgoing_copy(const struct arguments *arguments, int count)
{
    struct outgoing outgoing;
    memcpy(outgoing.floats, arguments->floats, sizeof outgoing.floats);
    for (int i = 0; i < MAX_WORDS; i++)
        outgoing.words[i] = i < count ? argument_word(arguments, i) : 1;
    return outgoing;
}

void outgoing_call(void *routine, const struct outgoing *outgoing)
{
    /* On Linux a variadic call fills the same registers and stack slots as a prototyped one. */
    void (*call)(double, double, double, double, ...) = routine;
    const double *f = outgoing->floats;
    const uintptr_t *w = outgoing->words;
    call(f[0], f[1], f[2], f[3], w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11],
         w[12], w[13], w[14], w[15], w[16], w[17], w[18], w[19], w[20], w[21], w[22], w[23], w[24], w[25]);
}
