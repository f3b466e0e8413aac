/* The cards that ULMS_PREDICT knows by name, with NVIDIA's nominal figures. */
#pragma once

#include "devmem/backend/device.h"

// clang-format off
/*    name     capability multi-      boost FP32 over memory  L2   memory  PCIe
 *                        processors  GHz   FP64      GiB     MiB  GB/s    generation */
#define BUILTIN_CARDS(X) \
    X(h100,     9, 0,     132,        1.98,  2,        80,    50,  3350,   5) \
    X(h200,     9, 0,     132,        1.98,  2,       140,    50,  4800,   5) \
    X(a100,     8, 0,     108,        1.41,  2,        80,    40,  2039,   4) \
    X(v100,     7, 0,      80,        1.53,  2,        32,     6,   900,   3) \
    X(l40s,     8, 9,     142,        2.52, 64,        45,    96,   864,   4) \
    X(l4,       8, 9,      58,        2.04, 64,        22,    48,   300,   4) \
    X(t4,       7, 5,      40,        1.59, 32,        15,     4,   320,   3) \
    X(rtx3090,  8, 6,      82,        1.70, 64,        24,     6,   936,   4) \
    X(rtx4090,  8, 9,     128,        2.52, 64,        24,    72,  1008,   4) \
    X(rtx5090, 12, 0,     170,        2.41, 64,        32,    96,  1792,   5)
// clang-format on

#define CARD_NAME_IN_LIST(name, ...) #name ", "
#define BUILTIN_CARD_NAMES BUILTIN_CARDS(CARD_NAME_IN_LIST)

/* NULL unless the name is one of these, in any letter case. The properties hold it in lower case. */
const struct device_properties *builtin_card_find(const char *name);
