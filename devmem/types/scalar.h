/* Between a struct scalar and one element in memory. */
#pragma once

#include "devmem/types/call.h"

#include <string.h>

/* Room for an element of any type. */
struct element_slot {
    _Alignas(16) double parts[2];
};

static inline struct scalar scalar_load(const void *from, enum element element)
{
    if (element == ELEMENT_S || element == ELEMENT_C) {
        float parts[2] = {0};
        memcpy(parts, from, element_size(element));
        return (struct scalar){parts[0], parts[1]};
    }
    struct scalar value = {0};
    memcpy(&value, from, element_size(element));
    return value;
}

static inline void scalar_store(void *to, enum element element, struct scalar value)
{
    if (element == ELEMENT_S || element == ELEMENT_C)
        memcpy(to, (float[]){(float)value.real, (float)value.imag}, element_size(element));
    else
        memcpy(to, &value, element_size(element));
}

static inline struct element_slot scalar_slot(struct scalar value, enum element element)
{
    struct element_slot slot = {0};
    scalar_store(&slot, element, value);
    return slot;
}
