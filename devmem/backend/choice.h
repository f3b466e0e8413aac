/* Choosing among back ends for several major versions of CUDA. */
#pragma once

#include <stdbool.h>

enum { OLDEST_CUDA = 12, NEWEST_CUDA = 13, LIBRARY_PLACES = 11 };

/* The newest version that the driver and every visible card can run, and at least OLDEST_CUDA. */
int cuda_newest_usable(void);

/* Exported by a CUDA back end: whether its cuBLAS is in one of the places where it looks, the best being 0.
 */
bool ulms_has_libraries(int place);

/* Of these opened back ends, the first among those whose libraries are in the best place. */
void *back_end_with_best_libraries(void *const modules[], int count);
