/* Host copies. The portable kind always uses cached stores. */
#pragma once

#include "devmem/backend/device.h"

enum vector_width { VECTORS_PORTABLE, VECTORS_AVX2, VECTORS_AVX512 };
enum stores { STORES_STREAMING, STORES_CACHED };

enum vector_width widest_vectors(void);

/* For a call that stages this much. Cached where the GPU can read the slots from the shared cache. */
enum stores stores_for_uploads(double bytes);

/* Other threads and devices see the bytes only after stream_copy_finish. False if all the numbers are
 * finite; true if one may not be. */
bool stream_copy_numbers(const struct copy *copy, enum element element, enum vector_width vectors,
                         enum stores stores);
void stream_copy_finish(void);

static inline void stream_copy(const struct copy *copy, enum vector_width vectors, enum stores stores)
{
    stream_copy_numbers(copy, ELEMENT_D, vectors, stores);
}
