/* Enough of libcuda.so.1 to be asked for its version, ULMSTEST_DRIVER, and for its cards' compute
 * capabilities, which ULMSTEST_CARDS lists as in "90 70". */
#include <stdlib.h>
#include <string.h>

int cuInit(unsigned flags);
int cuDriverGetVersion(int *version);
int cuDeviceGet(int *card, int ordinal);
int cuDeviceGetAttribute(int *value, int attribute, int card);

enum { CAPABILITY_MAJOR = 75, LETTERS_PER_CARD = 3 };

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

int cuInit(unsigned flags)
{
    return flags != 0;
}

int cuDriverGetVersion(int *version)
{
    *version = (int)strtol(variable("ULMSTEST_DRIVER"), NULL, 10);
    return 0;
}

int cuDeviceGet(int *card, int ordinal)
{
    *card = ordinal;
    return (size_t)ordinal * LETTERS_PER_CARD >= strlen(variable("ULMSTEST_CARDS"));
}

int cuDeviceGetAttribute(int *value, int attribute, int card)
{
    *value = variable("ULMSTEST_CARDS")[card * LETTERS_PER_CARD + (attribute != CAPABILITY_MAJOR)] - '0';
    return 0;
}
