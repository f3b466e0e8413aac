#include "perfdb/builtin/cards.h"

#include "perfdb/text/number.h"

#include <strings.h>

#define PROPERTIES(card, major_, minor_, processors, ghz, ratio, gib, l2_mib, bandwidth, pcie) \
    {.name = #card, \
     .major = (major_), \
     .minor = (minor_), \
     .multiprocessors = (processors), \
     .clock_hz = 1e9 * (ghz), \
     .single_to_double_ratio = (ratio), \
     .memory_bytes = (size_t)(gib) << 30, \
     .l2_bytes = (size_t)(l2_mib) << 20, \
     .memory_bandwidth = 1e9 * (bandwidth), \
     .link_bandwidth = 31.5e9 / 16 * (1 << (pcie)), \
     .numa_node = -1},

const struct device_properties *builtin_card_find(const char *name)
{
    static const struct device_properties cards[] = {BUILTIN_CARDS(PROPERTIES)};
    for (size_t i = 0; i < sizeof cards / sizeof *cards; i++)
        if (strcasecmp_l(name, cards[i].name, c_locale()) == 0)
            return &cards[i];
    return NULL;
}
